"""Markov chains of any order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
lazy import networkx as nx
lazy from matplotlib.axes import Axes
lazy from scipy import sparse

from seqmine.data import AnyData, Label, placed, text
from seqmine.data.weighting import effective_weights, weighing_something, weighted_lengths
from seqmine.errors import InputError, listing, unknown, whole_number
from seqmine.evidence import Belief, register
from seqmine.evidence.beliefs.basic import Matrix
from seqmine.evidence.overlap import Fitted, sketch
from seqmine.markov import plots
from seqmine.markov.counts import Counts
from seqmine.markov.model import (
    ContextModel,
    Rows,
    Smoothing,
    as_labels,
    checked_ends,
    checked_order,
)
from seqmine.markov.ngrams import grams, merged
from seqmine.markov.steps import Steps, weighted
from seqmine.markov.trie import ARROW, START
from seqmine.runtime import Parts
lazy from seqmine.markov.dynamics import Moves

_MAX_OUTCOMES = 20_000_000  # about 1 GB as a table


@register("markov.belief")
@dataclass(frozen=True, eq=False, repr=False)
class ChainBelief(Matrix):
    """A fitted chain's rows, marked with the data that they came from."""

    sketch: Fitted

    @property
    def fitted_on(self) -> tuple[Fitted, ...]:
        return (self.sketch,)


@register("markov.chain")
@dataclass(frozen=True, eq=False, repr=False)
class Chain(ContextModel):
    """A Markov chain of a fixed order. Make it with `fit`."""

    sketch: Fitted

    def summary(self) -> str:
        return (
            f"A chain of order {self.order} over {len(self.alphabet):,} states, "
            f"with {np.count_nonzero(self._full):,} observed contexts.{self._weighting}"
        )

    @cached_property
    def _full(self) -> np.ndarray:
        """Per node, whether it is a context of the chain's order, or reaches back to the start."""
        return (self.trie.depths == self.order) | (self.trie.symbols == len(self.alphabet))

    @cached_property
    def _moves(self) -> Moves:
        return Moves.of(self.rows)

    def _commonest(self, n: int | None) -> np.ndarray:
        counts = self.rows.counts
        cells = np.flatnonzero(self._full[counts.node])
        return cells[np.argsort(-counts.count[cells], kind="stable")[:n]]

    def _transitions(self, cells: np.ndarray) -> pl.DataFrame:
        counts = self.rows.counts
        node, target = counts.node[cells], counts.target[cells]
        return pl.DataFrame(
            [
                self.contexts(node),
                self.targets.column("target", target),
                pl.Series("count", counts.count[cells]),
                pl.Series("probability", self.rows.at(node, target)),
            ]
        )

    def table(self) -> pl.DataFrame:
        """Each seen step, commonest first: `context`, `target`, `count` and `probability`."""
        return self._transitions(self._commonest(None))

    def top_transitions(self, n: int = 10) -> pl.DataFrame:
        """The first `n` rows of `table`."""
        return self._transitions(self._commonest(whole_number("n", n, 1)))

    def predict(self, history: Label | Iterable[Label] = (), steps: int = 1) -> pl.DataFrame:
        """What comes some steps after the latest states.

        Parameters
        ----------
        history : label or list of labels
            The latest states. Open it with `START` to say that it is the whole sequence so far.
        steps : int
            How far to look ahead.

        Returns
        -------
        polars.DataFrame
            `state` and `probability`, the likeliest first. `END` means ended by then.

        Examples
        --------
        >>> import seqmine as sm
        >>> chain = sm.markov.fit(sm.Sequences.from_lists(["abc", "abc", "abc", "a"]))
        >>> chain.predict("a", steps=2).rows()
        [('c', 0.75), ('⟨end⟩', 0.25)]
        """
        if whole_number("steps", steps, 1) == 1:
            return super().predict(history)
        ahead = self._moves.ahead(self._node(history)[0], steps, len(self.alphabet))
        return self._distribution(ahead)

    def stationary(self) -> pl.DataFrame:
        """Each state's long-run share of the events. An end restarts the chain.

        Returns
        -------
        polars.DataFrame
            `state` and `probability`, the likeliest first.

        Examples
        --------
        >>> import seqmine as sm
        >>> chain = sm.markov.fit(sm.Sequences.from_lists(["abc", "abc", "abc", "a"]))
        >>> chain.stationary()["probability"].round(2).to_list()
        [0.4, 0.3, 0.3]
        """
        closed = self._moves.closed_classes()
        if len(closed) > 1:
            examples = sorted(ARROW.join(self.trie.words(c[0], self.alphabet)) for c in closed[:5])
            raise InputError(
                f"The chain has {len(closed):,} parts that it never leaves, at "
                f"{listing(examples, 4)}, so its long run depends on the start. "
                "Fit it with reset=True or smoothing, or ask for absorption()."
            )
        shares = self._moves.stationary(closed[0], self.rows.counts.totals)[: len(self.alphabet)]
        return self._distribution(shares / shares.sum())

    def absorption(self, absorbing: Label | Iterable[Label] = ()) -> pl.DataFrame:
        """From each context, which of some states is reached first, and how soon.

        Parameters
        ----------
        absorbing : label or list of labels
            The dead ends are added: `END` or, in a chain without stops, the states that nothing
            followed. If none is named, the states that only ever repeat count too.

        Returns
        -------
        polars.DataFrame
            `context`, `state`, `probability` and `expected_steps`. That counts the steps until any
            of the states, and is infinite if the chain may never get there.

        Examples
        --------
        >>> import seqmine as sm
        >>> chain = sm.markov.fit(sm.Sequences.from_lists(["abc", "abc", "abc", "a"]))
        >>> chain.absorption("c").row(0)
        (['a'], 'c', 0.75, 1.75)
        """
        if isinstance(absorbing, set) and not any(isinstance(s, frozenset) for s in self.states):
            absorbing = sorted(absorbing, key=text)
        stops = self._absorbing(as_labels(absorbing))
        if len(stops) * len(self.trie) > _MAX_OUTCOMES:
            raise InputError(
                f"{len(stops):,} absorbing states for {len(self.trie):,} contexts are more than "
                f"{_MAX_OUTCOMES:,} probabilities. Name fewer states."
            )
        chances, steps = self._moves.absorption(stops)
        nodes = np.flatnonzero(self._full)
        passed = np.isin(self.trie.histories(nodes), stops[stops < len(self.alphabet)]).any(axis=1)
        nodes = nodes[~passed]
        nodes = nodes[np.argsort(-self.rows.counts.totals[nodes], kind="stable")]
        return pl.DataFrame(
            [
                self.contexts(np.repeat(nodes, len(stops))),
                self.targets.column("state", np.tile(stops, len(nodes))),
                pl.Series("probability", chances[nodes].ravel()),
                pl.Series("expected_steps", np.repeat(steps[nodes], len(stops))),
            ]
        )

    def _absorbing(self, labels: list[Label]) -> np.ndarray:
        codes = [self.targets.code(label) for label in labels]
        if self.has_stops:
            codes.append(len(self.alphabet))
        elif self.order:
            counts, trie = self.rows.counts, self.trie
            source, first_order = trie.symbols[counts.node], trie.depths[counts.node] == 1
            goes_on = first_order if labels else first_order & (source != counts.target)
            codes += np.setdiff1d(counts.target, source[goes_on]).tolist()
        if not codes:
            raise InputError("The chain leaves every state. Name the absorbing states yourself.")
        return np.array(list(dict.fromkeys(codes)))

    def _first_order(self, purpose: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sources, targets and probabilities of all possible transitions."""
        if self.order != 1:
            raise InputError(
                f"{purpose} needs a chain of order 1, and this has order {self.order}."
            )
        nodes = np.flatnonzero(self._full)
        index, target, p = self.rows.possible(nodes)
        return self.trie.symbols[nodes][index], target, p

    def matrix(self) -> sparse.csr_array:
        """A first-order chain's probabilities, in the order of `states` and then the reset state.

        A state that nothing followed has an empty row.
        """
        source, target, p = self._first_order("A matrix")
        return sparse.csr_array((p, (source, target)), (len(self.alphabet) + self.reset,) * 2)

    def belief(self) -> Belief:
        """A first-order chain as a belief about transitions, which leaves out starts and ends."""
        source, target, p = self._first_order("A belief")
        inner = np.maximum(source, target) < len(self.alphabet)
        cells = np.array([source[inner], target[inner]], np.int32)
        return ChainBelief(len(self.alphabet), p[inner], cells, self.states, self.sketch)

    def to_networkx(self) -> nx.DiGraph:
        """The observed transitions, with `probability` (also as `weight`), `count` and `state`.

        A node is a state, or above order 1 a tuple of the latest states. `START` and `END` are
        nodes of their own.
        """
        if self.order == 0:
            raise InputError("A chain of order 0 has no contexts to join. Fit order 1 or higher.")
        counts, cells, reset = self.rows.counts, self._commonest(None), len(self.alphabet)
        nodes, targets = counts.node[cells], counts.target[cells]
        full, labels = np.flatnonzero(self._full), (*self.states, START)
        paths = {
            node: tuple(labels[code] for code in history if code >= 0)
            for node, history in zip(full.tolist(), self.trie.histories(full).tolist(), strict=True)
        }

        def edge(node: int, target: int, count: int, p: float) -> tuple[Label, Label, Any]:
            path, state = paths[node], self.targets.labels[target]
            source = path[0] if self.order == 1 or (self.reset and path == (START,)) else path
            after = state if self.order == 1 or target == reset else (*path, state)[-self.order :]
            return source, after, {"weight": p, "probability": p, "count": count, "state": state}

        columns = nodes, targets, counts.count[cells], self.rows.at(nodes, targets)
        graph = nx.DiGraph()
        graph.add_edges_from(map(edge, *(column.tolist() for column in columns), strict=True))
        return graph

    def plot(self, kind: str = "heatmap", *, top: int = 25, ax: Axes | None = None) -> Axes:
        """A "heatmap" of the `top` commonest contexts, or a "graph" of up to `top` steps."""
        top = whole_number("top", top, 1)
        if kind == "graph":
            return plots.draw_transitions(self.top_transitions(top), self.order, ax)
        if kind != "heatmap":
            raise unknown("kind of plot", text(kind), ("heatmap", "graph"))
        return plots.draw_rows(self, np.flatnonzero(self._full), top, ax)


def fit(
    data: AnyData,
    order: int = 1,
    *,
    reset: bool | None = None,
    smoothing: Smoothing = 0,
    client: Any = None,
) -> Chain:
    """Fit a chain in which each state depends on the `order` states before it.

    Parameters
    ----------
    data : Sequences or a scan
    order : int
        How many of the latest states make a context.
    reset : bool, optional
        By default the chain learns how sequences start, and how they end if their ends are events
        (`data.has_stops`). With True it always learns both, and with False neither.
    smoothing : float or "backoff"
        A count to add to every cell. "backoff" shrinks each context toward its shorter one, and
        predicts new data best. The default is the maximum-likelihood chain.
    client : dask.distributed.Client, optional
        Its workers then count the data.

    Returns
    -------
    Chain

    Examples
    --------
    >>> from seqmine import Sequences
    >>> chain = fit(Sequences.from_lists(["abc", "abd", "abc", "abc"]), order=2)
    >>> chain.predict(["a", "b"]).rows()
    [('c', 0.75), ('d', 0.25)]
    """
    order, data = checked_order("order", order), weighing_something(placed(data, client))
    starts, stops = checked_ends(data, order, reset, smoothing)
    skip = None if stops else 0
    steps = weighted(data.parts.map(Steps.of, skip), data, skip, effective_weights(data))
    if len(steps) > 1:
        steps = Parts.of([steps.map(grams, order).total(partial(merged, order))])
    counts = steps.map(Counts.grow, order, starts).only()
    rows = Rows.smoothed(counts, len(data.alphabet) + stops, smoothing)
    lengths, weight = weighted_lengths(data), data.weight or ""
    return Chain(data.alphabet, order, starts, rows, lengths, sketch(data), weight=weight)
