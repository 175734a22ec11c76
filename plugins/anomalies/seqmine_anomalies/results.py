"""Find the anomalous paths, and show them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
import polars as pl
lazy import networkx as nx
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Label, unweighted
from seqmine.errors import InputError, counted, unknown, whole_number
from seqmine.runtime import Tabular, progress
from seqmine_anomalies import plots
from seqmine_anomalies.debruijn import DeBruijn, Paths
from seqmine_anomalies.ensemble import q_values, score
from seqmine_anomalies.limits import MAX_K, MAX_PATHS
from seqmine_anomalies.wording import ARROW, Finding

Which = Literal["anomalous", "observed", "possible"]


def find(data: AnyData, k: int = 2, *, fdr: float = 0.05) -> Anomalies:
    """The paths of `k` steps that occur more or less often than those of k − 1 steps predict.

    Parameters
    ----------
    data : Sequences or a scan
        A scan is loaded into memory.
    k : int
        The steps in a path, which has one event more.
    fdr : float
        The false discovery rate. Every possible path is tested, seen or not.

    Returns
    -------
    Anomalies

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists([list("axc")] * 30 + [list("bxd")] * 30)
    >>> find(data).table().select(pl.col("path").list.join(""), "observed", "expected").rows()
    [('axd', 0, 15.0), ('bxc', 0, 15.0), ('axc', 30, 15.0), ('bxd', 30, 15.0)]
    """
    data = unweighted(data, "Finding anomalous paths")
    check_settings("k", k, 1, fdr)
    if (longest := int(data.lengths.max(initial=0))) <= k:
        raise InputError(
            f"A path of {counted(k, 'step')} has {k + 1} events, but the longest sequence has "
            f"{longest}. Choose a smaller k, or give longer sequences."
        )
    with progress("Scoring paths"):
        graph = DeBruijn.of(data, int(k))
        # P(X = 0) ≥ 1 − E[X], so an unseen path that is expected under half a time has p = 1.
        likely = graph.n_likely_tails()
        paths = graph.seen.followed_by(graph.unseen(np.zeros_like(likely), likely))
        log_p = score(paths.observed, graph.expected(paths), graph.n_occurrences).log_p
        order = np.argsort(log_p, kind="stable")
        q = q_values(np.exp(log_p[order]), int(graph.n_tails.sum()))
    return Anomalies(graph, paths.take(order), q, float(fdr))


def check_settings(name: str, k: int, least: int, fdr: float) -> None:
    if whole_number(name, k, least) > MAX_K:
        raise InputError(f"{name} can be at most {MAX_K}, not {k}.")
    if not isinstance(fdr, Real) or not 0 < fdr < 1:
        raise InputError(f"fdr must lie between 0 and 1, such as 0.05, not {fdr!r}.")


@dataclass(frozen=True, eq=False, repr=False)
class Anomalies(Tabular):
    """The test of every possible path. Its length is the number of anomalous ones."""

    de_bruijn: DeBruijn
    ranked: Paths  # by rising p-value; all others are unseen and have p = 1
    q_values: np.ndarray
    fdr: float

    def __len__(self) -> int:
        return int(np.count_nonzero(self.q_values <= self.fdr))

    @property
    def k(self) -> int:
        return self.de_bruijn.k

    @property
    def n_possible(self) -> int:
        return int(self.de_bruijn.n_tails.sum())

    @property
    def n_observed(self) -> int:
        return len(self.de_bruijn.seen.head)

    @property
    def anomalous(self) -> Paths:
        return self.ranked.take(slice(len(self)))

    @property
    def n_over(self) -> int:
        paths = self.anomalous
        return int(np.count_nonzero(paths.observed > self.de_bruijn.expected(paths)))

    @property
    def n_under(self) -> int:
        return len(self) - self.n_over

    def summary(self) -> str:
        found = f"{self.n_over:,} over- and {self.n_under:,} under-represented"
        return (
            f"Of {counted(self.n_possible, 'possible path')} of {counted(self.k, 'step')} "
            f"({self.n_observed:,} seen): {found if len(self) else 'none is anomalous'} against "
            f"order {self.k - 1}, at a false discovery rate of {100 * self.fdr:g}%."
        )

    def table(self, paths: Which = "anomalous", *, max_paths: int = MAX_PATHS) -> pl.DataFrame:
        """The anomalous, the observed or all possible paths, with the smallest p-value first.

        It refuses to list more than `max_paths` possible paths.
        """
        whole_number("max_paths", max_paths, 1)
        if paths == "anomalous":
            return self._table(self.anomalous, self.q_values[: len(self)])
        if paths == "observed":
            seen = self.ranked.observed > 0
            return self._table(self.ranked.take(seen), self.q_values[seen])
        if paths != "possible":
            raise unknown("choice of paths", paths, ("anomalous", "observed", "possible"))
        if self.n_possible > max_paths:
            raise InputError(
                f"There are {self.n_possible:,} possible paths, and a table lists at most "
                f"{max_paths:,}. List the anomalous or the observed ones, or raise max_paths "
                "(--max-paths) if you have the memory."
            )
        rest = self.de_bruijn.unseen(self.de_bruijn.n_likely_tails(), self.de_bruijn.n_tails)
        q = np.append(self.q_values, np.ones(len(rest.head)))
        return self._table(self.ranked.followed_by(rest), q)

    def row(self, path: Iterable[Label]) -> dict[str, Any]:
        """The table's row for one possible path, given as its k + 1 states."""
        labels = list(path) if isinstance(path, Iterable) and not isinstance(path, str) else []
        if len(labels) != self.k + 1:
            raise InputError(f"Give the path as a list of {self.k + 1} states, not {path!r}.")
        states = self.de_bruijn.states
        codes = np.array([states.code(label) for label in labels])
        if (found := self.de_bruijn.locate(codes)) is None:
            raise InputError(
                f"{ARROW.join(states.texts[code] for code in codes)} is not a possible path: "
                "no path in the data begins as it does, or none ends as it does."
            )
        same = (self.ranked.head == found.head) & (self.ranked.tail == found.tail)
        q = self.q_values[same].min(initial=1, keepdims=True)
        return self._table(found, q).row(0, named=True)

    def findings(self, top: int) -> list[Finding]:
        """The most significant anomalies."""
        first = self.anomalous.take(slice(top))
        table = self._table(first, self.q_values[: len(first.head)])
        rows = table.select("path", "observed", "expected").iter_rows()
        return [Finding(tuple(path), observed, expected) for path, observed, expected in rows]

    def graph(self, paths: Which = "anomalous", *, max_paths: int = MAX_PATHS) -> nx.DiGraph:
        """These paths as a De Bruijn graph. A node is a tuple of k labels; an edge has its row."""
        rows = self.table(paths, max_paths=max_paths).iter_rows(named=True)
        return nx.DiGraph((tuple(row["path"][:-1]), tuple(row["path"][1:]), row) for row in rows)

    def plot(
        self, kind: Literal["graph", "counts"] = "graph", *, top: int = 12, ax: Axes | None = None
    ) -> Axes:
        """The `top` anomalies in the De Bruijn graph, or observed against expected counts."""
        if kind == "graph":
            if whole_number("top", top, 1) > plots.MOST_EDGES:
                raise InputError(f"The graph shows at most {plots.MOST_EDGES} paths, not {top:,}.")
            return plots.draw_paths(self.findings(top), len(self), ax)
        if kind != "counts":
            raise unknown("kind of plot", kind, ("graph", "counts"))
        expected = self.de_bruijn.expected(self.ranked)
        return plots.draw_counts(self.ranked.observed, expected, len(self), ax)

    def _table(self, paths: Paths, q: np.ndarray) -> pl.DataFrame:
        graph = self.de_bruijn
        expected = graph.expected(paths)
        scores = score(paths.observed, expected, graph.n_occurrences)
        labels = graph.states.column("path", graph.spell(paths).ravel())
        direction = pl.when(pl.col("ratio") > 1).then(pl.lit("over")).otherwise(pl.lit("under"))
        return pl.DataFrame(
            {
                "path": labels.reshape((len(q), self.k + 1)).arr.to_list(),
                "observed": paths.observed,
                "expected": expected,
                "ratio": paths.observed / expected,
                "score": np.exp(np.minimum(scores.log_lower, 0)),
                "p_value": np.exp(scores.log_p),
                "log10_p": scores.log_p / np.log(10),
                "q_value": q,
            }
        ).with_columns(anomaly=pl.when(pl.col("q_value") <= self.fdr).then(direction))
