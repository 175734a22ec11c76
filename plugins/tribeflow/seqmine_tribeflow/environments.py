"""The environments of a fit, for reading: their items, their pace, and the ways between them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import entr
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import Alphabet
from seqmine.errors import counted, whole_number
from seqmine.mining import span
from seqmine.runtime import Tabular
from seqmine_tribeflow import plots

_LEAST_MARK = 0.05  # of the commonest item's visits; a rarer item doesn't describe an environment


@sm.register("tribeflow.environments")
@dataclass(frozen=True, eq=False, repr=False)
class Environments(Tabular):
    """Mean counts over the last sweeps, with a column per environment and the largest first.

    `item_counts` has each item's moves, as their source or target. `wait_counts` has the moves in
    each class of waits, and `wait_edges` the longest wait of each class but the last. `switches`
    counts the environments of two moves in a row. Without times, `median_waits` are NaN.
    """

    states: Alphabet
    item_counts: np.ndarray
    wait_counts: np.ndarray
    wait_edges: np.ndarray
    median_waits: np.ndarray
    switches: np.ndarray
    is_dated: bool

    def __post_init__(self) -> None:
        # Kernels index by these shapes, and a file may have been edited.
        n = self.median_waits.size
        arrays = self.item_counts, self.wait_counts, self.wait_edges, self.switches
        classes = self.wait_edges.size + 1
        shapes = [(len(self.states), n), (classes, n), (classes - 1,), (n, n)]
        if not n or [array.shape for array in arrays] != shapes:
            raise sm.InputError("The environments' items, waits and counts don't agree.")

    def __len__(self) -> int:
        return len(self.median_waits)

    @property
    def shares(self) -> np.ndarray:
        """Each environment's share of the moves."""
        return self.wait_counts.sum(axis=0) / self.wait_counts.sum()

    @property
    def item_shares(self) -> np.ndarray:
        """Items × environments, in the order of `states`: the share of the visits there."""
        return self.item_counts / np.maximum(self.item_counts.sum(axis=0, dtype=float), 1e-9)

    def items(self, top: int | None = 10) -> pl.DataFrame:
        """Each environment's commonest items, or with `top=None` all that it has.

        The columns are `environment`, `item`, its `share` of the visits there, and `lift`, which is
        how many times its share of all visits that is.
        """
        most = None if top is None else whole_number("top", top, 1)
        shares, visits = self.item_shares, self.item_counts.sum(axis=1, dtype=float)
        best = np.argsort(-shares.T, axis=1, kind="stable")[:, :most]
        environment, item = np.repeat(np.arange(len(self)), best.shape[1]), best.ravel()
        is_there = shares[item, environment] > 0
        environment, item = environment[is_there], item[is_there]
        share = shares[item, environment]
        return pl.DataFrame(
            {
                "environment": environment,
                "item": self.states.column("item", item),
                "share": share,
                "lift": share * visits.sum() / visits[item],
            }
        )

    def marks(self, environment: int, top: int = 2) -> list[str]:
        """The items that set an environment apart, by their terms in its divergence from all."""
        own, visits = self.item_counts[:, environment], self.item_counts.sum(axis=1)
        there = np.flatnonzero(own > _LEAST_MARK * own.max())
        terms = own[there] * np.log(own[there] / (visits[there] * self.shares[environment]))
        # Rounded, so that the commonest come first where nothing sets the environment apart.
        terms = terms.round(1)
        order = np.lexsort((-own[there], -terms))[:top]
        # An item that is rarer here than elsewhere is no mark, unless there is no other.
        order = order[: max(np.count_nonzero(terms >= 0), 1)]
        return [self.states.texts[item] for item in there[order]]

    def name(self, environment: int) -> str:
        """Its number and what marks it, such as "3: Miles Davis, John Coltrane"."""
        return f"{environment}: {', '.join(self.marks(environment))}"

    def in_words(self, wait: float) -> str:
        return span(wait, self.is_dated)

    def table(self) -> pl.DataFrame:
        """A row per environment, with up to five `items` that set it apart.

        `share` is of the moves, and `breadth` the number of equally common items that would be as
        varied. `median_wait` is in seconds, or in the unit of plain times, and `pace` words it.
        """
        medians = pl.Series(self.median_waits, nan_to_null=True)
        paces = [None if wait is None else self.in_words(wait) for wait in medians]
        return pl.DataFrame(
            {
                "environment": np.arange(len(self)),
                "share": self.shares,
                "breadth": np.exp(entr(self.item_shares).sum(axis=0)).round().astype(np.int64),
                "median_wait": medians,
                "pace": pl.Series(paces, dtype=pl.String),
                "items": [", ".join(self.marks(k, 5)) for k in range(len(self))],
            }
        )

    def flows(self) -> pl.DataFrame:
        """Where users go when they leave an environment, the commonest way first.

        The columns are `source`, `target`, `moves`, and their `share` of those after the source.
        """
        source, target = np.nonzero(self.switches * (1 - np.eye(len(self))))
        moves = self.switches[source, target]
        shares = moves / self.switches.sum(axis=1)[source]
        table = pl.DataFrame({"source": source, "target": target, "moves": moves, "share": shares})
        return table.sort("moves", descending=True, maintain_order=True)

    def summary(self) -> str:
        items = counted(np.count_nonzero(self.item_counts.any(axis=1)), "item")
        moves = counted(round(self.wait_counts.sum()), "move")
        return f"{counted(len(self), 'environment')}, from {moves} between {items}."

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The largest environments by the items that mark them, as a heat map."""
        return plots.items(self, ax)

    def plot_waits(self, *, ax: Axes | None = None) -> Axes:
        """How long the moves of the largest environments take, as a heat map."""
        if not len(self.wait_edges):
            raise sm.InputError("These environments have no waits. Fit them on events with times.")
        return plots.waits(self, ax)
