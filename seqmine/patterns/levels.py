"""Search data in partitions, one length at a time: count on each, sum, decide.

The tree of frequent patterns is kept here. Each partition follows it to its tips with the search
kernel, and counts what comes next. Only patterns that are frequent in the whole are ever extended,
so it doesn't matter how small or how unlike the partitions are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from seqmine.data.counting import offsets_of, pack, starts_of_runs, sum_by_key, take_segments
from seqmine.data.hashing import mix
from seqmine.patterns._kernel_types import WORK_PER_ENTRY, WORK_PER_NODE
from seqmine.patterns._search_kernels import CLOSED, FREQUENT, is_candidate
from seqmine.patterns.budget import WORK_PER_CODE, Allowance, Outgrown, Spending
from seqmine.patterns.coded import narrowed
from seqmine.patterns.depth_first import Candidates, DepthFirst, Guide, Plan, TooLong
from seqmine.patterns.index import Indexed
from seqmine.runtime import Parts, chunks, progress

_WIDTH = 2**22  # about the most counts that a round gives on one partition
_SPARSE = 8  # All partitions together may give this many times as many as one.
_REPEATS = 4  # Each round projects its tips' prefixes again, so the search may take more steps.
_SAMPLES, _BEAM = 4, 64  # estimates of a search's size, and the patterns of each length in one
_HOPELESS = 10  # the factor by which they must pass the budget


@dataclass(frozen=True, eq=False)
class _Level:
    """The frequent children of some nodes of the level above, in lexicographic order."""

    above: _Level | None
    depth: int
    parents: np.ndarray
    codes: np.ndarray
    supports: np.ndarray
    held: np.ndarray  # the bits of the required items in each pattern

    def siblings(self, parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The children of these rising parents, and how many each has."""
        bounds = np.searchsorted(self.parents, np.column_stack([parents, parents + 1]).ravel())
        children, offsets = take_segments(bounds, 2 * np.arange(len(parents)))
        return children, np.diff(offsets)

    def patterns(self, nodes: np.ndarray) -> np.ndarray:
        """The codes of these nodes' patterns, one pattern after the other."""
        codes = np.empty((self.depth, len(nodes)), np.int32)
        level: _Level | None = self
        while level:
            codes[level.depth - 1] = level.codes[nodes]
            nodes, level = level.parents[nodes], level.above
        return codes.T.ravel()


class _Tree(NamedTuple):
    """A `Guide` in the narrow integers in which it is sent to the workers."""

    sizes: np.ndarray  # per inner node, its number of children
    codes: np.ndarray
    followed: np.ndarray  # per child, whether it is a node
    supports: np.ndarray

    @classmethod
    def leading_to(cls, tips: np.ndarray, deepest: _Level) -> _Tree:
        layers, nodes = [], tips
        level: _Level | None = deepest
        while level:
            parents = level.parents[nodes]
            parents = parents[starts_of_runs(parents)]
            children, sizes = level.siblings(parents)
            followed = np.zeros(len(level.codes), bool)
            followed[nodes] = True
            layers.append((sizes, level.codes[children], followed[children]))
            level, nodes = level.above, parents
        sizes, codes, followed = map(np.concatenate, zip(*layers[::-1], strict=True))
        return cls(narrowed(sizes), narrowed(codes), followed, narrowed(deepest.supports[tips]))

    def guide(self) -> Guide:
        nodes, supports = np.cumsum(self.followed) * self.followed, self.supports.astype(np.int64)
        offsets, codes = offsets_of(self.sizes.astype(np.int64)), self.codes.astype(np.int64)
        return Guide(len(self.sizes), offsets, codes, nodes, supports, np.zeros_like(supports))


class _Counts(NamedTuple):
    """Numbers of sequences, by a key that packs a tip and a code.

    A code beyond those of the items stands for an item that can be inserted into the pattern.
    """

    keys: np.ndarray
    counts: np.ndarray
    fingerprints: np.ndarray
    work: int


def by_level(parts: Parts[Indexed], plan: Plan, allowed: Allowance) -> Candidates:
    """The candidates in all partitions together."""
    if not allowed.first_only:
        allowed = allowed._replace(work=_REPEATS * allowed.work)
    with progress("Searching for patterns") as advance:
        found, spent = [], plan.spending(allowed)
        for some in _Search(parts, plan, spent).run():
            found.append(some)
            if spent.is_time_to_check() and is_hopeless(parts, plan, allowed):
                raise Outgrown
            advance()
    return Candidates.joined(found)


def is_hopeless(parts: Parts[Indexed], plan: Plan, allowed: Allowance) -> bool:
    """Whether small samples of the tree all show far more candidates than are allowed.

    By Markov's inequality, they err on a search that fits at most once in `_HOPELESS ** _SAMPLES`.
    """
    search = _Search(parts, plan, plan.spending(Allowance(2**62, allowed.work // 8)))
    most = _HOPELESS * allowed.candidates
    try:
        totals = (accumulate(search.estimates(seed)) for seed in range(_SAMPLES))
        return all(any(n > most for n in total) for total in totals)
    except Outgrown:
        return False


class _Search:
    def __init__(self, parts: Parts[Indexed], plan: Plan, spent: Spending) -> None:
        self._parts, self._spent, self._plan = parts, spent, plan
        self._factors = Parts.of(hash_factors(len(parts)), parts.place)
        self._supports, self._longest, self._windowed = parts.map(_outline).total(_outlines)

    def run(self) -> Iterator[Candidates]:
        """Once a level has many children, those are searched to the end before the rest of it."""
        plan, spent = self._plan, self._spent
        top = self._top()
        waiting = [(top, self._rounds(top))]
        while waiting and not spent.over:
            level, rounds = waiting[-1]
            below, n_below = [], 0
            while rounds and n_below < self._width(level) and not spent.over:
                _, found, children = self._visit(level, np.arange(*rounds.pop()))
                yield found
                below.append(children)
                n_below += len(children[0])
                if plan.kind == FREQUENT and not plan.required and level.depth >= plan.min_length:
                    spent.require_room(n_below, 0)
            if not rounds:
                waiting.pop()
            if n_below:
                level = self._below(level, *map(np.concatenate, zip(*below, strict=True)))
                waiting.append((level, self._rounds(level)))

    def estimates(self, seed: int) -> Iterator[float]:
        """Per length, an unbiased estimate of the number of candidates.

        It follows a few random patterns, each weighted by the inverse of its chance to be met.
        """
        level, rng = self._top(), np.random.default_rng(seed)
        weights = np.ones(len(level.codes))
        while len(weights):
            odds = weights * level.supports.astype(float) ** 2  # Frequent patterns grow furthest.
            chances = np.minimum(_BEAM * odds / odds.sum(), 1)
            tips, weights = np.flatnonzero(rng.random(len(odds)) < chances), weights / chances
            if not len(tips):
                return
            chosen, _, children = self._visit(level, tips)
            yield weights[chosen].sum()
            level = self._below(level, *children)
            weights = weights[level.parents]

    def _top(self) -> _Level:
        items = np.flatnonzero(self._supports >= self._plan.min_count)
        supports, held = self._supports[items], self._plan.required_bits[items]
        return _Level(None, 1, np.zeros_like(items), 2 * items, supports, held)

    def _below(
        self, level: _Level, parents: np.ndarray, codes: np.ndarray, supports: np.ndarray
    ) -> _Level:
        held = level.held[parents] | self._plan.required_bits[codes >> 1]
        return _Level(level, level.depth + 1, parents, codes, supports, held)

    def _width(self, level: _Level) -> int:
        """Below a high `min_length`, no pattern counts yet. A narrow search gets there soon."""
        return _WIDTH // 32 if 2 < level.depth < self._plan.min_length else _WIDTH

    def _rounds(self, level: _Level) -> list[tuple[int, int]]:
        """The level's nodes as a range for each round, the first one last."""
        if not self._spent.allowed.first_only:
            entries = int(level.supports.sum())
            self._spent.require_room(0, WORK_PER_NODE * len(level.codes) + WORK_PER_ENTRY * entries)
        # Without limits on gaps, only a node's siblings can follow it.
        siblings = np.bincount(level.parents)[level.parents]
        followers = len(self._supports) if self._windowed else siblings
        sizes = np.minimum(followers, level.supports * self._longest // _SPARSE) + 1
        return chunks(offsets_of(sizes), self._width(level))[::-1]

    def _visit(
        self, level: _Level, tips: np.ndarray
    ) -> tuple[np.ndarray, Candidates, tuple[np.ndarray, ...]]:
        """The tips that are candidates, their patterns, and the arguments of `_below`."""
        plan, depth, n_codes = self._plan, level.depth, 2 * len(self._supports)
        supports, held, summed = level.supports[tips], level.held[tips], self._count(level, tips)
        frequent = np.flatnonzero(summed.counts >= plan.min_count)
        tip, codes = np.divmod(summed.keys[frequent].astype(np.int64), n_codes * (depth + 1))
        counts, child = summed.counts[frequent].astype(np.int64), codes < n_codes
        redundant = tip[~child & (counts == supports[tip])]
        tip, codes, counts = tip[child], codes[child], counts[child]
        if len(tip) and depth == plan.max_length:
            raise TooLong

        most, ahead = np.zeros_like(supports), held.copy()
        np.maximum.at(most, tip, counts)
        if plan.required:
            np.bitwise_or.at(ahead, tip, plan.required_bits[codes >> 1])
        alive = (ahead == plan.required) | self._windowed
        alive[redundant] = False
        chosen = np.flatnonzero(alive & is_candidate(plan, depth, supports, most, held))
        keys = summed.fingerprints[chosen] if plan.kind == CLOSED else np.zeros_like(chosen)
        lengths, patterns = np.full(len(chosen), depth), level.patterns(tips[chosen])
        found = Candidates(lengths, supports[chosen], keys, patterns)
        self._spent.add(len(chosen), summed.work + WORK_PER_CODE * len(patterns))
        kept = alive[tip]
        return tips[chosen], found, (tips[tip[kept]], codes[kept], counts[kept])

    def _count(self, level: _Level, tips: np.ndarray) -> _Counts:
        plan, spent = self._plan, self._spent
        if level.depth == plan.max_length and plan.kind == FREQUENT:
            return _Counts(tips[:0], tips[:0], tips[:0], 0)
        tree, left = _Tree.leading_to(tips, level), spent.allowed.work - spent.work
        summed = self._parts.map(_count_tips, self._factors, plan, tree, level.depth, left).total(
            _sum
        )
        spent.require_room(0, summed.work)
        return summed


def hash_factors(n: int) -> list[np.int64]:
    """An odd factor for each partition's hashes, since each numbers its sequences from 0."""
    return list(mix(np.arange(n)).view(np.int64) | 1)


def _outline(part: Indexed) -> tuple[np.ndarray, int, bool]:
    return part.index.supports, part.longest, part.windows is not None


def _outlines(several: list[tuple[np.ndarray, int, bool]]) -> tuple[np.ndarray, int, bool]:
    supports, longest, windowed = zip(*several, strict=True)
    return np.sum(supports, axis=0), max(longest), any(windowed)


def _count_tips(
    part: Indexed, factor: np.int64, plan: Plan, tree: _Tree, depth: int, max_work: int
) -> _Counts:
    """One partition's counts. If it stops early, its work is past `max_work`."""
    guide, width = tree.guide(), 2 * len(part.index.supports) * (depth + 1)
    keys, counts, work = [np.empty(0, np.int64)], [np.empty(0, np.uint8)], 0
    try:
        for rows, _, steps in DepthFirst(part, plan).follow(guide):
            keys.append(pack(rows[:, 0], rows[:, 1], width))
            counts.append(narrowed(rows[:, 2]))
            if (work := work + steps) > max_work:
                break
    except Outgrown:
        work = max_work + 1
    fingerprints = guide.fingerprints * factor if plan.kind == CLOSED else np.empty(0, np.int64)
    all_keys = np.concatenate(keys)
    order = np.argsort(all_keys, kind="stable") if plan.prune else slice(None)
    return _Counts(narrowed(all_keys[order]), np.concatenate(counts)[order], fingerprints, work)


def _sum(several: list[_Counts]) -> _Counts:
    keys, counts, fingerprints, works = zip(*several, strict=True)
    distinct, sums = sum_by_key(np.concatenate(keys), np.concatenate(counts))
    return _Counts(distinct, narrowed(sums), np.sum(fingerprints, axis=0), sum(works))
