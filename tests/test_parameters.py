import inspect

import numpy as np
import pytest

import hdstore
from hdstore.parameters import get_declaration, list_declarations

PUBLIC_FUNCTIONS = {
    f"{owner.__name__}.{name}": member
    for owner in (hdstore, hdstore.Store, hdstore.Sentence, hdstore.Progress)
    for name, member in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_") and inspect.signature(member).parameters.keys() - {"self"}
}
REQUIRED_VALUES = {str: "dog", int: 0}


@pytest.mark.parametrize("name", PUBLIC_FUNCTIONS)
def test_every_public_parameter_has_a_line_of_documentation(name):
    function = PUBLIC_FUNCTIONS[name]
    for parameter in get_declaration(function).parameters:
        assert f"\n{parameter.name}: {parameter.info.help}" in function.__doc__
        assert parameter.info.help.endswith(".")


def test_a_wrong_type_or_bound_raises_argument_error_for_every_scalar_option(topic_store):
    checked_count = 0
    for declaration in list_declarations(hdstore.Store):
        required = [item for item in declaration.parameters if item.default is inspect.Parameter.empty]
        arguments = [REQUIRED_VALUES.get(item.type, "dog") for item in required]
        for parameter in declaration.parameters[len(required) :]:
            members = set(parameter.member_types) - {type(None)}
            wrong_values = {(int,): [True, 1.5, "3", -1], (bool,): ["yes", 2], (str,): [3, b"x"], (float,): ["1", -1]}
            for value in wrong_values.get(tuple(members), ()):
                checked_count += 1
                with pytest.raises(hdstore.ArgumentError, match=f"^{parameter.name} must be"):
                    getattr(topic_store, declaration.name)(*arguments, **{parameter.name: value})
    assert checked_count > 300


def test_numpy_scalars_are_accepted(topic_store):
    expected = topic_store.words(limit=200, offset=1, lemma=True)
    assert topic_store.words(limit=np.uint8(255), offset=np.uint8(1), lemma=np.True_) == expected
