"""What a search returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self, overload

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes
lazy from scipy.sparse import csc_array, csr_array

from seqmine.data import Alphabet, AnyData, Data, Label, Sequences, in_memory, placed
from seqmine.data.counting import offsets_of, take_segments
from seqmine.data.weighting import refuse_weights, weighting_note
from seqmine.errors import counted, whole_number
from seqmine.patterns import export
from seqmine.patterns.coded import Coded
from seqmine.patterns.constraints import Limits
from seqmine.patterns.matching import Matcher, fractions_of, supports_of
from seqmine.patterns.notation import arrows, labelled, spelled
from seqmine.patterns.plots import draw_bars
from seqmine.patterns.query import Answer, Kind
from seqmine.patterns.sequential_rules import Rules, Sizes, rules_of
from seqmine.patterns.spells import as_searched, spells_note
from seqmine.runtime import Tabular, chunks
from seqmine.runtime.files import PathLike
lazy from seqmine.patterns.surprise import expected_supports, surprise_bits

_BLOCK = 4096  # patterns that an iteration decodes at a time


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
        return self._source.matcher().sequences(self._coded)[0]

    @property
    def sequence_ids(self) -> list[Label]:
        return self._source._loaded().id_column.gather(self.sequence_indices).to_list()

    def matches(self, *, every: bool = False) -> pl.DataFrame:
        """The leftmost match in each sequence or, with `every`, from each event that starts one.

        Columns: sequence (its id), index, positions (of the matched events, counted from 0).
        """
        data, matcher = self._source._loaded(), self._source.matcher()
        events = matcher.events(self._coded.codes, every=every)
        owners = matcher.index.owners[events[:, 0]].astype(np.int64)
        positions = pl.Series(events - data.offsets[owners, None]).cast(pl.List(pl.Int64))
        ids = data.id_column.gather(owners)
        return pl.DataFrame({"sequence": ids, "index": owners, "positions": positions})

    @property
    def _coded(self) -> Coded:
        codes, offsets = self._source._found.patterns
        own = codes[offsets[self._row] : offsets[self._row + 1]]
        return Coded(own, np.array([0, len(own)]))


@dataclass(frozen=True, eq=False, repr=False)
class Patterns(Tabular, Sequence[Pattern]):
    """Patterns by falling support, then by length. Index with a number, slice, list or mask.

    With weights, they are by falling `fractions`, which are weighted, and `supports` still count
    sequences. `min_fraction` is then the share that was asked for, if one was.
    """

    data: Data
    kind: Kind
    min_count: int
    limits: Limits
    _found: Answer
    _rows: np.ndarray  # places in `_found`, whose order suits the matching
    _matchers: list[Matcher] = field(default_factory=list)  # at most one, shared by all selections
    min_fraction: float | None = None

    @classmethod
    def ranked(
        cls, data: Data, kind: Kind, min_count: int, limits: Limits, found: Answer
    ) -> Patterns:
        lengths = found.patterns.lengths
        if found.fractions is not None:
            return cls(
                data, kind, min_count, limits, found, np.lexsort((lengths, -found.fractions))
            )
        keys = (len(data) - found.supports) * (int(lengths.max(initial=0)) + 1) + lengths
        # NumPy sorts keys of 16 bits by radix, many times as fast as wider ones.
        keys = keys.astype(np.min_scalar_type(keys.max(initial=0)))
        return cls(data, kind, min_count, limits, found, np.argsort(keys, kind="stable"))

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Pattern]:
        states, itemsets = self.data.states, self.data.has_itemsets
        for first in range(0, len(self), _BLOCK):
            rows = self._rows[first : first + _BLOCK]
            block = self._found.take(rows)
            codes, offsets = (array.tolist() for array in block.patterns)
            columns = zip(pairwise(offsets), block.supports.tolist(), rows.tolist(), strict=True)
            for (start, stop), support, row in columns:
                yield Pattern(labelled(codes[start:stop], states, itemsets), support, self, row)

    @overload
    def __getitem__(self, key: int) -> Pattern: ...
    @overload
    def __getitem__(self, key: slice | list[int] | np.ndarray | pl.Series) -> Self: ...
    def __getitem__(self, key: Any) -> Pattern | Self:
        if isinstance(key, int | np.integer):
            return next(iter(self[[int(key)]]))
        return replace(self, _rows=self._rows[key])

    @property
    def supports(self) -> np.ndarray:
        return self._found.supports[self._rows]

    @property
    def fractions(self) -> np.ndarray:
        """Per pattern, its share of the sequences or, with weights, of their weight."""
        if self._found.fractions is None:
            return self.supports / len(self.data)
        return self._found.fractions[self._rows]

    @property
    def lengths(self) -> np.ndarray:
        """Per pattern, its number of items."""
        offsets = self._found.patterns.offsets
        return offsets[1:][self._rows] - offsets[self._rows]

    def arrays(self) -> Coded:
        """All patterns as `(codes, offsets)`, where `codes >> 1` indexes `data.states`."""
        return self._found.patterns.take(self._rows)

    def matcher(self, data: AnyData | None = None) -> Matcher:
        """What finds these patterns' codes in the mined data or in other data, within `limits`."""
        if data is not None:
            other = self._loaded(data)
            return Matcher.of(other, self.limits, self._states_in(other))
        if not self._matchers:
            own = self._loaded()
            self._matchers.append(Matcher.of(own, self.limits, self._states_in(own)))
        return self._matchers[0]

    def _loaded(self, data: AnyData | None = None) -> Sequences:
        loaded = in_memory(self.data if data is None else data, "Listing where patterns occur")
        return as_searched(loaded, self.data.origin.has_spells)

    def _states_in(self, data: Data) -> np.ndarray:
        """For each of our states that is in a pattern, its code in `data`, and else -1."""
        used = np.zeros((len(self.data.states), 2), bool)
        used.ravel()[self._found.patterns.codes] = True
        if data is self.data:
            return np.where(used.any(axis=1), np.arange(len(used)), -1)
        return np.where(used.any(axis=1), Alphabet(data.states).encode(self.data.states), -1)

    def _count(self, patterns: Coded, data: Data | None = None) -> np.ndarray:
        data = self.data if data is None else data
        if data is self.data and isinstance(data, Sequences):
            return self.matcher().supports(patterns)
        return supports_of(patterns, data, self.limits, self._states_in(data))

    def _fractions_of(self, patterns: Coded) -> np.ndarray:
        return fractions_of(patterns, self.data, self.limits, self._states_in(self.data))[0]

    def sequence_arrays(self, data: AnyData | None = None) -> tuple[np.ndarray, np.ndarray]:
        """`(indices, offsets)`: pattern `i` occurs in `indices[offsets[i]:offsets[i + 1]]`."""
        rows, inverse = np.unique(self._rows, return_inverse=True)
        found, offsets = self.matcher(data).sequences(self._found.patterns.take(rows))
        ordered = np.empty(np.diff(offsets)[inverse].sum(), np.int32)
        new_offsets = offsets_of(np.diff(offsets)[inverse])
        for first, stop in chunks(new_offsets, 2**20):  # Indices take twice the result's memory.
            places = take_segments(offsets, inverse[first:stop])[0]
            ordered[new_offsets[first] : new_offsets[stop]] = found[places]
        return ordered, new_offsets

    def supports_in(self, data: AnyData, *, client: Any = None) -> np.ndarray:
        """Each pattern's support in other data.

        Parameters
        ----------
        data : Sequences or Scan
            Its labels are matched by their text.
        client : distributed.Client, optional
            A Dask cluster to count on.

        Returns
        -------
        numpy.ndarray
            A number of sequences per pattern, whatever their weights.

        Examples
        --------
        >>> import seqmine as sm
        >>> found = sm.patterns.frequent(sm.Sequences.from_lists(["ab", "ab", "a", "c"]), 2)
        >>> found.supports_in(sm.Sequences.from_lists(["ba"])).tolist()
        [1, 1, 0]
        """
        rows, inverse = np.unique(self._rows, return_inverse=True)
        other = as_searched(placed(data, client), self.data.origin.has_spells)
        return self._count(self._found.patterns.take(rows), other)[inverse]

    def features(self, data: AnyData | None = None) -> csr_array:
        """Which sequences hold which patterns, as features for other models.

        Parameters
        ----------
        data : Sequences, optional
            By default, the mined data.

        Returns
        -------
        scipy.sparse.csr_array
            Sequences × patterns, of 0 and 1.

        Examples
        --------
        >>> import seqmine as sm
        >>> found = sm.patterns.frequent(sm.Sequences.from_lists(["ab", "ab", "a", "c"]), 2)
        >>> found.features().toarray()[2].tolist()
        [1.0, 0.0, 0.0]
        """
        data = None if data is None else self._loaded(data)
        indices, offsets = self.sequence_arrays(data)
        if len(indices) < 2**31:  # Many of scikit-learn's estimators take only 32-bit indices.
            offsets = offsets.astype(np.int32)
        shape = len(self.data if data is None else data), len(self)
        return csc_array((np.ones(len(indices), np.float32), indices, offsets), shape).tocsr()

    def matches(self, *, every: bool = False) -> pl.DataFrame:
        """The rows of each pattern's `matches`, after a column with the pattern."""
        columns: dict[str, Any] = {"sequence": self._loaded().id_column.dtype, "index": pl.Int64}
        empty = pl.DataFrame(
            schema={"pattern": pl.String, **columns, "positions": pl.List(pl.Int64)}
        )
        tables = (
            pattern.matches(every=every).select(pl.lit(str(pattern)).alias("pattern"), pl.all())
            for pattern in self
        )
        return pl.concat([empty, *tables])

    def rules(self, min_confidence: float = 0.5) -> Rules:
        """The rules "if this, then later that" which come from cutting a pattern in two.

        Parameters
        ----------
        min_confidence : float
            The least share of the sequences with the first side that go on to the second.

        Returns
        -------
        Rules
            By falling lift.

        Examples
        --------
        >>> import seqmine as sm
        >>> found = sm.patterns.frequent(sm.Sequences.from_lists(["ab", "ab", "a", "c"]), 2)
        >>> print(found.rules(0.6)[0])
        a ⇒ b
        """
        sizes = Sizes(self.supports, self._count, len(self.data))
        if self.data.weight is not None:
            sizes = Sizes(self.fractions, self._fractions_of, 1)
        return rules_of(self.data, self.arrays(), self.supports, sizes, min_confidence)

    def by_surprise(self, *, seed: int = 0) -> SurprisingPatterns:
        """The same patterns, ranked by how far they exceed what a first-order chain would give.

        Parameters
        ----------
        seed : int
            It matters only where the expectation is simulated, as the result's summary says.

        Returns
        -------
        SurprisingPatterns
            Their table also has `expected` and `surprise_bits`.

        Examples
        --------
        >>> import seqmine as sm
        >>> found = sm.patterns.frequent(sm.Sequences.from_lists(["ab", "ab", "a", "c"]), 2)
        >>> found.by_surprise().table().columns[-2:]
        ['expected', 'surprise_bits']
        """
        refuse_weights(self.data, "Ranking by surprise")
        rows, inverse = np.unique(self._rows, return_inverse=True)
        found, seed = self._found.take(rows), whole_number("seed", seed)
        expected, copies = expected_supports(
            found.patterns, found.supports, self.data, self.limits, seed
        )
        bits = surprise_bits(found.supports, expected, len(self.data))
        order = inverse[np.argsort(-bits[inverse].round(6), kind="stable")]
        search = self.data, self.kind, self.min_count, self.limits
        return SurprisingPatterns(
            *search, found, order, _expected=expected, _bits=bits, simulated_copies=copies
        )

    def table(self) -> pl.DataFrame:
        """Columns: pattern, length, support, fraction."""
        words = spelled(self.arrays(), Alphabet(self.data.states).texts)
        table = pl.DataFrame({"pattern": words, "length": self.lengths, "support": self.supports})
        return table.with_columns(fraction=pl.Series(self.fractions))

    def summary(self) -> str:
        least = f"{self.min_count:,}"
        if self.min_fraction is not None:
            least = f"a weighted {100 * self.min_fraction:.3g}%"
        patterns = counted(len(self), f"{self.kind} pattern")
        words = f"{patterns} in at least {least} of {len(self.data):,} sequences."
        return " ".join(
            [words, *weighting_note(self.data.weight, "Fractions"), *spells_note(self.data)]
        )

    def plot(self, top: int = 20, *, ax: Axes | None = None) -> Axes:
        """The first patterns' supports as bars."""
        shown = self[: whole_number("top", top, 1)].table()
        expected = shown.get_column("expected", default=None)
        is_weighted = self.data.weight is not None
        values = shown["fraction" if is_weighted else "support"]
        ax = draw_bars(shown["pattern"], values, expected, "first-order chain", ax)
        ax.set_xlabel(
            f"{'weighted share' if is_weighted else 'support'}, of {len(self.data):,} sequences"
        )
        return ax

    def save(self, path: PathLike) -> None:
        """Write a .csv, .tsv, .json, .parquet, .spmf or .dot file."""
        states = self.data.states
        export.save_as(
            path,
            self.table,
            {
                ".spmf": lambda: export.patterns_as_spmf(self.arrays(), self.supports, states),
                ".dot": lambda: export.prefix_tree((p.items, p.support) for p in self),
            },
            nested=lambda: [export.item_lists("items", self.arrays(), states)],
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SurprisingPatterns(Patterns):
    """Patterns by falling surprise. `simulated_copies` is 0 where the expectation is exact."""

    simulated_copies: int
    _expected: np.ndarray
    _bits: np.ndarray

    def table(self) -> pl.DataFrame:
        """Columns: pattern, length, support, fraction, expected, surprise_bits."""
        expected, bits = pl.Series(self._expected[self._rows]), pl.Series(self._bits[self._rows])
        return super().table().with_columns(expected=expected, surprise_bits=bits)

    def summary(self) -> str:
        copies = self.simulated_copies
        how = f", from {copies:,} simulated copies of the data" if copies else ""
        return f"{super().summary()} Ranked by surprise against a first-order chain{how}."
