"""Candidates for a hypothesis, and the candidates that lie one change away."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from seqmine.data import Label
from seqmine.patterns.orders.dag import Dag, Path, contains, items_of, maximal_paths


class Candidate(NamedTuple):
    patterns: tuple[int, ...]  # rising indices into a pool
    window: int | None


class Pool:
    """Closed patterns, the shortest and most frequent first, and which of them lie in which."""

    def __init__(self, paths: Sequence[Path], breadth: int, max_length: int) -> None:
        self.paths, self.breadth, self.max_length = list(paths), breadth, max_length
        self._index = {path: i for i, path in enumerate(paths)}
        self._rare: dict[Path, int] = {}  # further paths, which a climb has made up
        self._with_item: dict[Label, set[int]] = defaultdict(set)
        for i, path in enumerate(paths):
            for step in path:
                for item in items_of(step):
                    self._with_item[item].add(i)

    def paths_of(self, candidate: Candidate) -> tuple[Path, ...]:
        return tuple(self.paths[i] for i in candidate.patterns)

    def dag(self, candidate: Candidate) -> Dag:
        return Dag.of(self.paths_of(candidate))

    def length(self, candidate: Candidate) -> int:
        return sum(map(len, self.paths_of(candidate)))

    def longer(self, pattern: int) -> Iterator[int]:
        """The first `breadth` patterns that contain this one."""
        path = self.paths[pattern]
        sets = [self._with_item[item] for step in path for item in items_of(step)]
        others = sorted(set.intersection(*sets) - {pattern})
        return islice((i for i in others if contains(self.paths[i], path)), self.breadth)

    def shorter(self, pattern: int) -> list[int]:
        """The patterns that some of this one's steps form."""
        path = self.paths[pattern]
        return self._known(part for n in range(1, len(path)) for part in combinations(path, n))

    def loosened(self, pattern: int) -> Iterator[list[int]]:
        """Pairs of patterns with this one's steps, of which two neighbours are left unordered."""
        path = self.paths[pattern]
        for i in range(1, len(path)):
            swappable = (path[:i] + path[i + 1 :], path[: i - 1] + path[i:])
            for pair in (swappable, (path[:i], path[i:])):
                if len(found := self._known(pair)) == 2:
                    yield found

    def _known(self, paths: Iterable[Path]) -> list[int]:
        return [self._index[path] for path in paths if path in self._index]

    def joined(self, patterns: Iterable[int], window: int | None) -> Candidate:
        """The order with these paths."""
        paths = maximal_paths(self.paths[i] for i in patterns)
        return Candidate(tuple(sorted(self._known(paths))), window)

    def patterns_near(self, candidate: Candidate, promising: Sequence[int]) -> list[Candidate]:
        """A pattern with fewer steps or with more, be they frequent or `promising` ones."""
        (pattern,) = candidate.patterns
        path = self.paths[pattern]
        steps = dict.fromkeys(step for other in promising for step in self.paths[other])
        grown = ((*path[:i], step, *path[i:]) for step in steps for i in range(len(path) + 1))
        others = (*self.shorter(pattern), *self.longer(pattern), *self._known(grown))
        return [Candidate((other,), candidate.window) for other in others]

    def candidate(self, path: Path, window: int | None) -> Candidate:
        """Any path as a candidate. One that is new is no neighbour in `patterns_near`."""
        if (number := self._index.get(path, self._rare.get(path))) is None:
            number = self._rare[path] = len(self.paths)
            self.paths.append(path)
        return Candidate((number,), window)

    def variants(self, candidate: Candidate, steps: Sequence[Label]) -> list[Candidate]:
        """A pattern with a step dropped or one of these put in, however rare that makes it."""
        [path] = self.paths_of(candidate)
        changed = [path[:i] + path[i + 1 :] for i in range(len(path))]
        changed += [(*path[:i], step, *path[i:]) for step in steps for i in range(len(path) + 1)]
        fitting = (p for p in changed if 0 < sum(len(items_of(s)) for s in p) <= self.max_length)
        return [self.candidate(other, candidate.window) for other in fitting]

    def is_closed(self, candidate: Candidate) -> bool:
        """Whether it is among the closed patterns that the pool began with."""
        return all(path in self._index for path in self.paths_of(candidate))

    def orders_near(self, candidate: Candidate, promising: Sequence[int]) -> list[Candidate]:
        """Orders with a path added, dropped, swapped, shortened, loosened or grown."""
        own = candidate.patterns
        steps = dict.fromkeys(step for path in self.paths_of(candidate) for step in path)
        changes = [[*own, other] for other in promising]
        for pattern in own:
            rest, path = [other for other in own if other != pattern], self.paths[pattern]
            grown = self._known(p for step in steps for p in ((step, *path), (*path, step)))
            changes += [[*rest, other] for other in (*self.shorter(pattern), *grown, *promising)]
            changes += [[*rest, *pair] for pair in self.loosened(pattern)]
            changes += [rest] if rest else []
        for other in promising:
            ends = self.paths[other]
            changes.append(self._known(ends + path for path in self.paths_of(candidate)))
            changes.append(self._known(path + ends for path in self.paths_of(candidate)))
        orders = (self.joined(change, candidate.window) for change in changes if len(change) > 1)
        return [order for order in dict.fromkeys(orders) if len(order.patterns) > 1]
