"""The scaled kernels on a chunk of sequences. A long sequence is cut into pieces, for all cores.

If a model mixes quickly, some hundred steps on either side of a cut fix the weights of the hidden
states there to 13 digits, whatever lies beyond. A cut is made only where that is shown.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seqmine.hmm._abreast_kernels import ABREAST, Room, expect_abreast
from seqmine.hmm._kernels import BLOCK, expect_batch, forward_batch, settle
from seqmine.hmm._rows import LANES
from seqmine.runtime import parallel_map

_CACHE_LINE = 64
# If no transition is rarer than this, no prediction falls below `NEGLIGIBLE`, and none is checked.
_DENSE = 1e-170
# And if none is rarer than this, what underflows beside a cut can't matter.
_CUTTABLE = 1e-100
_PIECE_STEPS_PER_STATE, _MOST_PIECE_STEPS = 2**14, 2**18
_LOOKING_SHARE = 1 / 8  # of a forward pass over a piece, for each side of its cut
# Sequences go abreast up to so many hidden states, if that leaves at most half the places empty.
# On fewer steps, compiling for it would take longer than all the updates of a fit.
_MOST_HIDDEN_ABREAST, _LEAST_FILLED, _LEAST_STEPS_ABREAST = 16, 0.5, 30_000
_MOST_ROOM_ABREAST = 2**11  # steps × hidden states; more than this outgrows the processor's cache
_ALL_STEPS, _TWO_STEPS = -1, 1


def zeros(n_rows: int, n_hidden: int) -> np.ndarray:
    """Rows that are padded to a multiple of `LANES`, and start on a cache line."""
    width = -(-n_hidden // LANES) * LANES
    room = np.zeros(n_rows * width + _CACHE_LINE // 8)
    skip = -room.__array_interface__["data"][0] % _CACHE_LINE // 8
    return room[skip : skip + n_rows * width].reshape(n_rows, width)


def padded(values: np.ndarray, fill: float = 0.0) -> np.ndarray:
    rows = zeros(*values.shape)
    rows[:, values.shape[1] :] = fill
    rows[:, : values.shape[1]] = values
    return rows


def piece_steps(n_hidden: int) -> int:
    """A chunk of one sequence is cut if it has twice this many steps."""
    return min(_PIECE_STEPS_PER_STATE * n_hidden, _MOST_PIECE_STEPS)


class _Cut(NamedTuple):
    """Weights of the hidden state before `step`: given the earlier steps, and from the later."""

    step: int
    earlier: np.ndarray
    later: np.ndarray


class _Piece(NamedTuple):
    offsets: np.ndarray
    hidden: np.ndarray
    end: np.ndarray
    earlier: np.ndarray | None = None  # unless it starts its sequences


@dataclass(frozen=True, eq=False)
class Scaled:
    """As `Trellis`. A sequence whose result is in doubt gets the log-likelihood NaN."""

    hidden: np.ndarray
    table: np.ndarray
    index: np.ndarray

    @cached_property
    def _hidden(self) -> np.ndarray:
        return padded(self.hidden)

    @cached_property
    def _reverse(self) -> np.ndarray:
        return padded(self.hidden[:-1].T)

    @cached_property
    def _table(self) -> np.ndarray:
        return padded(self.table)

    def _cut(self, step: int, reach: int) -> _Cut | None:
        earlier, later = np.empty((2, self.hidden.shape[1]))
        before, after = self.index[step - reach : step][::-1].copy(), self.index[step:][:reach]
        sides = (self._hidden[:-1], before, earlier), (self._reverse, after, later)
        if not all(settle(moves, self._table, steps, out) for moves, steps, out in sides):
            return None
        later = self.hidden[:-1] @ later
        return _Cut(step, earlier, later / later.max())

    def _pieces(self, offsets: np.ndarray, least_steps: int = 0) -> list[_Piece]:
        moves, ones = self.hidden[:-1], np.ones(self.hidden.shape[1])
        size = max(piece_steps(len(moves)), least_steps)
        if len(offsets) > 2 or offsets[1] - offsets[0] < 2 * size or moves.min() < _CUTTABLE:
            return [_Piece(offsets, self._hidden, ones)]
        reach = int(_LOOKING_SHARE * size / len(moves))
        steps = range(offsets[0] + size, offsets[1] - size + 1, size)
        cuts = [cut for step in steps if (cut := self._cut(step, reach))]
        pieces: list[_Piece] = []
        for a, b in pairwise([_Cut(offsets[0], ones, ones), *cuts, _Cut(offsets[1], ones, ones)]):
            piece = _Piece(np.array([a.step, b.step]), self._hidden, b.later)
            if pieces:
                hidden = padded(np.vstack([moves, a.earlier @ moves]))
                piece = piece._replace(hidden=hidden, earlier=a.earlier)
            pieces.append(piece)
        return pieces

    def forward(self, offsets: np.ndarray, shares: np.ndarray | None = None) -> np.ndarray:
        """The log-likelihoods. `shares` gets each step's filtered probabilities."""
        n, watch = self.hidden.shape[1], bool(self.hidden[:-1].min() < _DENSE)

        def run(piece: _Piece) -> np.ndarray:
            first, stop = piece.offsets[[0, -1]] - offsets[0]
            mask, n_kept = (_TWO_STEPS, 2) if shares is None else (_ALL_STEPS, stop - first)
            alpha, scale, out = zeros(n_kept, n), np.empty(n_kept), np.zeros(len(offsets) - 1)
            model = piece.hidden, self._table, self.index
            forward_batch(*model, piece.offsets, mask, watch, alpha, scale, out)
            if shares is not None:
                with np.errstate(all="ignore"):  # in the rows of a sequence in doubt
                    np.divide(alpha[:, :n], np.einsum("ij->i", alpha)[:, None], shares[first:stop])
            return out

        return np.sum(list(parallel_map(run, self._pieces(offsets))), axis=0)

    def counts(
        self,
        offsets: np.ndarray,
        out: np.ndarray,
        posterior: np.ndarray | None = None,
        *,
        by_row: bool = False,
        weights: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The expected moves, and either counts `by_row` of the table or each step's `posterior`.

        `out` gets the log-likelihoods, and sequences that are NaN in it already are left out.
        If another turns out NaN, the counts are spoilt. `weights` has one per sequence.
        """
        n, n_rows = self.hidden.shape[1], len(self.table) if by_row else 1
        weights = np.ones(len(out)) if weights is None else weights

        def run(piece: _Piece) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            first, stop = piece.offsets[[0, -1]]
            index, longest = self.index[first:stop], np.diff(piece.offsets).max()
            if posterior is None:
                slot, emitted = index if by_row else np.zeros_like(index), zeros(n_rows, n)
            else:
                slot, emitted = np.arange(len(index), dtype=np.int32), zeros(len(index), n)
            moves, scores = zeros(n + 1, n), out.copy()
            expect_batch(
                *(piece.hidden, self._reverse, piece.end, self._table),
                *(index, slot, weights, piece.offsets - first),
                *(zeros(longest, n), np.empty(longest), zeros(BLOCK + 2, n), np.empty((n, BLOCK))),
                *(moves, emitted, scores),
            )
            if posterior is not None:
                posterior[first - offsets[0] : stop - offsets[0]] = emitted[:, :n]
                emitted = zeros(0, n)
            return scores, self._across(piece, moves[:, :n]), emitted[:, :n]

        out[:], moves, emitted = added(parallel_map(run, self._pieces(offsets, n_rows)))
        return moves, emitted

    def counts_abreast(
        self, offsets: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The log-likelihoods, and `counts` by row. None if this way is slower, or in doubt."""
        n, lengths = self.hidden.shape[1], np.diff(offsets)
        if n > _MOST_HIDDEN_ABREAST or len(self.index) < _LEAST_STEPS_ABREAST:
            return None
        if not 0 < n * (longest := int(lengths.max(initial=0))) <= _MOST_ROOM_ABREAST:
            return None
        # NumPy sorts integers of up to 16 bits by radix.
        shorter = (longest - lengths).astype(np.min_scalar_type(longest))
        order = np.argsort(shorter, kind="stable")[: np.count_nonzero(lengths)]
        lengths = lengths[order]
        if lengths.sum() < _LEAST_FILLED * ABREAST * lengths[::ABREAST].sum():
            return None
        shapes = (longest, n), (longest, n), (n,), (n,), (n + 1, n), (), ()
        room = Room(*(zeros(math.prod(shape), ABREAST).reshape(*shape, -1) for shape in shapes))
        weights = np.ones(len(order)) if weights is None else weights[order]
        emitted, found = np.zeros(self.table.shape), np.zeros(len(order))
        hidden, table = np.ascontiguousarray(self.hidden), np.ascontiguousarray(self.table)
        steps = self.index, offsets[order], lengths, weights
        if not expect_abreast(hidden, hidden[:-1].T.copy(), table, *steps, room, emitted, found):
            return None
        out = np.zeros(len(offsets) - 1)
        out[order] = found
        return out, self.hidden * room.pairs.sum(axis=2), emitted

    def _across(self, piece: _Piece, moves: np.ndarray) -> np.ndarray:
        """A piece that follows a cut starts with a move across it."""
        if piece.earlier is not None:
            joint = piece.earlier[:, None] * self.hidden[:-1]
            moves[:-1] += joint * (moves[-1] / joint.sum(axis=0))
            moves[-1] = 0
        return moves


def added(terms: Iterator[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
    """The sum of tuples of arrays, which is made in the first."""
    totals = next(terms)
    for term in terms:
        for total, values in zip(totals, term, strict=True):
            total += values
    return totals
