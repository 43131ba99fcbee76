import re

import pytest

from hdstore.budget import SHARES, STAGES
from tests.support.helpers import PROJECT_ROOT


@pytest.mark.parametrize("stage", STAGES)
def test_the_shares_of_a_stage_fit_the_budget(stage):
    assert round(sum(SHARES[use] for use in STAGES[stage]), 9) <= 1


def test_each_share_is_requested_by_the_code_and_belongs_to_a_stage():
    source = "".join(path.read_text("utf-8") for path in (PROJECT_ROOT / "hdstore").rglob("*.py"))
    requested = set(re.findall(r'(?:get_budget|limit_workers)\(\s*"(\w+)"', source))
    assert requested == SHARES.keys() == {use for uses in STAGES.values() for use in uses}
