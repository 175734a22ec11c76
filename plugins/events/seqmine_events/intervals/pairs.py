"""Which frequent pairs of intervals can be part of a longer arrangement.

Any three intervals of a frequent arrangement form three frequent pairs, which occur together in
at least as many sequences. Bit sets check that far faster than a search of the occurrences.
"""

import numpy as np

from seqmine.data import offsets_of, pack, starts_of_runs
from seqmine.runtime import chunks
from seqmine_events.intervals import _kernels as kernels
from seqmine_events.intervals._kernels import Intervals
from seqmine_events.intervals.results import Level

_MAX_ENTRIES = 2**22  # Beyond that, pairs of labels share entries, which only prunes less.
_MAX_WORDS = 2**24  # of all bit sets. Without them, any three pairs count as occurring together.
_LEAST_SHARE = 1 / 32  # of the sequences; the bit sets of rarer pairs are mostly empty
_WORK = 10**8  # words that one call of the kernel may compare


class FrequentPairs:
    """Collects the arrangements of two intervals, with the sequences that hold each."""

    def __init__(self, data: Intervals, min_count: int) -> None:
        self._n_labels, self._min_count = data.n_labels, min_count
        self._sequence = np.cumsum(starts_of_runs(data.stop), dtype=np.int32) - 1
        n = int(self._sequence.max(initial=-1)) + 1
        self._n_words = -(-n // 64) if min_count >= _LEAST_SHARE * n else 0
        self._levels: list[Level] = []
        self._holders: list[np.ndarray] = []
        self._n_pairs = 0

    @property
    def needs_sequences(self) -> bool:
        return self._n_words > 0

    def add(self, level: Level, offsets: np.ndarray, rows: np.ndarray) -> None:
        self._n_pairs += len(level.support)
        if self._n_pairs * self._n_words > _MAX_WORDS:
            self._n_words = 0
        self._levels.append(level)
        self._holders.append(kernels.holders(offsets, rows, self._sequence, self._n_words))

    def in_triples(self) -> tuple[np.ndarray, np.ndarray]:
        """Those that may be part of a frequent triple: as `extend` takes them, and their firsts."""
        table = np.zeros(min(1 << (self._n_labels**2).bit_length(), _MAX_ENTRIES), np.uint8)
        if not self._n_pairs:
            return table, np.empty(0, np.int32)
        labels = np.concatenate([level.labels for level in self._levels])
        relations = np.concatenate([level.relations[:, 0] for level in self._levels])
        holders = np.concatenate([some[:, : self._n_words] for some in self._holders])
        order = np.argsort(keys := pack(labels[:, 0], labels[:, 1], self._n_labels))
        (first, second), kept = labels[order].T.copy(), np.zeros(len(order), bool)
        offsets = offsets_of(np.bincount(first, minlength=self._n_labels))
        work = offsets_of(np.diff(offsets)[second] * (self._n_words + 1) + 1)[offsets]
        given = offsets, second, np.ascontiguousarray(holders[order]), self._min_count
        for low, high in chunks(work, _WORK):
            kernels.mark_triples(*given, low, high, kept)
        np.bitwise_or.at(table, keys[order[kept]] % len(table), 1 << relations[order[kept]])
        return table, first[kept]
