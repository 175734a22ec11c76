"""Turn the over- and under-represented paths into hypotheses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import Alphabet, offsets_of
from seqmine.markov import Trie
from seqmine.pages import Content, note, path, table
from seqmine_anomalies import plots
from seqmine_anomalies.results import Anomalies, check_settings, find
from seqmine_anomalies.wording import Finding

_SEARCHED_EVENTS = 2_000_000  # bounds the time; a sample of this size misses only rare paths
_SHOWN = 8


@sm.register("anomalies.beginnings")
@dataclass(frozen=True, eq=False, repr=False)
class Beginnings:
    """Groups a transition by the longest anomalous path that its history has begun.

    `heads` has an array per length from 2, each row being an anomalous path's codes in `states`,
    less the last. They are numbered from 1, and group 0 has all other transitions.
    """

    states: Alphabet
    heads: tuple[np.ndarray, ...]
    shown: tuple[Finding, ...]
    n_anomalous: int

    def __repr__(self) -> str:
        return f"<Groups: the beginnings of {self.n_anomalous:,} anomalous paths>"

    @cached_property
    def _tree(self) -> tuple[Trie, np.ndarray, np.ndarray]:
        """The heads as a trie, each head's node, and per node the longest head in which it ends."""
        lengths = np.concatenate([np.full(len(runs), runs.shape[1]) for runs in self.heads])
        trie, nodes = Trie.of(np.concatenate(self.heads, axis=None), offsets_of(lengths))
        is_head = np.isin(np.arange(len(trie)), [0, *nodes])
        return trie, nodes, np.append(0, nodes.argsort() + 1)[trie.longest_kept(is_head)]

    @cached_property
    def parents(self) -> np.ndarray:
        """A head shrinks toward the longest other head in which it ends, or else toward group 0.

        So all other transitions keep the pooled rows. As a group beside the heads, their many
        counts would differ so little from those rows that the level's strength became infinite.
        """
        trie, nodes, groups = self._tree
        return np.append(-1, groups[trie.parents[nodes]]).astype(np.int32)

    def assign(self, data: sm.Sequences) -> np.ndarray:
        trie, _, groups = self._tree
        return groups[trie.at_transitions(data, self.states)]

    def describe(self, group: int) -> str:
        if group == 0:
            return "no unusually common or rare path has begun"
        trie, nodes, _ = self._tree
        return trie.describe(nodes[group - 1], self.states)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The most significant paths of each length."""
        return plots.draw_paths(self.shown, self.n_anomalous, ax)

    def page_parts(self) -> Content:
        """The same as a table."""
        rows = [
            [path(one.path), f"{one.observed:,}", f"{one.expected:,.{int(one.expected < 10)}f}"]
            for one in self.shown
        ]
        words = (
            f"The clearest {len(rows)} of {self.n_anomalous:,} paths that occur more or less often "
            "than their shorter parts would lead one to expect:"
        )
        return [note(words), table(["Path", "Observed", "Expected"], rows, (1, 2))]


@dataclass(frozen=True)
class AnomaliesMiner:
    """Paths that occur more or less often than their shorter parts predict (HYPA).

    For each k from 2 to `max_k` that has anomalies, it proposes that what comes next is different
    once an anomalous path of up to k steps has begun.
    """

    name: ClassVar[str] = "anomalies"
    max_k: int = 3
    fdr: float = 0.05

    def __post_init__(self) -> None:
        check_settings("max_k", self.max_k, 2, self.fdr)

    def mine(
        self, data: sm.Sequences, *, rng: np.random.Generator, budget: sm.Budget
    ) -> list[sm.Hypothesis]:
        searched = sm.mining.sample(data, max(_SEARCHED_EVENTS * budget.effort, 1000), rng)
        longest = min(self.max_k, int(searched.lengths.max(initial=0)) - 1)
        if longest < 2:
            raise sm.NotApplicable("a path of two steps needs a sequence of at least three events")
        results = [find(searched, k, fdr=self.fdr) for k in range(2, longest + 1)]
        results = [result for result in results if len(result)]
        if not results:
            raise sm.NothingFound(f"no path of up to {longest} steps is anomalous")
        proposed = [_propose(data, results[: i + 1]) for i in range(len(results))]
        proposed.sort(key=lambda pair: -pair[0])
        return [hypothesis for _, hypothesis in proposed[: budget.max_hypotheses]]


def _propose(data: sm.Sequences, results: list[Anomalies]) -> tuple[float, sm.Hypothesis]:
    """The hypothesis for all these anomalies, after the evidence that it adds on `data`."""
    first, last = results[0], results[-1]
    n_anomalous = sum(r.n_over + r.n_under for r in results)
    strongest = [r.findings(_SHOWN // len(results) + 1) for r in results]
    shown = tuple(finding for findings in strongest for finding in findings)
    grouping = Beginnings(last.de_bruijn.states, tuple(map(_heads, results)), shown, n_anomalous)
    beliefs = sm.estimate(data, grouping)
    steps = f"{first.k}" if first is last else f"{first.k} to {last.k}"
    description = "it looks at paths that are unusually common or rare"
    name = f"anomalous paths of {steps} steps"
    return beliefs.evidence_gain, sm.Hypothesis(name, beliefs, grouping, description=description)


def _heads(result: Anomalies) -> np.ndarray:
    paths = result.anomalous
    one_each = np.unique(paths.head, return_index=True)[1]
    return result.de_bruijn.spell(paths.take(one_each))[:, :-1]
