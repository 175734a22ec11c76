"""Evidence under probabilistic groups: a sum over all assignments, estimated row by row.

Each source state's transitions are brought together. Their order and the filter's random numbers
come from hashes, so neither the order of the sequences nor their partitioning changes a result.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from seqmine.data.counting import members, offsets_of
from seqmine.data.hashing import seeded
from seqmine.evidence._kernels import filter_rows
from seqmine.evidence.cells import Cells
from seqmine.evidence.groups.base import Assignment
from seqmine.evidence.steps import Question, Steps
from seqmine.runtime import Parts, chunks, parallel_map

_TARGET_ERROR = 0.025  # nats: two standard errors then move a Bayes factor by 5%
_MOST_PARTICLES = 4096  # bounds the time; a verdict allows for the error that is left


class Effort(NamedTuple):
    """How many particles a filter gets, if the error stays above the target."""

    at_least: int
    steps: float  # more are spent while transitions × filters × particles stays below this


THOROUGH = Effort(at_least=64, steps=2.5e7)
QUICK = Effort(at_least=8, steps=1e6)


@dataclass(frozen=True, eq=False)
class Filters:
    """All source rows, in partitions of about equal size."""

    rows: Parts[_Rows]
    n_transitions: int

    @classmethod
    def of(
        cls,
        question: Question,
        pairs: Cells,
        pair: Parts[np.ndarray],
        groups: Parts[Assignment],
        phi: np.ndarray,
        rng: np.random.Generator,
    ) -> Filters:
        """From each transition's place in `pairs` and its groups, and φ as pairs × groups."""
        size = math.ceil(question.n_steps / len(pair))
        stops = [stop for _, stop in chunks(offsets_of(pairs.row_totals), size)]
        cuts = pairs.row_starts[stops[:-1]]
        pieces = question.steps.map(_pieces, pair, groups, cuts, int(rng.integers(2**63)))
        arrange = partial(_Rows.arrange, pairs, phi, len(question.labels))
        return cls(pieces.exchanged(len(stops), arrange), question.n_steps)

    def approximate(self, kappas: np.ndarray) -> np.ndarray:
        """One deterministic pass with fractional counts, for all κ at once."""
        return self.rows.map(_Rows.run, np.array(kappas), 1, 0).map(np.add.reduce).total()

    def sample(self, kappa: float, effort: Effort, rng: np.random.Generator) -> tuple[float, float]:
        """The log evidence and its standard error, from independent filters for each row."""
        n = self.n_transitions
        filters = 4 if n > 2000 else 8
        most = int(np.clip(effort.steps / (n * filters), effort.at_least, _MOST_PARTICLES))
        size = int(np.clip(2**15 // (n * filters), 8, most))
        while True:
            lanes, seed = np.full(filters * size, kappa), int(rng.integers(2**63))
            value, variance = self.rows.map(_Rows.run, lanes, size, seed).map(_averaged).total()
            if variance <= _TARGET_ERROR**2 or size >= most:
                return float(value), math.sqrt(variance)
            # The variance falls as 1 / size; aim well under the target, to need one more run only.
            size = min(most, int(3 * size * variance / _TARGET_ERROR**2))


class _Piece(NamedTuple):
    """Some transitions, with keys that sort them by source and shuffle them within it."""

    key: np.ndarray
    pair: np.ndarray
    gamma: np.ndarray


def _pieces(
    steps: Steps, pair: np.ndarray, groups: Assignment, cuts: np.ndarray, seed: int
) -> dict[int, _Piece]:
    """Shuffle within rows: the sum is the same, and drift can't mislead the filter."""
    key, bits = steps.keys(seed), steps.n_codes.bit_length()
    key >>= np.uint64(bits)
    key |= steps.source.astype(np.uint64) << np.uint64(64 - bits)
    whole = _Piece(key, pair, groups.values)
    if not len(cuts):
        return {0: whole}
    homes = enumerate(members(np.searchsorted(cuts, pair, "right")))
    return {i: _Piece(*(c.take(own, axis=0) for c in whole)) for i, own in homes if len(own)}


@dataclass(frozen=True, eq=False)
class _Rows:
    """Transitions laid out by source for `filter_rows`, whose docstring names the fields."""

    sources: np.ndarray
    steps: np.ndarray
    cells: np.ndarray
    cell: np.ndarray
    last: np.ndarray
    gamma: np.ndarray
    phi: np.ndarray
    stated: np.ndarray
    n_states: int

    @classmethod
    def arrange(cls, pairs: Cells, phi: np.ndarray, n_states: int, pieces: list[_Piece]) -> _Rows:
        """From pieces that hold all the transitions of some consecutive rows."""
        order = np.argsort(np.concatenate([piece.key for piece in pieces]))
        cell = np.concatenate([piece.pair for piece in pieces])[order]
        own = slice(cell.min(), cell.max() + 1)
        pairs, phi = pairs.take(own), phi[own]
        cell -= own.start
        latest = np.zeros(len(pairs), np.int64)
        latest[cell] = np.arange(len(cell))  # Of repeated indices, the last one's value stays.
        last = np.zeros(len(cell), bool)
        last[latest] = True
        return cls(
            pairs.source[pairs.row_starts].astype(np.uint64),
            offsets_of(pairs.row_totals),
            np.append(pairs.row_starts, len(pairs)),
            cell,
            last,
            _reordered([piece.gamma for piece in pieces], order),
            np.ascontiguousarray(np.nan_to_num(phi)),
            np.ascontiguousarray(~np.isnan(phi), np.float64),
            n_states,
        )

    def run(self, kappa: np.ndarray, size: int, seed: int) -> np.ndarray:
        """Log evidence, rows × filters, with a lane for each entry of `kappa`."""
        lanes, n_groups = len(kappa), self.gamma.shape[1]
        out, seeds = np.zeros((len(self.sources), lanes // size)), seeded(self.sources, seed)

        def run(rows: tuple[int, int]) -> None:
            first, stop = rows
            steps, cells = self.steps[first : stop + 1], self.cells[first : stop + 1]
            counts = np.empty((np.diff(cells).max(), n_groups, lanes), np.float32)
            filter_rows(
                *(steps, cells, self.cell, self.last, self.gamma, self.phi, self.stated),
                *(float(self.n_states), kappa, size, seeds[first:stop], counts, out[first:stop]),
            )

        list(parallel_map(run, chunks(self.steps, max(1, 2**21 // lanes))))
        return out


def _reordered(blocks: list[np.ndarray], order: np.ndarray) -> np.ndarray:
    """`np.concatenate(blocks)[order]`, with one copy in place of two."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    out = np.empty((len(order), blocks[0].shape[1]))
    row = np.dtype((np.void, out.strides[0]))
    for block, first in zip(blocks, offsets_of(np.array(list(map(len, blocks)))), strict=False):
        out.view(row)[:, 0][places[first : first + len(block)]] = block.view(row)[:, 0]
    return out


def _averaged(estimates: np.ndarray) -> np.ndarray:
    """The sum over rows and its jackknifed variance. Filters are unbiased before the logarithm."""
    n = estimates.shape[1]
    top = estimates.max(axis=1, keepdims=True)
    shares = np.exp(estimates - top)
    without_one = np.log(np.maximum(shares @ (1 - np.eye(n)), 1e-300))
    variance = (n - 1) * without_one.var(axis=1).sum()
    return np.array([top.sum() + np.log(shares.mean(axis=1)).sum(), variance])
