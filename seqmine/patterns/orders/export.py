"""Write partial orders and their lattice for other programs."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from seqmine.data import text
from seqmine.patterns import export
from seqmine.patterns.notation import arrows
from seqmine.patterns.orders.dag import items_of
from seqmine.runtime.files import PathLike

if TYPE_CHECKING:
    from seqmine.patterns.orders.results import PartialOrders


def save_orders(orders: PartialOrders, path: PathLike) -> None:
    texts = {".spmf": partial(_as_spmf, orders), ".dot": partial(_as_dot, orders)}
    export.save_as(path, orders.table, texts, partial(_graph_columns, orders))


def save_lattice(orders: PartialOrders, path: PathLike) -> None:
    def as_dot() -> str:
        labels = ("\n".join([*map(arrows, o.paths), f"support {o.support:,}"]) for o in orders)
        return export.dot_graph("lattice", labels, ((a, b, "") for a, b in orders.edges.tolist()))

    edges = partial(pl.DataFrame, orders.edges, ["above", "below"], orient="row")
    export.save_as(path, edges, {".dot": as_dot})


def _graph_columns(orders: PartialOrders) -> list[pl.Series]:
    """Each order's `nodes`, as lists of labels, and its `edges`, as pairs of their indices."""
    dags = [order.dag for order in orders]
    nodes = [[sorted(map(text, items_of(step))) for step in dag.steps] for dag in dags]
    edges = [list(map(list, dag.edges)) for dag in dags]
    return [
        pl.Series("nodes", nodes, pl.List(pl.List(pl.String))),
        pl.Series("edges", edges, pl.List(pl.List(pl.Int64))),
    ]


def _as_spmf(orders: PartialOrders) -> str:
    """A line per path, as SPMF writes a pattern, followed by its order's index and support."""
    patterns, (paths, offsets) = orders.patterns, orders.path_arrays()
    states, owners = patterns.data.states, np.repeat(np.arange(len(orders)), np.diff(offsets))
    lines = pl.format(
        "{} #SUP: {} #ORDER: {} #ORDER_SUP: {}\n",
        export.spmf_lines(patterns.arrays(), export.spmf_numbers(states)).gather(paths),
        *map(pl.Series, (patterns.supports[paths], owners, orders.supports[owners])),
    )
    return export.spmf_header(states) + pl.select(lines.str.join("")).item()


def _as_dot(orders: PartialOrders) -> str:
    """One graph, with a framed part for each order."""
    lines = ["digraph orders {", "  rankdir=LR;", "  node [shape=box, style=rounded];"]
    for i, order in enumerate(orders):
        lines += [
            f"  subgraph cluster_{i} {{",
            f'    label="order {i}: support {order.support:,}";',
        ]
        for node, step in enumerate(order.dag.steps):
            lines.append(f"    n{i}_{node} [label={export.dot_string(text(step))}];")
        lines += [*(f"    n{i}_{a} -> n{i}_{b};" for a, b in order.dag.edges), "  }"]
    return "\n".join([*lines, "}\n"])
