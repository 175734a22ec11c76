"""The graph of an order, from its maximal paths."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from seqmine.data import Label
from seqmine.errors import InputError

Path = tuple[Label, ...]


class Dag(NamedTuple):
    """Labelled steps, and edges between their indices. Every edge leads to a higher index."""

    steps: tuple[Label, ...]
    edges: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, paths: Iterable[Path]) -> Dag:
        """The graph whose paths from a source to a sink are exactly these. None may lie in another.

        Paths share their common beginnings, as in a trie. Then two nodes become one if they have
        the same label and the same continuations, which adds no path. A shortcut would put one
        path inside another, so the graph is transitively reduced.

        >>> Dag.of(["abd", "acd"])
        Dag(steps=('a', 'b', 'c', 'd'), edges=((0, 1), (0, 2), (1, 3), (2, 3)))
        """
        labels: list[Label] = [None]
        branches: list[dict[Label, int]] = [{}]
        for path in paths:
            node = 0
            for step in path:
                node = branches[node].setdefault(step, len(labels))
                if node == len(labels):
                    labels.append(step)
                    branches.append({})

        merged: dict[tuple[Label, frozenset[int]], int] = {}
        number = [0] * len(labels)
        for node in range(len(labels) - 1, 0, -1):
            following = frozenset(number[child] for child in branches[node].values())
            number[node] = merged.setdefault((labels[node], following), len(merged))
        last = len(merged) - 1
        edges = ((last - a, last - b) for (_, following), a in merged.items() for b in following)
        return cls(tuple(label for label, _ in reversed(merged)), tuple(sorted(edges)))


def contains(path: Path, part: Path) -> bool:
    """Whether the steps of `part` occur in `path` in their order, with any gaps."""
    rest = map(items_of, path)
    return all(any(step <= wider for wider in rest) for step in map(items_of, part))


def items_of(step: Label) -> frozenset:
    return step if isinstance(step, frozenset) else frozenset([step])


def maximal_paths(paths: Iterable[Iterable[Any]]) -> tuple[Path, ...]:
    """Those of the paths that lie in no other, as tuples. A set among their steps is an itemset."""
    try:
        given = [tuple(frozenset(s) if isinstance(s, set | list) else s for s in p) for p in paths]
    except TypeError:
        raise InputError("Give the patterns as a list, with a list of labels for each.") from None
    if not given or not all(path and frozenset() not in path for path in given):
        raise InputError("Give at least one pattern. No pattern or itemset may be empty.")
    distinct = list(dict.fromkeys(given))
    return tuple(p for p in distinct if not any(q is not p and contains(q, p) for q in distinct))
