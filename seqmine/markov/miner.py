"""The miner of memory: do earlier states say more about the next one than the source alone?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from seqmine.data import Alphabet, Sequences
from seqmine.errors import NotApplicable, whole_number
from seqmine.evidence import Assignment, Estimate, Hypothesis, estimate, register
from seqmine.evidence.contrasts import Contrast
from seqmine.evidence.groups.base import Encoded
from seqmine.evidence.verdicts import LEVEL, MIN_LOG_BAYES_FACTOR
from seqmine.markov import plots
from seqmine.markov.counts import Counts
from seqmine.markov.highlights import Highlight, highlights
from seqmine.markov.selection import select_order
from seqmine.markov.trie import ARROW, Trie, positions_from, stream_of
from seqmine.mining import Budget, propose, sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_EVENTS = 2_000_000
_HIGHLIGHTS = 14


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
        event = data.transitions.event
        targets = event + data.sequence_index[event] + 2
        nodes = self.trie.locate(stream_of(data, self.states), targets)
        return Assignment(range(len(self.trie)), nodes)

    def describe(self, group: int) -> str:
        words = self.trie.words(group, self.states)
        return f"the path ends in {ARROW.join(words) if words else 'a rare state'}"

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The contexts that differ most from their shorter ones."""
        return plots.draw_tree(self.highlights, int(np.sum(self.trie.depths > 1)), ax)


@dataclass(frozen=True)
class MarkovMiner:
    """Memory: chains of higher order, and a pruned tree of the contexts that matter.

    It proposes each order up to one above the last that adds evidence, and at most `max_order`.
    With `starts`, the start of a sequence counts as a state that a context can hold.
    """

    name: ClassVar[str] = "markov"
    max_order: int = 5
    starts: bool = False
    min_count: int = 2

    def __post_init__(self) -> None:
        whole_number("max_order", self.max_order, 2)
        whole_number("min_count", self.min_count, 1)

    def mine(
        self, data: Sequences, *, rng: np.random.Generator, budget: Budget
    ) -> list[Hypothesis]:
        data = sample(data, max(_MAX_EVENTS * budget.effort, 1000), rng)
        if data.lengths.max(initial=0) < 3:
            raise NotApplicable("memory needs a sequence of at least three events")
        stream, targets = stream_of(data, data.alphabet), positions_from(data, 1)
        counts = Counts.grow(
            stream, targets, self.max_order, starts=self.starts, min_count=self.min_count
        )
        if counts.trie.depth < 2:
            raise NotApplicable("no two states occur in a row often enough to learn what follows")
        found = [*_orders(data, counts), *_tree(data, counts)]
        return sorted(found, key=lambda h: -_evidence(h))[: budget.max_hypotheses]


def _evidence(hypothesis: Hypothesis) -> float:
    assert isinstance(hypothesis.beliefs, Estimate)
    return hypothesis.beliefs.evidence_gain


def _orders(data: Sequences, counts: Counts) -> Iterator[Hypothesis]:
    trie = counts.trie
    selection = select_order(data, trie.depth)
    selected = {name: selection.best(name.lower()) for name in ("AIC", "BIC")}
    adding = np.flatnonzero(counts.shrinkage(len(data.alphabet))[1] >= MIN_LOG_BAYES_FACTOR)
    highest = min(max(2, adding.max(initial=0) + 1, *selected.values()), trie.depth)
    for order in range(2, highest + 1):
        shown = highlights(counts, data.alphabet, trie.depths == order, _HIGHLIGHTS)
        grouping = Contexts(data.alphabet, trie.keeping(trie.depths <= order), shown)
        whole, *twins = _hypotheses(data, f"order {order}", grouping, with_twin=order == 2)
        if criteria := [name for name, chosen in selected.items() if chosen == order]:
            mark = f"selected by {' and '.join(criteria)}"
            whole = replace(whole, description=f"{whole.description}; {mark}")
        yield whole
        yield from (t for t in twins if _evidence(t) > _evidence(whole) + MIN_LOG_BAYES_FACTOR)


def _tree(data: Sequences, counts: Counts) -> list[Hypothesis]:
    """The pruned tree, unless it is a first-order chain. It is its own source-limited twin."""
    counts = counts.keeping(counts.significant(LEVEL) | (counts.trie.depths <= 1))
    if counts.trie.depth < 2:
        return []
    shown = highlights(counts, data.alphabet, counts.trie.depths > 1, _HIGHLIGHTS)
    grouping = Contexts(data.alphabet, counts.trie, shown)
    return _hypotheses(data, "context tree", grouping, with_twin=False)


def _hypotheses(
    data: Sequences, name: str, grouping: Contexts, *, with_twin: bool
) -> list[Hypothesis]:
    shown = grouping.highlights
    description = shown[0].sentence() if shown else "no context differs from its shorter one"
    if not with_twin:
        return [Hypothesis(name, estimate(data, grouping), grouping, description=description)]

    def sentence(found: Contrast) -> str:
        context = tuple(grouping.trie.words(found.group, grouping.states))  # type: ignore[arg-type]
        if len(context) < 2:  # The leftover of a source has no path of its own to name.
            return description
        target = grouping.states.texts[grouping.states.code(found.target)]
        return Highlight(context, 0, target, found.inside, found.outside).sentence()

    whole, *twins = propose(data, name, grouping, sentence=sentence)
    return [replace(whole, description=description), *twins]
