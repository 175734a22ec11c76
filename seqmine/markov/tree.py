"""A chain of variable order, which remembers only where that matters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, placed
from seqmine.data.weighting import weighing_something, weighted_lengths
from seqmine.errors import InputError, whole_number
from seqmine.evidence import register
from seqmine.markov import plots
from seqmine.markov.counts import Counts
from seqmine.markov.highlights import highlights
from seqmine.markov.model import ContextModel, Rows, Smoothing, checked_ends, checked_order
from seqmine.markov.ngrams import Shards, copied, distinct, merged, under
from seqmine.markov.steps import Steps, cautious_weights, weighted
from seqmine.runtime import Parts


@register("markov.tree")
@dataclass(frozen=True, eq=False, repr=False)
class ContextTree(ContextModel):
    """The contexts that differ from their shorter ones. Make it with `context_tree`."""

    @property
    def depth(self) -> int:
        """The length of the longest context that was kept."""
        return self.trie.depth

    def summary(self) -> str:
        if self.depth < 2:
            return (
                f"No context of two states or more differs from its shorter one.{self._weighting}"
            )
        longer = np.count_nonzero(self.trie.depths > 1)
        return (
            f"Beyond single states, the tree has {longer:,} contexts, of up to {self.depth} states."
            + self._weighting
        )

    def table(self) -> pl.DataFrame:
        """A row per `context` of two states or more, the surest first, with its `count`.

        `target` is the step that it raises most surely: to `probability`, from `otherwise` in the
        rest of its shorter context. A context that only leads to longer ones may have no row.
        """
        found = self.rows.counts.raised(self.trie.depths > 1)
        return pl.DataFrame(
            [
                self.contexts(found.node),
                pl.Series("count", self.rows.counts.totals[found.node]),
                self.targets.column("target", found.target),
                pl.Series("probability", found.inside),
                pl.Series("otherwise", found.outside),
            ]
        )

    def plot(self, *, top: int = 14, ax: Axes | None = None) -> Axes:
        """The first `top` contexts of `table`, as a tree."""
        longer, top = self.trie.depths > 1, whole_number("top", top, 1)
        shown = highlights(self.rows.counts, self.alphabet, longer, top)
        return plots.draw_tree(shown, int(longer.sum()), ax)


def context_tree(
    data: AnyData,
    max_order: int = 5,
    *,
    alpha: float = 0.05,
    reset: bool | None = None,
    smoothing: Smoothing = "backoff",
    client: Any = None,
) -> ContextTree:
    """A first-order chain, plus the longer contexts that surely differ from their shorter ones.

    Parameters
    ----------
    data : Sequences or a scan
    max_order : int
        The most states in a context.
    alpha : float
        About the chance that a first-order chain gets any longer context.
    reset : bool, optional
        As in `fit`. Only with True is a context kept for what it says about the end: a longer
        context knows how far a sequence has come, which is no memory.
    smoothing : float or "backoff"
        As in `fit`.
    client : dask.distributed.Client, optional
        Its workers then count the data.

    Returns
    -------
    ContextTree

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["axb", "cxd"] * 20)
    >>> context_tree(data).table()["context"].sort().to_list()
    [['a', 'x'], ['c', 'x']]
    """
    if not (isinstance(alpha, Real) and 0 < alpha <= 1):
        raise InputError(f"alpha must lie above 0 and be at most 1, not {alpha!r}.")
    max_order = checked_order("max_order", max_order, least=1)
    data = weighing_something(placed(data, client))
    starts, stops = checked_ends(data, max_order, reset, smoothing)
    skip, tests = None if stops else 0, None
    steps = weighted(data.parts.map(Steps.of, skip), data, skip, cautious_weights(data))
    pruning = _Pruning(max_order, starts, bool(reset), alpha)
    if len(steps) > 1:
        shards = Shards.of(data, steps, max_order)
        found = shards.parts.map(pruning.candidates, shards.head, shards.depth)
        grams, tests = found.total(partial(_together, max_order, shards.depth))
        steps = Parts.of([grams])
    counts = steps.map(pruning.pruned, tests).only()
    rows = Rows.smoothed(counts, len(data.alphabet) + stops, smoothing)
    lengths, weight = weighted_lengths(data), data.weight or ""
    return ContextTree(data.alphabet, max_order, starts, rows, lengths, weight=weight)


@dataclass(frozen=True)
class _Pruning:
    max_order: int
    starts: bool
    tests_ends: bool
    alpha: float

    def _counts(self, steps: Steps) -> tuple[Counts, Counts]:
        """All counts, and those on which the contexts are tested."""
        counts = Counts.grow(steps, self.max_order, self.starts, min_count=2)
        return counts, counts if self.tests_ends else counts.without_ends()

    def pruned(self, steps: Steps, tests: np.ndarray | None) -> Counts:
        counts, tested = self._counts(steps)
        wanted = tested.significant(self.alpha, tests) | (counts.trie.depths == 1)
        return counts.keeping(counts.trie.with_ancestors(wanted))

    def candidates(self, shard: Steps, head: Steps, depth: int) -> tuple[Steps, np.ndarray]:
        """The shard's steps, cut off below the contexts that may be significant, and its `tests`.

        A shard makes fewer tests than all do, so what is significant among all is so here.
        """
        tested = self._counts(under(shard, head, depth))[1]
        wanted = tested.significant(self.alpha) | (tested.trie.depths <= max(depth - 1, 1))
        trie = tested.trie.keeping(tested.trie.with_ancestors(wanted))
        depths = trie.depths[trie.locate(shard.stream.astype(np.int32), shard.positions)]
        return distinct(copied(shard, self.max_order, depths), self.max_order), tested.tests()


def _together(
    order: int, n_shared: int, several: list[tuple[Steps, np.ndarray]]
) -> tuple[Steps, np.ndarray]:
    grams, tests = zip(*several, strict=True)
    summed = np.array(list(map(sum, zip_longest(*tests, fillvalue=0))))
    summed[:n_shared] = tests[0][:n_shared]
    return merged(order, list(grams)), summed
