"""The miners `closed` and `orders`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from threading import Lock
from typing import ClassVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.sampling import sampled
from seqmine.errors import InputError, NotApplicable, whole_number
from seqmine.evidence import Estimate, Hypothesis
from seqmine.mining import Budget, propose
from seqmine.patterns.budget import TooManyPatterns
from seqmine.patterns.index import count_items
from seqmine.patterns.orders.dag import Path
from seqmine.patterns.orders.neighbours import Pool
from seqmine.patterns.orders.progress import MOST_STEPS, Progress
from seqmine.patterns.orders.selection import MIN_COUNT, Selector
from seqmine.patterns.search import top_k
from seqmine.runtime import Parts

# The sizes at an effort of 1. They keep a miner to a few seconds on data of any size.
# Finding a frequent pattern takes fewer events than measuring its effect on the next state.
_SEARCHED, _WEIGHED = 60_000, 300_000
_ITEMS = 4  # per event of those samples, at most, since the time follows the items
_WORK = 10_000  # steps per event for one search, which stops those that explode on dense data
_PATTERNS = 600  # in the pool for each limit on length: about all pairs of 25 common states
_SHORT, _MORE_SHORT = 3, 4  # Short patterns are cheap to find, so the pool has more of them.
_SEEDS = 250  # Each costs a pass over the sample, and rarer ones are reached by climbing.
_BREADTH = 40  # longer patterns tried at each step of a climb, at a pass each

# Longer sequences hold nearly every pattern, so they are mined in pieces, and a finding may count
# only the latest events. The windows run from a quarter of a piece to two pieces.
_LONG, _PIECE = 64, 16
_WINDOWS = (4, 8, 16, 32)
# Fewer sequences can't rank patterns by support, and a smaller sample shows no effect.
_FEWEST_SEQUENCES, _FEWEST_EVENTS = 10, 1000

_pools: WeakKeyDictionary[Data, dict[tuple, Parts[list[Path]]]] = WeakKeyDictionary()
_pooling = Lock()


@dataclass(frozen=True)
class _ProgressMiner:
    max_length: int = 5
    max_findings: int = 4

    takes_partitions: ClassVar[bool] = True
    _orders: ClassVar[bool]

    def __post_init__(self) -> None:
        whole_number("max_findings", self.max_findings, 1)
        if whole_number("max_length", self.max_length, 1) > MOST_STEPS:
            raise InputError(f"max_length can be {MOST_STEPS} at most, not {self.max_length}.")

    def mine(self, data: Data, *, rng: np.random.Generator, budget: Budget) -> Iterator[Hypothesis]:
        if not data.n_transitions:
            raise NotApplicable("no sequence has more than one event")
        effort, long = budget.effort, _is_long(data)
        share = effort * min(1, _ITEMS * data.n_events / data.parts.map(count_items).total())
        n_weighed = min(int(max(_WEIGHED * share, _FEWEST_EVENTS)), data.n_events)
        # Larger data has more patterns that are common enough to test.
        scale = effort * max(1.0, n_weighed / 30_000) ** 0.5
        n_searched = max(_SEARCHED * share, _FEWEST_EVENTS)
        paths = _shared_pool(data, long, self.max_length, int(_PATTERNS * scale) + 1, n_searched)
        if not paths.map(len).only():
            raise NotApplicable(f"no pattern occurs in {MIN_COUNT} sequences")
        weighed = sampled(data, n_weighed, rng)
        findings = weighed.map(self._findings, paths, long, scale, budget).only()
        hypotheses = (hypothesis for found in findings for hypothesis in _proposed(data, found))
        return islice(hypotheses, budget.max_hypotheses)

    def _findings(
        self, weighed: Sequences, paths: list[Path], long: bool, scale: float, budget: Budget
    ) -> list[Progress]:
        pool = Pool(paths, int(_BREADTH * budget.effort) + 1, self.max_length)
        windows = (_PIECE, *_WINDOWS, None) if long else (None,)
        selector = Selector(weighed, pool, int(_SEEDS * scale) + 1, windows)
        findings = selector.choose(self.max_findings, orders=self._orders)
        return list(islice(findings, budget.max_hypotheses))


@dataclass(frozen=True)
class ClosedMiner(_ProgressMiner):
    """Closed patterns, with gaps, that change what comes next once they are under way.

    It chooses up to `max_findings` patterns of up to `max_length` steps.
    """

    name: ClassVar[str] = "closed"
    _orders = False


@dataclass(frozen=True)
class OrdersMiner(_ProgressMiner):
    """Steps in a partly free order that change what comes next once they are done.

    It looks into up to `max_findings` effects, and proposes an order where one does better than a
    single pattern. Its paths are closed patterns of up to `max_length` steps.
    """

    name: ClassVar[str] = "orders"
    _orders = True


def _is_long(data: Data) -> bool:
    """Whether the average event lies in a long sequence, or there are too few to count patterns."""
    squares = data.parts.map(_squared_lengths).total()
    return len(data) < _FEWEST_SEQUENCES or squares > _LONG * data.n_events


def _squared_lengths(part: Sequences) -> int:
    return int(part.lengths @ part.lengths)


def _pieces(data: Sequences) -> Sequences:
    starts = np.flatnonzero(data.positions % _PIECE == 0)
    offsets = np.append(starts, data.n_events)
    return data.rearranged(data.sequence_index[starts], np.arange(data.n_events), offsets)


def _shared_pool(
    data: Data, long: bool, max_length: int, k: int, max_events: float
) -> Parts[list[Path]]:
    """Both miners share the patterns, so those can't depend on the random numbers of either."""
    key = long, max_length, k, max_events
    with _pooling:
        if key not in (known := _pools.setdefault(data, {})):
            searched = sampled(data, max_events, np.random.default_rng(0))
            known[key] = searched.map(_closed_patterns, *key).kept()
        return known[key]


def _closed_patterns(
    searched: Sequences, long: bool, max_length: int, k: int, max_events: float
) -> list[Path]:
    """The most frequent under each of a few limits on length, so each at its own support.

    One support for all would spend the budget on long patterns of the commonest states.
    """
    searched = _pieces(searched) if long else searched
    search = partial(top_k, searched, kind="closed", min_count=MIN_COUNT, spells=False)
    supports: dict[Path, int] = {}
    for length in sorted({min(2, max_length), min(_SHORT, max_length), max_length}):
        n = k * _MORE_SHORT if length <= _SHORT else k
        try:
            found = search(
                n, max_length=length, max_patterns=20 * n, max_work=int(_WORK * max_events)
            )
        except TooManyPatterns:  # Too many share the highest supports. The shorter ones must do.
            break
        supports |= {pattern.items: pattern.support for pattern in found}
    return sorted(supports, key=lambda path: (len(path), -supports[path]))


def _proposed(data: Data, progress: Progress) -> list[Hypothesis]:
    """The split, and the same split where it matters, the one with more evidence first."""
    name = f"{'pattern' if len(progress.paths) == 1 else 'order'} {progress}"
    hypotheses = propose(data, name, progress)
    return sorted(hypotheses, key=lambda h: -cast(Estimate, h.beliefs).evidence_gain)
