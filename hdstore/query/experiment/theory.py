"""The accuracy of cleanup if each word's score is its true score plus independent Gaussian noise."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

_GRID = np.linspace(-7, 7, 141)  # in standard deviations
_GRID_WEIGHTS = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()


class TrueScores(NamedTuple):
    """The scores of one trial without noise."""

    accepted: np.ndarray  # of each accepted answer
    rivals: np.ndarray  # the distinct scores of the other candidates
    rival_counts: np.ndarray  # how many have each

    def predict_accuracy(self, gain: float, noise: float) -> float:
        """Return the probability that an accepted answer is first, if a score is `gain * true + N(0, noise)`."""
        if not noise:
            return 0.0  # the query is the zero vector
        scores = np.append(self.accepted, self.rivals) * (gain / noise)
        counts = np.append(np.ones(len(self.accepted)), self.rival_counts)
        total = 0.0
        for score in scores[: len(self.accepted)]:
            log_all_lower = log_ndtr(score + _GRID[:, None] - scores) @ counts - log_ndtr(_GRID)
            total += float(_GRID_WEIGHTS @ np.exp(log_all_lower))
        return min(total, 1.0)

    def compute_limit(self, gain: float) -> float:
        """Return what `predict_accuracy` tends to as the noise vanishes. Noise then only breaks ties."""
        accepted = gain * self.accepted
        rivals = gain * self.rivals
        best = max(accepted.max(), rivals.max(initial=0))
        winner_count = np.count_nonzero(accepted == best)
        return float(winner_count / (winner_count + self.rival_counts[rivals == best].sum())) if best else 0.0


def predict_probe_noise(power: float, shared_power: float, dim: int, corruption: float) -> float:
    """Return the standard deviation of a word's score when one role is unbound from a memory vector.

    `power` is the sum of the squared counts of the vector's contexts. `shared_power` is that sum after weighting each
    context by how much the key amplifies it. Flipping components turns a share of the vector into white noise.
    """
    intact_share = (1 - 2 * corruption) ** 2
    return float(np.sqrt((intact_share * shared_power + (1 - intact_share) * power) / dim))
