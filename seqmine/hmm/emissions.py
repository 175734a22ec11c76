"""What hidden states emit, as sparse rows. Memory follows the listed cells, never states²."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from seqmine.data.counting import find, pack, tally
from seqmine.errors import InputError
from seqmine.evidence import register
from seqmine.hmm import checks


@register("hmm.layout")
@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """Cells in order of source and target, as keys `source * (n_states + 1) + target`.

    A categorical HMM has one source. A chain has one per state, and the source `n_states` for a
    sequence's first event. A row that doesn't list every target ends in the target `n_states`,
    whose probability the unlisted targets share evenly.
    """

    n_states: int
    n_sources: int
    keys: np.ndarray

    @classmethod
    def listing(cls, n_states: int, n_sources: int, keys: np.ndarray) -> Layout:
        """These cells, which may repeat, and a last one for each row that they don't fill."""
        keys = tally(keys, n_sources * (n_states + 1), inverse=False).keys
        sizes = np.bincount(keys // (n_states + 1), minlength=n_sources)
        rests = pack(np.flatnonzero(sizes < n_states), np.array(n_states), n_states + 1)
        return cls(n_states, n_sources, np.sort(np.concatenate([keys, rests])))

    @cached_property
    def source(self) -> np.ndarray:
        return self.keys // (self.n_states + 1)

    @cached_property
    def target(self) -> np.ndarray:
        return self.keys % (self.n_states + 1)

    @cached_property
    def is_listed(self) -> np.ndarray:
        return self.target < self.n_states

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each source's cells start, and where the last ones end."""
        return np.searchsorted(self.source, np.arange(self.n_sources + 1))

    @cached_property
    def widths(self) -> np.ndarray:
        """Per cell, the number of targets that it stands for."""
        unlisted = self.n_states + 1 - np.diff(self.offsets)
        return np.where(self.is_listed, 1, unlisted[self.source])

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        """Per cell, the sum of its row."""
        return np.add.reduceat(values, self.offsets[:-1]).take(self.source, axis=0)

    def cells(self, keys: np.ndarray) -> np.ndarray:
        """The cell that stands for each key."""
        found = find(self.keys, keys)
        return np.where(found >= 0, found, self.offsets[keys // (self.n_states + 1) + 1] - 1)


@register("hmm.emissions")
@dataclass(frozen=True, eq=False, repr=False)
class Emissions:
    """P(target | source) as cells × hidden states, and how often each source was seen."""

    layout: Layout
    probabilities: np.ndarray
    visits: np.ndarray

    def __repr__(self) -> str:
        return f"<Emissions in {len(self.probabilities):,} cells>"

    @classmethod
    def categorical(cls, emission: np.ndarray) -> Emissions:
        n_states = emission.shape[1]
        return cls(Layout(n_states, 1, np.arange(n_states)), emission.T, np.ones(1))

    @classmethod
    def of_chains(cls, matrices: Any, first: Any, n_hidden: int) -> Emissions:
        """From a dense or SciPy-sparse matrix per hidden state, and rows for the first event."""
        from scipy import sparse

        try:
            chains = [m if sparse.issparse(m) else np.asarray(m, float) for m in matrices]
        except (TypeError, ValueError):
            chains = []
        n = chains[0].shape[0] if chains and chains[0].ndim else 0
        if len(chains) != n_hidden or not n or any(chain.shape != (n, n) for chain in chains):
            raise InputError(f"emission must be {n_hidden} square matrices of one size.")
        first = np.full((n_hidden, n), 1 / n) if first is None else first
        first = checks.distributions("first", first, (n_hidden, n), "hidden states × states")
        parts = [
            sparse.vstack([sparse.coo_array(chain), sparse.coo_array(row[None])], "coo")
            for chain, row in zip(chains, first, strict=True)
        ]
        keys = [pack(part.row, part.col, n + 1) for part in parts]
        layout = Layout.listing(n, n + 1, np.concatenate(keys))
        columns = [
            np.bincount(layout.cells(own), part.data, len(layout.keys))
            for own, part in zip(keys, parts, strict=True)
        ]
        return cls(layout, np.column_stack(columns), np.ones(n + 1))

    def checked(self, n_hidden: int) -> Emissions:
        """These rows of a chain, if they are well formed."""
        layout, n = self.layout, self.layout.n_states
        listed = layout.keys[layout.is_listed & (layout.keys >= 0) & (layout.source <= n)]
        whole = Layout.listing(n, n + 1, listed)
        if layout.n_sources != n + 1 or not np.array_equal(whole.keys, layout.keys):
            raise InputError("The cells of emission don't form the rows of a chain.")
        shape = (len(layout.keys), n_hidden)
        values = checks.shaped("emission", self.probabilities, shape, "cells × hidden states")
        values /= checks.unit_sums("emission", whole.row_sums(values))
        return Emissions(whole, values, checks.shaped("visits", self.visits, (n + 1,), "by source"))

    def at(self, keys: np.ndarray) -> np.ndarray:
        """Keys × hidden states."""
        cells = self.layout.cells(keys)
        return self.probabilities[cells] / self.layout.widths[cells, None]

    def including(self, keys: np.ndarray) -> Emissions:
        """The same probabilities, with these cells listed too."""
        old = self.layout
        new = Layout.listing(old.n_states, old.n_sources, np.append(old.keys[old.is_listed], keys))
        return replace(self, layout=new, probabilities=self.at(new.keys) * new.widths[:, None])


class Observed(NamedTuple):
    """Events as cells. `cell` points into `keys`, or just past them if the event tells nothing."""

    keys: np.ndarray
    cell: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, offsets: np.ndarray, n_states: int, *, chain: bool) -> Observed:
        """From each event's state, which is `n_states` where it is missing.

        A chain can't weigh the event after a missing one either, and takes it as given.
        """
        if not chain:
            return cls(np.arange(n_states), codes, offsets)
        source = np.roll(codes, 1)
        gap = (source == n_states) | (codes == n_states)
        firsts = offsets[:-1][np.diff(offsets) > 0]
        source[firsts], gap[firsts] = n_states, codes[firsts] == n_states
        keys, nothing = pack(source, codes, n_states + 1), (n_states + 1) ** 2 - 1
        keys[gap] = nothing
        distinct, _, index = tally(keys, nothing + 1)
        return cls(distinct[distinct < nothing], index, offsets)

    def over(self, layout: Layout) -> Observed:
        """The same events, pointing into a layout that lists all their cells."""
        if len(layout.keys) == len(self.keys):
            return self
        cells = np.append(layout.cells(self.keys), len(layout.keys)).astype(np.int32)
        return Observed(layout.keys, cells.take(self.cell), self.offsets)

    def counts(self) -> np.ndarray:
        return np.bincount(self.cell, minlength=len(self.keys) + 1)[:-1]


def with_gaps(table: np.ndarray) -> np.ndarray:
    """A table of likelihoods, and below it the row for an event that tells nothing."""
    return np.concatenate([table, np.ones((1, table.shape[1]))])
