"""Walk a first-order chain, and let planted effects divert some of its steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import insertion_points, offsets_of


class Planted(NamedTuple):
    """Generated sequences, and what was planted in them."""

    data: Sequences
    truth: Mapping[str, Any]


class Effect(Protocol):
    def divert(
        self, walkers: np.ndarray, source: np.ndarray, target: np.ndarray, rng: np.random.Generator
    ) -> None:
        """See that these walkers are at `source`, and change some of their `target`s in place."""


class Rows:
    """Rows of probabilities to draw from."""

    def __init__(self, probabilities: np.ndarray) -> None:
        n_rows, self._width = probabilities.shape
        # With each row's bounds shifted by its number, one search serves all rows.
        bounds = probabilities.cumsum(axis=1, dtype=float)
        np.minimum(bounds, 1, out=bounds)
        bounds += np.arange(n_rows)[:, None]
        self._bounds = bounds.ravel()

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A column for each of these rows, by that row's probabilities."""
        found = insertion_points(self._bounds, rows + rng.random(len(rows)), "right")
        return np.minimum(found - rows * self._width, self._width - 1)


def walk(
    start: np.ndarray,
    chain: np.ndarray,
    lengths: np.ndarray,
    effects: Sequence[Effect],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The codes and offsets of walks with these lengths, all of which are at least 1."""
    offsets = offsets_of(lengths)
    codes = np.empty(offsets[-1], np.int64)
    walkers, rows = np.arange(len(lengths)), Rows(chain)
    codes[offsets[:-1]] = Rows(start[None]).draw(np.zeros_like(walkers), rng)
    for step in range(1, lengths.max()):
        walkers = walkers[lengths[walkers] > step]
        places = offsets[walkers] + step
        source = codes[places - 1]
        target = rows.draw(source, rng)
        for effect in effects:
            effect.divert(walkers, source, target, rng)
        codes[places] = target
    return codes, offsets


@dataclass
class Rule:
    """At `source`, a walker for whom the rule holds goes to `target` with probability `share`."""

    source: int
    target: int
    share: float

    def apply(
        self, holds: np.ndarray, source: np.ndarray, target: np.ndarray, rng: np.random.Generator
    ) -> None:
        target[holds & (source == self.source) & (rng.random(len(source)) < self.share)] = (
            self.target
        )


class Members:
    """The rule holds for a fixed set of walkers."""

    def __init__(self, members: np.ndarray, rule: Rule) -> None:
        self.members, self.rule = members, rule

    def divert(
        self, walkers: np.ndarray, source: np.ndarray, target: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.rule.apply(self.members[walkers], source, target, rng)


class Memory:
    """The rule holds when the state before the source was `earlier`."""

    def __init__(self, n_walkers: int, earlier: int, rule: Rule) -> None:
        self.previous, self.earlier, self.rule = np.full(n_walkers, -1), earlier, rule

    def divert(
        self, walkers: np.ndarray, source: np.ndarray, target: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.rule.apply(self.previous[walkers] == self.earlier, source, target, rng)
        self.previous[walkers] = source


class Paths:
    """The rule holds once the walk contains each of these paths, with any gaps."""

    def __init__(self, n_walkers: int, paths: Sequence[Sequence[int]], rule: Rule) -> None:
        self.paths = [np.array([*path, -1]) for path in paths]
        self.done, self.rule = np.zeros((len(paths), n_walkers), np.int64), rule

    def divert(
        self, walkers: np.ndarray, source: np.ndarray, target: np.ndarray, rng: np.random.Generator
    ) -> None:
        holds = np.ones(len(walkers), bool)
        for path, done in zip(self.paths, self.done, strict=True):
            done[walkers] += path[done[walkers]] == source
            holds &= done[walkers] == len(path) - 1
        self.rule.apply(holds, source, target, rng)


class Regimes:
    """A walker's hidden regime has `tastes`, which pick the target with probability `share`."""

    def __init__(self, first: np.ndarray, tastes: np.ndarray, stay: float, share: float) -> None:
        self.regime, self.tastes, self.share = first.copy(), Rows(tastes), share
        n = len(tastes)
        self.switches = Rows(np.where(np.eye(n, dtype=bool), stay, (1 - stay) / (n - 1)))

    def divert(
        self, walkers: np.ndarray, source: np.ndarray, target: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.regime[walkers] = self.switches.draw(self.regime[walkers], rng)
        moved = rng.random(len(walkers)) < self.share
        target[moved] = self.tastes.draw(self.regime[walkers[moved]], rng)
