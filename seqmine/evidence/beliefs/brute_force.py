"""Sum rows cell by cell, for weights whose structure offers no shorter way."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
lazy from threadpoolctl import threadpool_limits

from seqmine.runtime import parallel_map, progress

if TYPE_CHECKING:
    from seqmine.evidence.beliefs.base import Weights

MOST_CELLS = 10**11
BLOCK = 2**17  # cells at a time, which stay in the processor's cache
NEGLIGIBLE = 1e-15  # of a row's sum
_THREADED_CELLS = 2**22

Leg = tuple[np.ndarray | slice, float]


class Route(NamedTuple):
    """An order in which to visit about `n_cells` cells: in strips of sources, leg by leg.

    `legs(strip)` yields some targets, and a bound on what these and the later ones add to any row
    of the strip, as a multiple of the weights' ceiling. Both go by their places in `dot`'s arrays.
    """

    n_cells: int
    strips: list[np.ndarray]
    legs: Callable[[np.ndarray], Iterable[Leg]]

    @classmethod
    def through_all(cls, n_sources: int, n_targets: int) -> Route:
        height = min(max(n_sources, 1), 128)
        width = BLOCK // height
        legs = [(slice(left, left + width), math.inf) for left in range(0, n_targets, width)]
        strips = np.split(np.arange(n_sources), range(height, n_sources, height))
        return cls(n_sources * n_targets, strips, lambda _: legs)


def visit(
    weights: Weights, sources: np.ndarray, targets: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """For each source, Σ weight · value. A row is left once the rest can't change its sum."""
    ceiling, sums = weights.ceiling, np.zeros(len(sources))
    route = weights.route(sources, targets, values, NEGLIGIBLE if ceiling < math.inf else 0.0)
    weights.check_visit(route.n_cells)

    def sum_strip(strip: np.ndarray) -> int:
        rows = strip
        for columns, bound in route.legs(strip):
            rows = rows[bound * ceiling > NEGLIGIBLE * sums[rows]]
            if not len(rows):
                break
            block = weights.block(sources[rows], targets[columns])
            sums[rows] += np.einsum("st,t->s", block, values[columns])
        return len(strip)

    # BLAS would wake its own threads for each block, which costs many times what the block does.
    large = route.n_cells > _THREADED_CELLS
    one_thread = threadpool_limits(1, "blas") if large else nullcontext()
    with one_thread, progress("Summing a belief's rows", len(sources)) as advance:
        each = parallel_map if large and weights.threadsafe else map
        for n_rows in each(sum_strip, route.strips):
            advance(n_rows)
    return sums
