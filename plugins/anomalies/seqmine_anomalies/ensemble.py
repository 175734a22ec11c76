"""Score paths in the hypergeometric ensemble, and control the false discovery rate."""

from typing import NamedTuple

import numpy as np

from seqmine.runtime import parallel_map
from seqmine_anomalies._kernels import log_tails

_CHUNK = 250_000


class Scores(NamedTuple):
    """ln P(X ≤ observed), and ln of the two-sided p-value: twice the smaller tail."""

    log_lower: np.ndarray
    log_p: np.ndarray


def score(observed: np.ndarray, expected: np.ndarray, draws: int) -> Scores:
    """A path has draws · expected of the urn's draws² balls, and its count is hypergeometric."""
    lower, log_p = np.empty(len(observed)), np.empty(len(observed))

    def fill(part: slice) -> None:
        upper = np.empty_like(lower[part])
        log_tails(np.rint(draws * expected[part]), observed[part], float(draws), lower[part], upper)
        log_p[part] = np.minimum(np.minimum(lower[part], upper) + np.log(2), 0)

    list(parallel_map(fill, (slice(i, i + _CHUNK) for i in range(0, len(observed), _CHUNK))))
    return Scores(lower, log_p)


def q_values(rising_p: np.ndarray, n_tests: int) -> np.ndarray:
    """Benjamini and Hochberg's adjustment, where the tests that are left out have p = 1.

    >>> q_values(np.array([0.01, 0.04, 0.05]), 6).round(2).tolist()
    [0.06, 0.1, 0.1]
    """
    scaled = np.minimum(rising_p * (n_tests / np.arange(1, len(rising_p) + 1)), 1)
    return np.minimum.accumulate(scaled[::-1])[::-1]
