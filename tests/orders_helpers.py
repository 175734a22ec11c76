"""Closed partial orders straight from their definition, for tiny inputs."""

from itertools import combinations, product

import networkx as nx
from hypothesis import strategies as st


def as_set(step):
    return frozenset(step) if isinstance(step, set | frozenset) else frozenset([step])


def as_sets(path):
    return tuple(map(as_set, path))


def subsequences(sequence):
    """Every pattern that the sequence holds, the empty one too."""
    choices = [
        [frozenset(part) for n in range(len(event) + 1) for part in combinations(event, n)]
        for event in as_sets(sequence)
    ]
    return {tuple(step for step in chosen if step) for chosen in product(*choices)}


def maximal(patterns):
    inside = set().union(*(subsequences(pattern) - {pattern} for pattern in patterns))
    return frozenset(patterns - inside - {()})


def closed_sets(sequences, min_count):
    """For each closed set, as its maximal paths, the sequences that support it."""
    held = [subsequences(sequence) for sequence in sequences]
    found = {}
    for n in range(min_count, len(sequences) + 1):
        for some in combinations(held, n):
            common = set.intersection(*some)
            found[maximal(common)] = {i for i, own in enumerate(held) if common <= own}
    found.pop(frozenset(), None)
    return found


def paths_of(order):
    return frozenset(map(as_sets, order.paths))


def walks(graph):
    """The labels along each path from a source to a sink."""
    sources = [node for node, n in graph.in_degree if n == 0]
    sinks = [node for node, n in graph.out_degree if n == 0]
    return [
        tuple(graph.nodes[node]["label"] for node in walk)
        for source in sources
        for walk in nx.all_simple_paths(graph, source, sinks)
    ]


plain = st.lists(st.lists(st.sampled_from("abc"), max_size=7), min_size=1, max_size=6).filter(any)
_itemset = st.frozensets(st.sampled_from("abc"), min_size=1, max_size=3)
with_itemsets = st.lists(st.lists(_itemset, max_size=3), min_size=1, max_size=5).filter(any)
