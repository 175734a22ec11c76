"""The graph method: join travellers by the places that they share, and run Louvain."""

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
import polars as pl
from scipy import sparse

import seqmine as sm
from seqmine.data import AnyData, offsets_of
from seqmine.errors import counted, whole_number
from seqmine.evidence import positive
from seqmine.runtime import Tabular, chunks, progress
from seqmine_communities.visits import Visits

MAX_EDGES = 1_000_000
_BLOCK = 2**22  # products per block of travellers


@dataclass(frozen=True, eq=False, repr=False)
class Partition(Tabular):
    """One community per traveller in `labels`, numbered from the largest."""

    travellers: pl.DataFrame
    labels: np.ndarray
    n_edges: int
    modularity: float

    def memberships(self) -> pl.DataFrame:
        """A row per traveller: traveller, visits, community."""
        return self.travellers.with_columns(community=self.labels)

    def table(self) -> pl.DataFrame:
        """A row per community: community, travellers, visits."""
        communities = self.memberships().group_by("community")
        return communities.agg(travellers=pl.len(), visits=pl.sum("visits")).sort("community")

    def summary(self) -> str:
        return (
            f"Louvain divides {counted(len(self.labels), 'traveller')}, joined by "
            f"{counted(self.n_edges, 'edge')}, "
            f"into {self.labels.max() + 1:,} with a modularity of {self.modularity:.3f}."
        )


def overlap_graph(data: AnyData, *, days: str = "all", max_edges: int = MAX_EDGES) -> nx.Graph:
    """Join travellers by the places that both visit.

    Parameters
    ----------
    data, days
        As for `fit`.
    max_edges : int
        More are an error, since the graph grows with the square of the travellers.

    Returns
    -------
    networkx.Graph
        A node per traveller's id. An edge's `weight` is the number of places in common.

    Examples
    --------
    >>> import seqmine as sm
    >>> graph = overlap_graph(sm.Sequences.from_lists(["abc", "bcd", "xy"]))
    >>> [weight for _, _, weight in graph.edges(data="weight")]
    [2]
    """
    visits = Visits.checked(data, days)
    return _graph(visits, visits.table()["traveller"].to_list(), max_edges)


def louvain(
    data: AnyData,
    *,
    days: str = "all",
    resolution: float = 1.0,
    max_edges: int = MAX_EDGES,
    seed: int = 0,
) -> Partition:
    """NetworkX's Louvain communities of the `overlap_graph`.

    Parameters
    ----------
    data, days, max_edges
        As for `overlap_graph`.
    resolution : float
        A higher one gives more communities.
    seed : int
        Fixes the order in which nodes are tried.

    Returns
    -------
    Partition

    Examples
    --------
    >>> import seqmine as sm
    >>> louvain(sm.Sequences.from_lists(["abc", "bcd", "xy", "yz"])).labels.tolist()
    [0, 0, 1, 1]
    """
    visits, resolution = Visits.checked(data, days), positive("resolution", resolution)
    seed, labels = whole_number("seed", seed), np.arange(visits.n_travellers)
    graph = _graph(visits, labels.tolist(), max_edges)
    if not (n_edges := graph.number_of_edges()):
        return Partition(visits.table(), labels, 0, 0.0)
    with progress("Running Louvain"):
        found = nx.community.louvain_communities(graph, resolution=resolution, seed=seed)
        modularity = nx.community.modularity(graph, found, resolution=resolution)
    for number, members in enumerate(sorted(found, key=lambda some: (-len(some), min(some)))):
        labels[list(members)] = number
    return Partition(visits.table(), labels, n_edges, modularity)


def _graph(visits: Visits, nodes: Sequence[object], max_edges: int) -> nx.Graph:
    blocks = _overlaps(visits, whole_number("max_edges", max_edges, 1))
    graph = nx.Graph()
    graph.add_nodes_from(nodes)
    for block in blocks:
        graph.add_weighted_edges_from((nodes[a], nodes[b], n) for a, b, n in block.tolist())
    return graph


def _overlaps(visits: Visits, max_edges: int) -> list[np.ndarray]:
    """Rows of two travellers and their overlap, in blocks, so that a refusal comes early."""
    entries = np.ones(len(visits.events), bool), (visits.owners, visits.places)
    been = sparse.csr_array(entries).astype(np.int32)
    visitors, blocks, n_edges = been.T.tocsr(), [], 0
    for first, stop in chunks(offsets_of(been @ been.sum(axis=0)), _BLOCK):
        shared = sparse.triu(been[first:stop] @ visitors, first + 1)
        if (n_edges := n_edges + shared.nnz) > max_edges:
            raise sm.InputError(
                f"The graph of these {visits.n_travellers:,} travellers has more than "
                f"{max_edges:,} edges, the limit for Louvain. Use a topic model, which needs no "
                "graph, or fewer travellers."
            )
        blocks.append(np.column_stack([shared.row + first, shared.col, shared.data]))
    return blocks
