"""The graph of an order, and its formula, from its maximal paths."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from seqmine.data import Label, text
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


def formula(paths: Sequence[Path]) -> str:
    """A few short paths as one expression, with what they share written once.

    >>> formula(["abd", "acd", "e"])
    '(a → (b ∥ c) → d) ∥ e'
    """
    return _in_series(parts) if len(parts := _series(paths)) > 1 else _side_by_side(paths)


def _in_series(parts: list[Sequence[Path]]) -> str:
    return " → ".join(f"({formula(part)})" if len(part) > 1 else formula(part) for part in parts)


def _side_by_side(paths: Sequence[Path]) -> str:
    if len(paths) == 1:
        return text(paths[0][0])
    groups = min((_by_step(paths, 0), _by_step(paths, -1)), key=lambda g: (len(g) == 1, len(g)))
    return " ∥ ".join(f"({formula(g)})" if len(g[0]) > 1 else formula(g) for g in groups)


def _by_step(paths: Sequence[Path], place: int) -> list[list[Path]]:
    groups: dict[Label, list[Path]] = {}
    for path in paths:
        groups.setdefault(path[place], []).append(path)
    return list(groups.values())


def _series(paths: Sequence[Path]) -> list[Sequence[Path]]:
    """Sets of paths such that taking one from each in turn gives exactly `paths`."""
    for cut in _cuts(min(map(len, paths))):
        heads = list(dict.fromkeys(path[:cut] for path in paths))
        tails = list(dict.fromkeys(path[cut:] for path in paths))
        if len(heads) * len(tails) == len(paths):
            return [*_series(heads), *_series(tails)]
    return [paths]


def _cuts(length: int) -> Iterator[int]:
    for cut in range(1, length):
        yield from (cut, -cut)
