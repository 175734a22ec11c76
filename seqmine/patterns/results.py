"""What a search returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, overload

import numpy as np
import polars as pl

from seqmine.data import Alphabet, Label, Sequences
from seqmine.data.counting import take_segments
from seqmine.patterns import matching
from seqmine.patterns.coded import Coded
from seqmine.patterns.constraints import Limits
from seqmine.patterns.notation import arrows, labelled, spelled
from seqmine.patterns.query import Answer, Kind
from seqmine.runtime import Tabular


@dataclass(frozen=True, slots=True)
class Pattern:
    """`items` holds labels, or frozensets of labels when the data has itemsets."""

    items: tuple[Label, ...]
    support: int
    _source: Patterns = field(repr=False, compare=False)
    _row: int = field(repr=False, compare=False)

    def __str__(self) -> str:
        return arrows(self.items)

    @property
    def sequence_indices(self) -> np.ndarray:
        """The rising indices of the sequences that hold the pattern."""
        return self._source[self._row : self._row + 1].sequence_arrays()[0]


@dataclass(frozen=True, eq=False, repr=False)
class Patterns(Tabular, Sequence[Pattern]):
    """Patterns by falling support, then by length. Index with a number, slice, list or mask."""

    data: Sequences
    kind: Kind
    min_count: int
    limits: Limits
    _found: Answer
    _rows: np.ndarray  # places in `_found`, whose order suits the matching

    @classmethod
    def ranked(
        cls, data: Sequences, kind: Kind, min_count: int, limits: Limits, found: Answer
    ) -> Patterns:
        lengths = found.patterns.lengths
        keys = (len(data) - found.supports) * (int(lengths.max(initial=0)) + 1) + lengths
        # NumPy sorts keys of 16 bits by radix, many times as fast as wider ones.
        keys = keys.astype(np.min_scalar_type(keys.max(initial=0)))
        return cls(data, kind, min_count, limits, found, np.argsort(keys, kind="stable"))

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Pattern]:
        codes, offsets = (array.tolist() for array in self.arrays())
        states, itemsets = self.data.states, self.data.has_itemsets
        rows = zip(pairwise(offsets), self.supports.tolist(), strict=True)
        for row, ((start, stop), support) in enumerate(rows):
            yield Pattern(labelled(codes[start:stop], states, itemsets), support, self, row)

    @overload
    def __getitem__(self, key: int) -> Pattern: ...
    @overload
    def __getitem__(self, key: slice | list[int] | np.ndarray | pl.Series) -> Patterns: ...
    def __getitem__(self, key: Any) -> Pattern | Patterns:
        if isinstance(key, int | np.integer):
            return next(iter(self[[range(len(self))[key]]]))
        return replace(self, _rows=self._rows[key])

    @property
    def supports(self) -> np.ndarray:
        return self._found.supports[self._rows]

    @property
    def lengths(self) -> np.ndarray:
        """Per pattern, its number of items."""
        offsets = self._found.patterns.offsets
        return offsets[self._rows + 1] - offsets[self._rows]

    def arrays(self) -> Coded:
        """All patterns as `(codes, offsets)`, where `codes >> 1` indexes `data.states`."""
        return self._found.patterns.take(self._rows)

    def sequence_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """`(indices, offsets)`: pattern `i` occurs in `indices[offsets[i]:offsets[i + 1]]`."""
        rows, inverse = np.unique(self._rows, return_inverse=True)
        found, offsets = matching.supporting(
            self._found.patterns.take(rows), self.data, self.limits
        )
        places, offsets = take_segments(offsets, inverse)
        return found[places], offsets

    def table(self) -> pl.DataFrame:
        """Columns: pattern, length, support, fraction."""
        names = Alphabet(self.data.states).texts
        if 2 * len(self) > len(self._found):
            words = spelled(self._found.patterns, names).gather(self._rows)
        else:
            words = spelled(self.arrays(), names)
        supports = self.supports
        return pl.DataFrame(
            {
                "pattern": words,
                "length": self.lengths,
                "support": supports,
                "fraction": supports / max(len(self.data), 1),
            }
        )

    def summary(self) -> str:
        plural = "" if len(self) == 1 else "s"
        return (
            f"{len(self):,} {self.kind} pattern{plural} "
            f"in at least {self.min_count:,} of {len(self.data):,} sequences."
        )
