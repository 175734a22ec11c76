"""The miner of memory: do earlier states say more about the next one than the source alone?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes

from seqmine.data import Alphabet, Data, Sequences
from seqmine.data.weighting import effective_weights
from seqmine.errors import NotApplicable
from seqmine.evidence import Assignment, Estimate, Hypothesis, count, register
from seqmine.evidence.estimator import fit
from seqmine.evidence.groups.base import Encoded
from seqmine.evidence.verdicts import ALPHA, MIN_LOG_BAYES_FACTOR
from seqmine.markov import plots
from seqmine.markov.counts import Counts
from seqmine.markov.highlights import Highlight, as_bars, highlights
from seqmine.markov.model import checked_order
from seqmine.markov.selection import select_order
from seqmine.markov.steps import Steps, weighted
from seqmine.markov.trie import Trie
from seqmine.mining import Budget, propose, sampled
from seqmine.pages import Content

# Both bound the time, and grow with `effort`. Beyond the first, contexts come from a sample, which
# can miss only rare ones. Beyond the second, those that occur once are left out.
_MAX_EVENTS = 2_000_000
_FEW_EVENTS = 500_000


@register("markov.contexts")
@dataclass(frozen=True, eq=False, repr=False)
class Contexts(Encoded):
    """Groups each transition by the longest known run of states that ends in its source."""

    states: Alphabet
    trie: Trie
    highlights: tuple[Highlight, ...]

    def __repr__(self) -> str:
        return f"<Groups: {len(self.trie) - 1:,} contexts of up to {self.trie.depth} states>"

    @cached_property
    def parents(self) -> np.ndarray:
        # The estimator has the states' frequencies already, so the root is no level of its own.
        return np.where(self.trie.parents == 0, -1, self.trie.parents)

    def encode(self, data: Sequences) -> Assignment:
        return Assignment(range(len(self.trie)), self.trie.at_transitions(data, self.states))

    @property
    def subject(self) -> str:
        return f"the last {self.trie.depth} states"

    def describe(self, group: int) -> str:
        return self.trie.describe(group, self.states)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The contexts that differ most from their shorter ones."""
        return plots.draw_tree(self.highlights, int(np.sum(self.trie.depths > 1)), ax)

    def page_parts(self) -> Content:
        """The same for a page."""
        return as_bars(self.highlights)


@dataclass(frozen=True)
class MarkovMiner:
    """Memory: chains of higher order, and a pruned tree of the contexts that matter.

    It proposes each order up to one above the last that adds evidence, and at most `max_order`.

    Parameters
    ----------
    max_order : int
        The most states in a context.
    starts : bool
        Whether a history that is shorter than the order is a context of its own.

    Examples
    --------
    >>> import seqmine as sm
    >>> data = sm.Sequences.from_lists(["axb", "cxd"] * 40)
    >>> "order 2" in sm.explore(data, [MarkovMiner(max_order=2)]).hypotheses
    True
    """

    name: ClassVar[str] = "markov"
    takes_partitions: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    max_order: int = 5
    starts: bool = True

    def __post_init__(self) -> None:
        checked_order("max_order", self.max_order, least=2)

    def mine(self, data: Data, *, rng: np.random.Generator, budget: Budget) -> list[Hypothesis]:
        """Contexts come from a sample, but beliefs from all of `data`, as the baseline's do."""
        most = max(_MAX_EVENTS * budget.effort, 1000)
        search = partial(self._search, effort=budget.effort, large=data.n_events > most)
        found = _hypotheses(data, *sampled(data, most, rng).map(search, len(data.alphabet)).only())
        return sorted(found, key=lambda h: -_evidence(h))[: budget.max_hypotheses]

    def _search(
        self, data: Sequences, n_states: int, *, effort: float, large: bool
    ) -> tuple[Contexts, list[_Finding]]:
        """All the contexts that some finding has, and the findings."""
        if data.max_length < 3:
            raise NotApplicable("memory needs a sequence of at least three events")
        # Contexts seen once still help to predict, but in large data they are most of the cost.
        least = 1 if data.n_events <= _FEW_EVENTS * effort else 2
        steps = weighted(data.parts.map(Steps.of, 1), data, 1, effective_weights(data)).only()
        counts = Counts.grow(steps, self.max_order, self.starts, least)
        counts = counts.keeping(np.append(counts.totals > 1, True)[counts.trie.parents])
        if counts.trie.depth < 2:
            raise NotApplicable("no two states occur in a row often enough to learn what follows")
        search = _Search(data, counts, counts.significant(ALPHA) & (counts.trie.depths > 1))
        findings = [*search.orders(n_states, large), *search.tree()]
        used = np.any([finding.kept for finding in findings], axis=0)
        everything = Contexts(data.alphabet, counts.trie.keeping(used), ())
        return everything, [finding._replace(kept=finding.kept[used]) for finding in findings]


class _Finding(NamedTuple):
    name: str
    description: str
    kept: np.ndarray  # per node
    highlights: tuple[Highlight, ...]
    limited: bool = False  # whether to propose it limited to the sources that differ, too


@dataclass(frozen=True, eq=False)
class _Search:
    data: Sequences
    counts: Counts
    sure: np.ndarray  # per node: it has memory, and differs from its parent beyond chance

    def orders(self, n_states: int, large: bool) -> Iterator[_Finding]:
        trie = self.counts.trie
        selection = select_order(self.data, trie.depth)
        gains = self.counts.shrinkage(n_states)[1]
        adding = int(np.flatnonzero(gains >= MIN_LOG_BAYES_FACTOR).max(initial=0))
        orders = {2, adding, selection.best("aic"), selection.best("bic")}
        if not large:
            orders |= set(range(min(max(adding + 1, *orders), trie.depth) + 1))
        for order in sorted(orders - {0, 1}):
            shown = self._highlights(kept := trie.depths <= order)
            about = f"it looks at the last {order} events"
            # Above order 2, the context tree is the version limited to what differs.
            yield _Finding(f"order {order}", about, kept, shown, order == 2 and not large)

    def tree(self) -> Iterator[_Finding]:
        """The pruned tree, unless that is a first-order chain."""
        if self.sure.any():
            trie = self.counts.trie
            shown = self._highlights(kept := trie.with_ancestors(self.sure) | (trie.depths == 1))
            about = "it looks further back only where that helps"
            yield _Finding("context tree", about, kept, shown)

    def _highlights(self, kept: np.ndarray) -> tuple[Highlight, ...]:
        eligible = kept & (self.sure if (kept & self.sure).any() else self.counts.trie.depths > 1)
        return highlights(self.counts, self.data.alphabet, eligible)


def _hypotheses(data: Data, everything: Contexts, findings: list[_Finding]) -> Iterator[Hypothesis]:
    """The data is counted once, since each finding's groups are unions of those of `everything`."""
    cells, trie = count(data, everything), everything.trie
    for name, description, kept, shown, limited in findings:
        grouping = Contexts(everything.states, trie.keeping(kept), shown)
        if limited:
            whole, *versions = (
                replace(hypothesis, description=description, wording=None)
                for hypothesis in propose(data, name, grouping)
            )
            yield whole
            yield from (
                v for v in versions if _evidence(v) > _evidence(whole) + MIN_LOG_BAYES_FACTOR
            )
        else:
            own = cells
            if not kept.all():
                own = cells.regrouped(trie.longest_kept(kept)[cells.group], len(data.alphabet))[0]
            beliefs = fit(data, own, range(len(grouping.trie)), grouping.parents)
            yield Hypothesis(name, beliefs, grouping, description=description)


def _evidence(hypothesis: Hypothesis) -> float:
    assert isinstance(hypothesis.beliefs, Estimate)
    return hypothesis.beliefs.evidence_gain
