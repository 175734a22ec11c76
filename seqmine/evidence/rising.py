"""Sums of logarithms over cells, for many concentrations at once."""

import numpy as np

from seqmine.evidence._kernels import sum_log_products
from seqmine.runtime import parallel_map

_CHUNK = 2**17


def log_rising(
    weights: np.ndarray,
    counts: np.ndarray,
    slopes: np.ndarray,
    offset: float = 0.0,
    scales: np.ndarray | None = None,
    *,
    step: float = 1.0,
) -> np.ndarray:
    """For each slope, Σ ln Γ(a + count) − ln Γ(a) over cells, with a = slope·weight + offset.

    It keeps its digits where a is huge. Each of a cell's `count` factors is multiplied by the
    slope's entry in `scales`. With `step=0` the factors don't rise, which gives Σ count·ln a.

    >>> log_rising(np.array([1.0]), np.array([3]), np.array([2.0])).round(3)  # ln(2·3·4)
    array([3.178])
    """
    slopes = np.array(slopes, np.float64)
    scales = np.ones_like(slopes) if scales is None else np.array(scales, np.float64)

    def part(start: int) -> np.ndarray:
        some, times = (np.array(a[start : start + _CHUNK], np.float64) for a in (weights, counts))
        extremes = (np.outer([some.min(), some.max()], slopes) + offset + [[0], [20]]) * scales
        safe_factors = max(1, int(290 / max(1.0, np.abs(np.log10(extremes)).max())))
        sums = np.zeros(len(slopes))
        sum_log_products(
            some, times, slopes, float(offset), float(step), scales, safe_factors, sums
        )
        return sums

    return sum(parallel_map(part, range(0, len(weights), _CHUNK)), np.zeros(len(slopes)))
