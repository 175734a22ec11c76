"""A chain of variable order, which remembers only where that matters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from seqmine.data import AnyData, placed
from seqmine.errors import InputError, whole_number
from seqmine.markov import plots
from seqmine.markov.counts import Counts
from seqmine.markov.grams import Grams, Shards, merged
from seqmine.markov.highlights import highlights
from seqmine.markov.model import ContextModel, Rows, Smoothing, check_fitting, checked_order
from seqmine.markov.steps import Steps
from seqmine.runtime import Parts

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class ContextTree(ContextModel):
    """The contexts that differ from their shorter ones. Make it with `context_tree`."""

    @property
    def depth(self) -> int:
        """The length of the longest context that was kept."""
        return self.trie.depth

    def summary(self) -> str:
        if self.depth < 2:
            return "No context of two states or more differs from its shorter one."
        longer = np.count_nonzero(self.trie.depths > 1)
        return (
            f"Beyond single states, the tree has {longer:,} contexts, of up to {self.depth} states."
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
    level: float = 0.05,
    reset: bool = True,
    smoothing: Smoothing = "backoff",
    client: Any = None,
) -> ContextTree:
    """A first-order chain, plus the longer contexts that surely differ from their shorter ones.

    `level` is about the chance that a first-order chain gets any longer context. `reset`,
    `smoothing` and `client` are as in `fit`.

    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["axb", "cxd"] * 20)
    >>> context_tree(data).table()["context"].sort().to_list()
    [['a', 'x'], ['c', 'x']]
    """
    if not (isinstance(level, Real) and 0 < level <= 1):
        raise InputError(f"level must lie above 0 and be at most 1, not {level!r}.")
    max_order = checked_order("max_order", max_order, least=1)
    data = placed(data, client)
    check_fitting(data, max_order, reset, smoothing)
    steps, tests = data.parts.map(Steps.of, None if reset else 0), None
    if len(steps) > 1:
        shards = Shards.of(data, steps, max_order)
        found = shards.parts.map(_candidates, shards.head, reset, level)
        grams, tests = found.total(partial(_together, shards.head.order + 1))
        steps = Parts.of([grams.steps()])
    counts = steps.map(_pruned, max_order, reset, level, tests).only()
    rows = Rows.smoothed(counts, len(data.alphabet) + reset, smoothing)
    return ContextTree(data.alphabet, max_order, reset, rows)


def _pruned(
    steps: Steps, max_order: int, reset: bool, level: float, tests: np.ndarray | None
) -> Counts:
    counts = Counts.grow(steps, max_order, reset, min_count=2)
    trie = counts.trie
    return counts.keeping(
        trie.with_ancestors(counts.significant(level, tests) | (trie.depths == 1))
    )


def _candidates(shard: Grams, head: Grams, reset: bool, level: float) -> tuple[Grams, np.ndarray]:
    """The shard's steps, cut off below the contexts that may be significant, and its `tests`.

    A shard makes fewer tests than all do, so what is significant among all is so here.
    """
    counts = Counts.grow(shard.under(head).steps(), shard.order, reset, min_count=2)
    trie, own = counts.trie, shard.steps()
    wanted = counts.significant(level) | (trie.depths <= max(head.order, 1))
    trie = trie.keeping(trie.with_ancestors(wanted))
    return shard.cut_off(trie.depths[trie.locate(own.stream, own.positions)]), counts.tests()


def _together(n_shared: int, several: list[tuple[Grams, np.ndarray]]) -> tuple[Grams, np.ndarray]:
    grams, tests = zip(*several, strict=True)
    summed = np.array(list(map(sum, zip_longest(*tests, fillvalue=0))))
    summed[:n_shared] = tests[0][:n_shared]
    return merged(list(grams)), summed
