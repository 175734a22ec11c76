"""Rank the pages that may come next."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import Alphabet, Label, offsets_of
from seqmine.errors import InputError, as_list, counted, whole_number
from seqmine.patterns import Coded, Patterns, draw_bars, frequent
from seqmine.plotting import caption
from seqmine.runtime import Tabular
from seqmine_incremental.contexts import Contexts

ARROW = " → "
_PRIOR = 5.0  # the weight, in sequences, that a path leaves to its shorter ending


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Tabular):
    """Pages by falling probability. `context` is the longest ending of the path that was used.

    `n_earlier` counts the visits in the profile, and is None if no profile was asked for.
    """

    pages: tuple[Label, ...]
    probabilities: np.ndarray
    context: tuple[str, ...]
    n_earlier: int | None = None

    def __len__(self) -> int:
        return len(self.pages)

    def table(self) -> pl.DataFrame:
        """Columns: rank, page, probability."""
        pages = pl.Series(Alphabet(self.pages).texts, dtype=pl.String)
        ranks = np.arange(1, len(self) + 1)
        return pl.DataFrame({"rank": ranks, "page": pages, "probability": self.probabilities})

    def summary(self) -> str:
        if not self.pages:
            return "No page has been visited yet, so there is none to rank."
        words = "No pattern continues this path, so pages are ranked by popularity"
        if self.context:
            words = f"The likeliest next pages after {ARROW.join(self.context)}"
        if self.n_earlier:
            return f"{words}, with a profile of {counted(self.n_earlier, 'earlier visit')}."
        return f"{words}." + (" This visitor has no earlier visit." if self.n_earlier == 0 else "")

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The probabilities as bars."""
        table = self.table()
        ax = draw_bars(table["page"], table["probability"], None, "", ax)
        ax.set_xlabel("probability of being the next page")
        ax.set_title(caption(self.summary(), width=80, lines=2), fontsize=10)
        return ax


@dataclass(frozen=True, eq=False, repr=False)
class Ranker:
    """Ranks next pages by the frequent patterns that continue the endings of a path.

    With n for support, s for an ending and s′ for s without its first page,

        p(x | s) = (n(s x) + (N − Σ n(s y)) · p(x | s′)) / N,   N = max(n(s), Σ n(s y)) + 5,

    where y runs over the pages for which s y is frequent. Single steps count however rare they are,
    so after a single page N = Σ n(s y) + 5. The empty ending gives popularity.
    """

    contexts: Contexts
    offsets: np.ndarray  # per node, its first continuation
    pages: np.ndarray  # per continuation, rising within a node
    shares: np.ndarray  # per continuation, n(s x) / N
    left: np.ndarray  # per node, the weight of the shorter ending
    popularity: np.ndarray  # per page
    popular: np.ndarray  # the pages, by falling popularity

    @classmethod
    def of(cls, patterns: Patterns) -> Ranker:
        """A ranker from the result of a search for frequent patterns with `max_gap=1`."""
        data = patterns.data
        if data.has_itemsets:
            raise InputError("A ranking of next pages needs one page per event, not itemsets.")
        if len(patterns) and (patterns.kind != "frequent" or patterns.limits.max_gap != 1):
            raise InputError("A ranking of next pages needs frequent patterns with max_gap=1.")
        short = frequent(
            data, 1, max_length=2, max_gap=1, spells=False, max_patterns=2 * data.n_events + 1
        )
        long = patterns[patterns.lengths > 2]
        paths = Coded(
            np.concatenate([short.arrays().codes, long.arrays().codes]),
            offsets_of(np.concatenate([short.lengths, long.lengths])),
        )
        supports = np.concatenate([short.supports, long.supports])
        contexts, nodes = Contexts.of(Alphabet(data.states), paths)
        size, codes, last = len(contexts.keys) + 1, paths.codes >> 1, paths.offsets[1:] - 1
        stream = np.insert(codes, paths.offsets[:-1], -1).astype(np.int32)  # -1 between paths
        heads, pages = contexts.trie.locate(stream, last + np.arange(1, len(last) + 1)), codes[last]
        continued = np.bincount(heads, supports, size)
        # All steps after a single page are known, so the rest of its support is visits that ended.
        held = np.bincount(nodes, supports * (paths.lengths > 1), size)
        totals = np.maximum(held, continued) + _PRIOR
        order = np.lexsort((pages, heads))
        alone = heads == 0
        popularity = np.bincount(pages[alone], supports[alone], len(contexts.states))
        return cls(
            contexts,
            offsets_of(np.bincount(heads, minlength=size)),
            pages[order],
            (supports / totals[heads])[order],
            1 - continued / totals,
            popularity / max(continued[0], 1),
            pages[alone][np.lexsort((pages[alone], -supports[alone]))],
        )

    def __post_init__(self) -> None:
        self.contexts.states.encode([""])  # This builds the look-up, which a ranking then needn't.

    def __repr__(self) -> str:
        return f"<Ranker: {len(self.popular):,} pages, {len(self.pages):,} patterns>"

    def rank(self, path: Iterable[Label], top: int = 10) -> Ranking:
        """The `top` likeliest next pages. One text is a path of one page."""
        node = self.node(as_list(path))
        return self.ranking(node, *self.best(node, whole_number("top", top, 1)))

    def node(self, path: list[Label]) -> int:
        """The longest ending of the path that some pattern continues."""
        node = 0
        for page in reversed(path):
            longer = self.contexts.child(node, int(self.contexts.states.encode([page])[0]))
            if not longer or self.offsets[longer] == self.offsets[longer + 1]:
                break
            node = longer
        return node

    def ranking(self, node: int, pages: np.ndarray, probabilities: np.ndarray) -> Ranking:
        """These codes of pages as a ranking after the path of this node."""
        states = self.contexts.states
        labels = tuple(states.labels[page] for page in pages.tolist())
        return Ranking(labels, probabilities, tuple(self.contexts.trie.words(node, states)))

    def continued(self, nodes: np.ndarray) -> np.ndarray:
        """Each node's longest ending that some pattern continues, which has the same ranking."""
        parents, has_none = self.contexts.trie.parents, np.diff(self.offsets) == 0
        while (shortened := has_none[nodes] & (nodes > 0)).any():
            nodes = np.where(shortened, parents[nodes], nodes)
        return nodes

    def best(self, node: int, top: int) -> tuple[np.ndarray, np.ndarray]:
        """The codes and probabilities of the likeliest pages after the path of this node."""
        endings = []
        while node:
            endings.append((node, slice(self.offsets[node], self.offsets[node + 1])))
            node = int(self.contexts.trie.parents[node])
        # What continues a longer ending also continues the last page alone.
        pages = self.popular[:top]
        if endings:
            pages = np.concatenate([pages, self.pages[endings[-1][1]]])
        pages = np.unique(pages, return_index=True)[0]  # With indices it sorts, which is faster.
        probabilities = self.popularity[pages]
        for ending, own in reversed(endings):
            probabilities *= self.left[ending]
            probabilities[pages.searchsorted(self.pages[own])] += self.shares[own]
        order = np.argsort(-probabilities, kind="stable")[:top]
        return pages[order], probabilities[order]
