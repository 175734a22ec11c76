"""What a search has found and spent so far."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from threading import Lock
from typing import NamedTuple

import numpy as np

from seqmine.patterns._search_kernels import FREQUENT
from seqmine.patterns.budget import Allowance, Outgrown
from seqmine.patterns.walker import Plan

WORK_PER_CODE = 100  # Results take memory, so very long patterns use up the budget too.
_PATIENCE = 10**9  # the fewest steps before a search doubts that it can finish


class Candidates(NamedTuple):
    """Patterns that may be in the answer. Those of one length are in lexicographic order."""

    lengths: np.ndarray
    supports: np.ndarray
    fingerprints: np.ndarray  # hashes of their sets of sequences, in a search for closed patterns
    codes: np.ndarray

    @classmethod
    def joined(cls, several: Iterable[Candidates]) -> Candidates:
        nothing = [np.empty(0, dtype) for dtype in (np.int64, np.int64, np.int64, np.int32)]
        return cls(*map(np.concatenate, zip(nothing, *several, strict=True)))


@dataclass
class Meter:
    """What a search has spent. Its tasks share it, so the outcome doesn't depend on threads."""

    plan: Plan
    allowed: Allowance
    n_found: int = 0
    work: int = 0
    over: bool = False
    _lock: Lock = field(default_factory=Lock)
    _doubted: Lock = field(default_factory=Lock)

    def spend(self, found: Candidates, work: int) -> None:
        with self._lock:
            self.n_found += len(found.lengths)
            self.work += work + WORK_PER_CODE * len(found.codes)
        if self.allowed.first_only and self.n_found >= self.allowed.candidates:
            self.over = True
        else:
            self.foresee(0, 0)

    def foresee(self, n_found: int, work: int) -> None:
        """Raise `Outgrown` if there is no room for this much more."""
        if self.n_found + n_found > self.allowed.candidates and not self.allowed.first_only:
            raise Outgrown(patterns=self.plan.kind == FREQUENT)
        if self.work + work > self.allowed.work:
            raise Outgrown

    def starts_to_doubt(self) -> bool:
        """True once, when a good part of the work is spent."""
        late = self.work > max(_PATIENCE, self.allowed.work // 16) and not self.allowed.first_only
        return late and self._doubted.acquire(blocking=False)
