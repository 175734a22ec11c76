"""What hidden states emit, as sparse rows. Memory follows the listed cells, never states²."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import sparse

from seqmine.data.counting import find, pack, tally
from seqmine.errors import InputError
from seqmine.evidence import TargetFactors, register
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

    @cached_property
    def factors(self) -> TargetFactors:
        """For chains whose hidden states differ only by a factor per target."""
        return TargetFactors(self.source, self.target, self.n_states + 1)

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        """Per cell, the sum of its row."""
        return self.factors.row_sums(values)

    def pooled(self, counts: np.ndarray) -> np.ndarray:
        """A column of each cell's probability, from its count and one event spread over its row."""
        weights = counts + self.widths / self.n_states
        return (weights / self.row_sums(weights))[:, None]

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
        try:
            chains = [m if sparse.issparse(m) else np.asarray(m, float) for m in matrices]
        except TypeError, ValueError:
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

    def over(self, layout: Layout) -> np.ndarray:
        """The same probabilities in a layout that lists these cells and more."""
        return self.at(layout.keys) * layout.widths[:, None]


class Parameters(NamedTuple):
    """The transition matrix with the start as a last row, and cells × hidden states."""

    hidden: np.ndarray
    emission: np.ndarray


def with_gaps(table: np.ndarray) -> np.ndarray:
    """A table of likelihoods, and below it the row for an event that tells nothing."""
    return np.concatenate([table, np.ones((1, table.shape[1]))])
