"""The miners `closed` and `orders`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import ClassVar

import numpy as np

from seqmine.data import Sequences, text
from seqmine.errors import InputError, NotApplicable, whole_number
from seqmine.evidence import Hypothesis
from seqmine.evidence.contrasts import Contrast, percent
from seqmine.mining import Budget, propose, sample
from seqmine.patterns.orders.choosing import Chooser
from seqmine.patterns.orders.dag import Path
from seqmine.patterns.orders.neighbours import Pool
from seqmine.patterns.orders.progress import MOST_STEPS, Progress
from seqmine.patterns.search import top_k

# At an effort of 1:
_EVENTS = 300_000  # in the sample
_PATTERNS = 600  # of each length in the pool
_SEEDS = 250
_BREADTH = 40  # longer patterns tried at each step of a climb

_WINDOWS = (4, 8, 16, 32)
_LONG, _PIECE = 64, 16  # Longer sequences hold nearly every pattern, so they are mined in pieces.
_MIN_COUNT = 3


@dataclass(frozen=True)
class _ProgressMiner:
    max_length: int = 5
    max_findings: int = 4

    _orders: ClassVar[bool]

    def __post_init__(self) -> None:
        whole_number("max_findings", self.max_findings, 1)
        if whole_number("max_length", self.max_length, 1) > MOST_STEPS:
            raise InputError(f"max_length can be {MOST_STEPS} at most, not {self.max_length}.")

    def mine(
        self, data: Sequences, *, rng: np.random.Generator, budget: Budget
    ) -> Iterator[Hypothesis]:
        if not data.n_transitions:
            raise NotApplicable("no sequence has more than one event")
        chooser = self._chooser(
            sample(data, max(_EVENTS * budget.effort, 1000), rng), budget.effort
        )
        noun = "order" if self._orders else "pattern"
        hypotheses = (
            hypothesis
            for found in chooser.choose(self.max_findings, orders=self._orders)
            for hypothesis in propose(
                data, f"{noun} {found}", found, sentence=partial(_sentence, found)
            )
        )
        return islice(hypotheses, budget.max_hypotheses)

    def _chooser(self, data: Sequences, effort: float) -> Chooser:
        # The length of the sequence in which the average event lies.
        length = float(data.lengths @ data.lengths) / data.n_events
        windows: list[int | None] = [None]
        searched = data
        if length > _LONG:
            searched, windows = _pieces(data), [_PIECE, *_WINDOWS, None]
        # Larger data has more patterns that are common enough to test.
        scale = effort * max(1.0, data.n_events / 30_000) ** 0.5
        paths = _closed_patterns(searched, self.max_length, int(_PATTERNS * scale) + 1)
        if not paths:
            raise NotApplicable(f"no pattern occurs {_MIN_COUNT} times")
        return Chooser(
            data, Pool(paths, int(_BREADTH * effort) + 1), int(_SEEDS * scale) + 1, windows
        )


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


def _pieces(data: Sequences) -> Sequences:
    starts = np.flatnonzero(data.positions % _PIECE == 0)
    offsets = np.append(starts, data.n_events)
    return data.rearranged(data.sequence_index[starts], np.arange(data.n_events), offsets)


def _closed_patterns(data: Sequences, max_length: int, k: int) -> list[Path]:
    """The `k` most frequent under each of a few limits on length, so each at its own support.

    One support for all would spend the budget on long patterns of the commonest states.
    """
    supports: dict[Path, int] = {}
    for length in sorted({min(2, max_length), min(3, max_length), max_length}):
        found = top_k(data, k, kind="closed", min_count=_MIN_COUNT, max_length=length)
        supports |= {p.items: p.support for p in found}
    return sorted(supports, key=lambda path: (len(path), -supports[path]))


def _sentence(progress: Progress, contrast: Contrast) -> str:
    if contrast.group != 1:
        return contrast.sentence(progress.describe(contrast.group))
    change = f"falls from {percent(contrast.inside)} to {percent(contrast.outside)}"
    step = f"after {text(contrast.source)}, {text(contrast.target)}"
    return f"{step} {change} once {progress} is under way"
