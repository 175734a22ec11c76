"""Run the chosen miners on the mining part. One that fails stops nothing."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property, partial
from itertools import islice
from threading import Lock
from typing import Any

import numpy as np

from seqmine.data import Data, Partitioned, Sequences
from seqmine.effects.explaining import FeatureSource
from seqmine.errors import InputError, NotApplicable, failure
from seqmine.evidence import Estimate, Hypothesis, estimate
from seqmine.mining import Budget, Miner, load_miner, sample
from seqmine.mining.registry import miner_names, unknown_miner
from seqmine.runtime import progress
from seqmine.workbench.runs import MinerReport
from seqmine.workbench.trial import generator

_AT_ONCE = 8  # miners on a cluster, so that one long task leaves no worker idle


def chosen_miners(miners: Iterable[str | Miner] | None) -> list[str | Miner]:
    if miners is None:
        return list(miner_names())
    single = isinstance(miners, str) or not isinstance(miners, Iterable)
    chosen: list[str | Miner] = []
    for miner in [miners] if single else miners:
        if isinstance(miner, str):
            if miner not in miner_names():
                raise unknown_miner(miner)
        elif isinstance(miner, type) or not isinstance(miner, Miner):
            raise InputError(
                f"{miner!r} is no miner. Give a name, or an object with name and mine."
            )
        if miner not in chosen:
            chosen.append(miner)
    return chosen


@dataclass
class Miners[T]:
    """`check(hypothesis)` gives what is kept of each hypothesis, and may raise."""

    mining: Data
    seed: int
    budget: Budget
    check: Callable[[Hypothesis], T]
    reports: list[MinerReport] = field(default_factory=list)
    kept: list[T] = field(default_factory=list)
    feature_sources: list[FeatureSource] = field(default_factory=list)
    _one_at_a_time: Lock = field(default_factory=Lock)

    def run(self, miners: list[str | Miner], *, terms_only: bool = False) -> None:
        """With `terms_only`, a miner that `is_yardstick` is skipped, since it has no groups."""
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            each = pool.map if isinstance(self.mining, Partitioned) else map
            for report, kept, miner in each(partial(self._mine, terms_only), miners):
                self.reports.append(report)
                self.kept += kept
                if hasattr(miner, "features"):
                    self.feature_sources.append(miner.features)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _mine(self, terms_only: bool, miner: str | Miner) -> tuple[MinerReport, list[T], Any]:
        """A miner that fails on the way adds nothing."""
        name = miner if isinstance(miner, str) else miner.name
        try:
            with progress(f"Mining with {name}"):
                miner = load_miner(miner) if isinstance(miner, str) else miner
                if terms_only and getattr(miner, "is_yardstick", False):
                    return MinerReport(name, "ok", 0, ""), [], miner
                proposed, message = self._propose(miner, generator(self.seed, name))
                owned = (_owned(hypothesis, name) for hypothesis in proposed)
                unweighted = self._hides_weights(miner)
                kept = list(map(self.check, map(self._refitted, owned) if unweighted else owned))
        except NotApplicable as reason:
            return MinerReport(name, "not applicable", 0, str(reason)), [], miner
        except (Exception, SystemExit) as error:
            return MinerReport(name, "failed", 0, failure(error)), [], None
        report = MinerReport(name, "ok", len(kept), message, _settings(miner), unweighted)
        return report, kept, miner

    def _hides_weights(self, miner: Miner) -> bool:
        """A miner sees weights only if it says that it uses them."""
        return self.mining.weight is not None and not getattr(miner, "takes_weights", False)

    def _refitted(self, found: Hypothesis) -> Hypothesis:
        """With weighted beliefs, if they are the shared estimator's."""
        if not isinstance(found.beliefs, Estimate):
            return found
        return replace(found, beliefs=estimate(self.mining, found.groups))

    def _shown(self, data: Any, miner: Miner) -> Any:
        return data.with_weights(None) if self._hides_weights(miner) else data

    def _propose(self, miner: Miner, rng: np.random.Generator) -> tuple[Iterable[Hypothesis], str]:
        """The miner's hypotheses, and a remark if it saw only a sample."""
        mining, most = self.mining, self.budget.max_hypotheses
        if isinstance(mining, Sequences) or getattr(miner, "takes_partitions", False):
            found = miner.mine(self._shown(mining, miner), rng=rng, budget=self.budget)
            return islice(found, most), ""
        with self._one_at_a_time:  # Such a miner may not expect threads, and needs the memory.
            data = self._shown(self._in_memory, miner)
            proposed = list(islice(miner.mine(data, rng=rng, budget=self.budget), most))
        if data.n_events == mining.n_events:
            return proposed, ""
        sizes = f"{data.n_events:,} of the {mining.n_events:,} events"
        return proposed, f"it saw a seeded sample, {sizes} of the mining part"

    @cached_property
    def _in_memory(self) -> Sequences:
        return sample(self.mining, self.budget.max_events, generator(self.seed, "memory"))


def _owned(hypothesis: Hypothesis, miner: str) -> Hypothesis:
    if not isinstance(hypothesis, Hypothesis):
        raise TypeError(f"mine() must yield hypotheses, not a {type(hypothesis).__name__}")
    return replace(hypothesis, miner=miner, record=None)


def _settings(miner: object) -> dict[str, str]:
    if not is_dataclass(miner):
        return {}
    names = [f.name for f in fields(miner) if f.name != "name"]
    return {name: repr(getattr(miner, name, None))[:200] for name in names}
