"""Run the kernels over a batch of sequences, chunk by chunk, in log space where scaling fails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seqmine.data.counting import take_segments
from seqmine.data.weighting import at, weighted_sum
from seqmine.hmm._kernels import viterbi_batch
from seqmine.hmm.logspace import LogSpace, log
from seqmine.hmm.scaled import Scaled, added, padded, piece_steps, zeros
from seqmine.runtime import chunks, parallel_map

_CHUNK_STEPS = 2**16
_CHUNK_PRODUCTS = 2**26
_BLOCK_STEPS = 2**12


class Expected(NamedTuple):
    """Expected counts, shaped like `hidden` and `table`. Impossible sequences add none."""

    log_likelihoods: np.ndarray
    moves: np.ndarray
    emitted: np.ndarray


def split(offsets: np.ndarray, n_hidden: int, n_rows: int = 0) -> list[np.ndarray]:
    """The offsets of each chunk. One that counts into `n_rows` has at least that many steps."""
    size = max(min(_CHUNK_STEPS, _CHUNK_PRODUCTS // n_hidden**2), n_rows, 1)
    ranges = chunks(offsets, size)
    # A long sequence gets a chunk of its own, which can be cut.
    long = 2 * max(piece_steps(n_hidden), n_rows)
    lasts = [stop - 1 for _, stop in ranges if offsets[stop] - offsets[stop - 1] >= long]
    bounds = sorted({0, *lasts, *(stop for _, stop in ranges)})
    return [offsets[first : stop + 1] for first, stop in pairwise(bounds)]


def _own(rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return rows[offsets[0] : offsets[-1]]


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
    def _scaled(self) -> Scaled:
        return Scaled(self.hidden, self.table, self.index)

    @cached_property
    def _logs(self) -> np.ndarray:
        return log(self.table) if self.exact_logs is None else self.exact_logs

    def _map[T](self, job: Callable[[np.ndarray], T]) -> Iterator[T]:
        return parallel_map(job, split(self.offsets, self.n_hidden))

    def in_log_space(self, offsets: np.ndarray, chosen: np.ndarray) -> tuple[LogSpace, np.ndarray]:
        """The `chosen` sequences of a chunk, and the indices of their steps."""
        steps, own_offsets = take_segments(offsets, chosen)
        return LogSpace(self.hidden, self._logs[self.index[steps]], own_offsets), steps

    def _expect(
        self,
        offsets: np.ndarray,
        posterior: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> Expected:
        if posterior is None and (found := self._scaled.counts_abreast(offsets, weights)):
            return Expected(*found)
        out = np.zeros(len(offsets) - 1)
        count = partial(
            self._scaled.counts, offsets, out, posterior, by_row=posterior is None, weights=weights
        )
        moves, emitted = count()
        if len(doubtful := np.flatnonzero(np.isnan(out))):
            moves, emitted = count()
            exact, steps = self.in_log_space(offsets, doubtful)
            shares, exact_moves = exact.expect(at(weights, doubtful))
            if posterior is None:
                np.add.at(emitted, self.index[steps], shares)
            else:
                posterior[steps - offsets[0]] = shares
            moves += exact_moves
            out[doubtful] = exact.log_likelihoods()
        return Expected(out, moves, emitted)

    def log_likelihoods(self) -> np.ndarray:
        """Per sequence."""

        def score(offsets: np.ndarray) -> np.ndarray:
            out = self._scaled.forward(offsets)
            if np.isnan(out).any():
                # The backward weights tell whether a negligible state matters, and few do.
                self._scaled.counts(offsets, out := np.zeros(len(out)))
            if len(doubtful := np.flatnonzero(np.isnan(out))):
                out[doubtful] = self.in_log_space(offsets, doubtful)[0].log_likelihoods()
            return out

        return np.concatenate(list(self._map(score)))

    def expect(self, weights: np.ndarray | None = None) -> Expected:
        """The sum of the chunks' expected counts, with one log-likelihood for all sequences.

        `weights` has one per sequence.
        """
        pieces = split(self.offsets, self.n_hidden, len(self.table))
        firsts = np.cumsum([0, *(len(offsets) - 1 for offsets in pieces)])

        def count(number: int) -> Expected:
            own = None if weights is None else weights[firsts[number] : firsts[number + 1]]
            found = self._expect(pieces[number], weights=own)
            total = weighted_sum(found.log_likelihoods, own)
            return found._replace(log_likelihoods=np.array([total]))

        return Expected(*added(parallel_map(count, range(len(pieces)))))

    def smooth(self) -> Expected:
        """Expected counts in which `emitted` has a row per step: the posterior."""
        posterior = np.empty((len(self.index), self.n_hidden))
        found = self._map(lambda offsets: self._expect(offsets, _own(posterior, offsets)))
        scores, moves, _ = zip(*found, strict=True)
        return Expected(np.concatenate(scores), np.sum(moves, axis=0), posterior)

    def filtered(self, *, ahead: bool = False) -> np.ndarray:
        """P(state | the steps so far), for each step or with `ahead` for the one after it.

        It is NaN from the step on at which a sequence becomes impossible.
        """
        result = np.empty((len(self.index), self.n_hidden))

        def fill(offsets: np.ndarray) -> None:
            shares = _own(result, offsets)
            if len(doubtful := np.flatnonzero(np.isnan(self._scaled.forward(offsets, shares)))):
                exact, steps = self.in_log_space(offsets, doubtful)
                result[steps] = exact.filtered()
            # In small blocks, which need no second array and start no threads in BLAS.
            for first in range(0, len(shares) * ahead, _BLOCK_STEPS):
                shares[first : first + _BLOCK_STEPS] @= self.hidden[:-1]

        list(self._map(fill))
        return result

    def viterbi(self) -> tuple[np.ndarray, np.ndarray]:
        """The best path's log probability per sequence, and its state per step."""
        path, logs = np.empty(len(self.index), np.int64), log(self.hidden)
        reverse = padded(np.vstack([logs[:-1].T, np.zeros(self.n_hidden)]), -np.inf)
        model = padded(logs), reverse, padded(self._logs)

        def decode(offsets: np.ndarray) -> np.ndarray:
            delta, out = zeros(np.diff(offsets).max(), self.n_hidden), np.zeros(len(offsets) - 1)
            viterbi_batch(*model, self.index, offsets, delta, path, out)
            return out

        return np.concatenate(list(self._map(decode))), path

    def first_impossible(self, sequence: int) -> int:
        """The position at which an impossible sequence becomes so."""
        exact = self.in_log_space(self.offsets, np.array([sequence]))[0]
        return int(np.isneginf(exact.log_forward()).all(axis=1).argmax())
