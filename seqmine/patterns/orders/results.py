"""A closed partial order, and the lattice of all of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, overload

import numpy as np
import polars as pl
lazy import networkx as nx
lazy from matplotlib.axes import Axes

from seqmine.data import Data, in_memory
from seqmine.errors import InputError, whole_number
from seqmine.patterns.notation import arrows
from seqmine.patterns.orders.dag import Dag, Path
from seqmine.patterns.orders.drawing import draw_layers, draw_order
from seqmine.patterns.orders.export import save_lattice, save_orders
from seqmine.patterns.orders.progress import Tracker
from seqmine.patterns.spells import spells_note
from seqmine.plotting.style import captions
from seqmine.runtime import Tabular
from seqmine.runtime.files import PathLike

if TYPE_CHECKING:
    from seqmine.patterns.orders.lattice import Lattice
    from seqmine.patterns.results import Patterns

_PATHS_IN_A_BOX = 5


@dataclass(frozen=True, repr=False)
class PartialOrder:
    """Steps of which some come in a fixed order. A sequence supports it if it holds every path."""

    paths: tuple[Path, ...]
    support: int
    data: Data = field(compare=False)

    def __str__(self) -> str:
        words = [arrows(path) for path in self.paths]
        if len(words) == 1:
            return words[0]
        return " ∥ ".join(
            f"({w})" if len(p) > 1 else w for w, p in zip(words, self.paths, strict=True)
        )

    def __repr__(self) -> str:
        return f"<PartialOrder {self}: support {self.support:,}>"

    @cached_property
    def dag(self) -> Dag:
        return Dag.of(self.paths)

    @property
    def graph(self) -> nx.DiGraph:
        """A transitively reduced DAG whose maximal paths are `paths`. Nodes have a `label`."""
        graph = nx.DiGraph(support=self.support)
        graph.add_nodes_from((node, {"label": step}) for node, step in enumerate(self.dag.steps))
        graph.add_edges_from(self.dag.edges)
        return graph

    @property
    def sequence_indices(self) -> np.ndarray:
        """The rising indices of the sequences that support it."""
        return Tracker(in_memory(self.data, "Listing an order's sequences")).supporting(self.paths)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The steps in layers, from left to right."""
        return draw_order(self.dag, f"in {self.support:,} of {len(self.data):,} sequences", ax)


@dataclass(frozen=True, eq=False, repr=False)
class PartialOrders(Tabular):
    """All closed partial orders with at least `min_count` sequences, the most frequent first.

    `patterns` are the closed patterns, of which their paths are made.
    """

    patterns: Patterns
    _found: Lattice

    @property
    def min_count(self) -> int:
        return self.patterns.min_count

    @property
    def supports(self) -> np.ndarray:
        return self._found.supports

    @property
    def edges(self) -> np.ndarray:
        """Rows with the index of an order, and of one that adds to it with no third in between."""
        return self._found.edges

    def path_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """`(indices, offsets)`: order `i` is `patterns[indices[offsets[i]:offsets[i + 1]]]`."""
        return self._found.paths

    def __len__(self) -> int:
        return len(self.supports)

    def __iter__(self) -> Iterator[PartialOrder]:
        return map(self._order, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> PartialOrder: ...
    @overload
    def __getitem__(self, index: slice) -> list[PartialOrder]: ...
    def __getitem__(self, index: int | slice) -> PartialOrder | list[PartialOrder]:
        chosen = range(len(self))[index]
        return list(map(self._order, chosen)) if isinstance(chosen, range) else self._order(chosen)

    @cached_property
    def _paths(self) -> list[Path]:
        return [pattern.items for pattern in self.patterns]

    def _order(self, index: int) -> PartialOrder:
        indices, offsets = self.path_arrays()
        own = indices[offsets[index] : offsets[index + 1]].tolist()
        paths = tuple(map(self._paths.__getitem__, own))
        return PartialOrder(paths, int(self.supports[index]), self.patterns.data)

    def summary(self) -> str:
        held = f"in at least {self.min_count:,} of {len(self.patterns.data):,} sequences"
        if len(self) <= 1:
            words = f"{'One' if self else 'No'} closed partial order is {held}."
        else:
            several = np.count_nonzero(np.diff(self.path_arrays()[1]) > 1)
            words = (
                f"{len(self):,} closed partial orders are {held}, {several:,} with several paths."
            )
        return " ".join([words, *spells_note(self.patterns.data)])

    def table(self) -> pl.DataFrame:
        """A row per order: `order`, `support`, `fraction`, `n_paths` and `paths`."""
        indices, offsets = self.path_arrays()
        n_paths = np.diff(offsets)
        paths = pl.DataFrame(
            {"path": list(map(arrows, self._paths)), "long": [len(p) > 1 for p in self._paths]},
            {"path": pl.String, "long": pl.Boolean},
        ).with_columns(part=pl.when("long").then(pl.format("({})", "path")).otherwise("path"))
        owner = pl.Series("owner", np.repeat(np.arange(len(self)), n_paths)).set_sorted()
        by_order = paths[indices].with_columns(owner).group_by("owner", maintain_order=True)
        own = by_order.agg("path", "part")
        return own.select(
            order=pl.when(pl.col("path").list.len() > 1)
            .then(pl.col("part").list.join(" ∥ "))
            .otherwise(pl.col("path").list.first()),
            support=pl.Series(self.supports),
            fraction=pl.Series(self.supports / len(self.patterns.data)),
            n_paths=pl.Series(n_paths),
            paths="path",
        )

    @property
    def lattice(self) -> nx.DiGraph:
        """A node per index, with its `order`, `label` and `support`, and the `edges`."""
        graph = nx.DiGraph()
        for node, order in enumerate(self):
            graph.add_node(node, order=order, label=str(order), support=order.support)
        graph.add_edges_from(self.edges.tolist())
        return graph

    def plot(self, top: int = 20, *, ax: Axes | None = None) -> Axes:
        """The lattice of the `top` most frequent orders, each above those that add to it."""
        if not self:
            raise InputError("There are no orders to draw. Lower the support.")
        n = min(whole_number("top", top, 1), len(self))
        edges = [(a, b) for a, b in self.edges[self.edges[:, 1] < n].tolist()]
        ax = draw_layers(list(map(_box, self[:n])), edges, downwards=True, ax=ax)
        which = f"The {n:,} most frequent of " if n < len(self) else ""
        ax.set_title(f"{which}{len(self):,} closed partial orders", fontsize=10)
        return ax

    def save(self, path: PathLike) -> None:
        """Write the orders in the format of the file's ending: a table, `.spmf` or `.dot`."""
        save_orders(self, path)

    def save_lattice(self, path: PathLike) -> None:
        """Write the lattice as `.dot`, or its `edges` as a table."""
        save_lattice(self, path)


def _box(order: PartialOrder) -> str:
    lines = captions(map(arrows, order.paths[:_PATHS_IN_A_BOX]), 36, lines=3)
    if (more := len(order.paths) - len(lines)) > 0:
        lines.append(f"and {more:,} more")
    return "\n".join([*lines, f"support {order.support:,}"])
