"""Run the kernels over a batch of sequences, chunk by chunk, in log space where scaling fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from seqmine.data.counting import take_segments
from seqmine.hmm._kernels import BLOCK, expect_batch, forward_batch, viterbi_batch
from seqmine.hmm._rows import LANES
from seqmine.hmm.logspace import LogSpace, log
from seqmine.runtime import chunks, parallel_map

T = TypeVar("T")

_CHUNK_STEPS = 2**16
_CHUNK_PRODUCTS = 2**26
_CACHE_LINE = 64
# If no transition is rarer than this, no prediction is negligible, and nothing need watch for one.
_DENSE = 1e-170
_ALL_STEPS, _TWO_STEPS = -1, 1


class Expected(NamedTuple):
    """Expected counts, shaped like `hidden` and `table`. Impossible sequences add none."""

    log_likelihoods: np.ndarray
    moves: np.ndarray
    emitted: np.ndarray


def _zeros(n_rows: int, n_hidden: int) -> np.ndarray:
    """Rows of whole vectors, none of which straddles two cache lines."""
    width = -(-n_hidden // LANES) * LANES
    room = np.zeros(n_rows * width + _CACHE_LINE // 8)
    skip = -room.__array_interface__["data"][0] % _CACHE_LINE // 8
    return room[skip : skip + n_rows * width].reshape(n_rows, width)


def _padded(values: np.ndarray) -> np.ndarray:
    rows = _zeros(*values.shape)
    rows[:, : values.shape[1]] = values
    return rows


def split(offsets: np.ndarray, n_hidden: int, n_rows: int = 0) -> list[np.ndarray]:
    """The offsets of each chunk. One that counts into `n_rows` has at least that many steps."""
    size = max(min(_CHUNK_STEPS, _CHUNK_PRODUCTS // n_hidden**2), n_rows, 1)
    return [offsets[first : stop + 1] for first, stop in chunks(offsets, size)]


@dataclass(frozen=True, eq=False)
class Trellis:
    """Sequences under a model. Step t has the likelihoods `table[index[t]]`, none above 1.

    `hidden` is the transition matrix with the start as a last row. `exact_logs` is the table's
    logarithm, for a table in which something may have underflowed.
    """

    hidden: np.ndarray
    table: np.ndarray
    index: np.ndarray
    offsets: np.ndarray
    exact_logs: np.ndarray | None = None

    @property
    def n_hidden(self) -> int:
        return self.hidden.shape[1]

    @cached_property
    def _hidden(self) -> np.ndarray:
        return _padded(self.hidden)

    @cached_property
    def _table(self) -> np.ndarray:
        return _padded(self.table)

    @cached_property
    def _logs(self) -> np.ndarray:
        return log(self.table) if self.exact_logs is None else self.exact_logs

    def _map(self, job: Callable[[np.ndarray], T], n_rows: int = 0) -> Iterator[T]:
        return parallel_map(job, split(self.offsets, self.n_hidden, n_rows))

    def in_log_space(self, offsets: np.ndarray, chosen: np.ndarray) -> tuple[LogSpace, np.ndarray]:
        """The `chosen` sequences of a chunk, and the indices of their steps."""
        steps, own_offsets = take_segments(offsets, chosen)
        return LogSpace(self.hidden, self._logs[self.index[steps]], own_offsets), steps

    def _forward(self, offsets: np.ndarray, mask: int) -> tuple[np.ndarray, np.ndarray]:
        n_kept = offsets[-1] - offsets[0] if mask == _ALL_STEPS else 2
        alpha, scale = _zeros(n_kept, self.n_hidden), np.empty(n_kept)
        out, watch = np.zeros(len(offsets) - 1), bool(self.hidden[:-1].min() < _DENSE)
        forward_batch(
            self._hidden, self._table, self.index, offsets, mask, watch, alpha, scale, out
        )
        return out, alpha[:, : self.n_hidden]

    def _scaled_counts(
        self, offsets: np.ndarray, slot: np.ndarray, n_slots: int, out: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        n, longest = self.n_hidden, (offsets[1:] - offsets[:-1]).max()
        moves, emitted = _zeros(n + 1, n), _zeros(n_slots, n)
        expect_batch(
            *(self._hidden, _padded(self.hidden[:-1].T), self._table),
            *(self.index[offsets[0] : offsets[-1]], slot, offsets - offsets[0]),
            *(_zeros(longest, n), np.empty(longest), _zeros(BLOCK + 2, n), moves, emitted, out),
        )
        return moves[:, :n], emitted[:, :n]

    def _expect(self, offsets: np.ndarray, slot: np.ndarray, n_slots: int) -> Expected:
        out = np.zeros(len(offsets) - 1)
        moves, emitted = self._scaled_counts(offsets, slot, n_slots, out)
        if len(doubtful := np.flatnonzero(np.isnan(out))):
            moves, emitted = self._scaled_counts(offsets, slot, n_slots, out)
            exact, steps = self.in_log_space(offsets, doubtful)
            posterior, exact_moves = exact.expect()
            np.add.at(emitted, slot[steps - offsets[0]], posterior)
            moves += exact_moves
            out[doubtful] = exact.log_likelihoods()
        return Expected(out, moves, emitted)

    def log_likelihoods(self) -> np.ndarray:
        """Per sequence."""

        def score(offsets: np.ndarray) -> np.ndarray:
            out = self._forward(offsets, _TWO_STEPS)[0]
            if (doubtful := np.isnan(out)).any():
                # The backward weights tell whether a negligible state matters, and few do.
                out = np.zeros(len(out))
                self._scaled_counts(offsets, np.zeros(offsets[-1] - offsets[0], np.int32), 1, out)
                doubtful = np.isnan(out)
            if doubtful.any():
                exact = self.in_log_space(offsets, np.flatnonzero(doubtful))[0]
                out[doubtful] = exact.log_likelihoods()
            return out

        return np.concatenate(list(self._map(score)))

    def expect(self) -> Expected:
        """The sum of the chunks' expected counts."""
        scores = []

        def count(offsets: np.ndarray) -> Expected:
            return self._expect(offsets, self.index[offsets[0] : offsets[-1]], len(self.table))

        def add(a: Expected, b: Expected) -> Expected:
            scores.append(b.log_likelihoods)
            return a._replace(moves=a.moves + b.moves, emitted=a.emitted + b.emitted)

        total = reduce(add, self._map(count, len(self.table)))
        return total._replace(log_likelihoods=np.concatenate([total.log_likelihoods, *scores]))

    def smooth(self) -> Expected:
        """Expected counts in which `emitted` has a row per step: the posterior."""
        posterior = np.empty((len(self.index), self.n_hidden))

        def fill(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            n_steps = offsets[-1] - offsets[0]
            found = self._expect(offsets, np.arange(n_steps, dtype=np.int32), n_steps)
            posterior[offsets[0] : offsets[-1]] = found.emitted
            return found.log_likelihoods, found.moves

        scores, moves = zip(*self._map(fill), strict=True)
        return Expected(np.concatenate(scores), np.sum(moves, axis=0), posterior)

    def filtered(self, *, ahead: bool = False) -> np.ndarray:
        """P(state | the steps so far), for each step or with `ahead` for the one after it.

        It is NaN from the step on at which a sequence becomes impossible.
        """
        result = np.empty((len(self.index), self.n_hidden))

        def fill(offsets: np.ndarray) -> None:
            out, alpha = self._forward(offsets, _ALL_STEPS)
            with np.errstate(all="ignore"):  # Rows in doubt are replaced below.
                shares = alpha / (alpha @ np.ones(self.n_hidden))[:, None]
            if len(doubtful := np.flatnonzero(np.isnan(out))):
                exact, steps = self.in_log_space(offsets, doubtful)
                shares[steps - offsets[0]] = exact.filtered()
            result[offsets[0] : offsets[-1]] = shares @ self.hidden[:-1] if ahead else shares

        list(self._map(fill))
        return result

    def viterbi(self) -> tuple[np.ndarray, np.ndarray]:
        """The best path's log probability per sequence, and its state per step."""
        path, logs = np.empty(len(self.index), np.int64), log(self.hidden)
        model = _padded(logs), _padded(logs[:-1].T), _padded(self._logs)

        def decode(offsets: np.ndarray) -> np.ndarray:
            delta, out = _zeros(np.diff(offsets).max(), self.n_hidden), np.zeros(len(offsets) - 1)
            viterbi_batch(*model, self.index, offsets, delta, path, out)
            return out

        return np.concatenate(list(self._map(decode))), path

    def first_impossible(self, sequence: int) -> int:
        """The position at which an impossible sequence becomes so."""
        exact = self.in_log_space(self.offsets, np.array([sequence]))[0]
        return int(np.isneginf(exact.log_forward()).all(axis=1).argmax())
