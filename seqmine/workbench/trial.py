"""Measure hypotheses on one set of test sequences, against one baseline."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqmine.data.partitions import MIN_UNITS
from seqmine.errors import InputError, listing
from seqmine.evidence import Hypothesis
from seqmine.evidence.curves import Curve
from seqmine.evidence.gains import Clusters, Gain, gain_of
from seqmine.evidence.scoring import Scoring
from seqmine.evidence.verdicts import BASELINE, Measures
from seqmine.runtime import Parts


def generator(seed: int, task: str) -> np.random.Generator:
    """A task's own random numbers, so that adding another task changes nothing for it."""
    return np.random.default_rng([seed, zlib.crc32(task.encode())])


def listed(hypotheses: Hypothesis | Iterable[Hypothesis]) -> list[Hypothesis]:
    """The user's hypotheses as a list, checked for their type and their names."""
    if isinstance(hypotheses, Mapping):
        hypotheses = hypotheses.values()
    found = list(hypotheses) if isinstance(hypotheses, Iterable) else [hypotheses]
    if not all(isinstance(hypothesis, Hypothesis) for hypothesis in found):
        raise InputError("hypotheses must be a list of seqmine.Hypothesis(name, beliefs).")
    if twice := [name for name, n in Counter(h.name for h in found).items() if n > 1]:
        raise InputError(f"Two hypotheses have the name {listing(twice)}. Give each its own name.")
    return found


def refuse_reserved_name(hypotheses: Iterable[Hypothesis]) -> None:
    if any(hypothesis.name == BASELINE for hypothesis in hypotheses):
        raise InputError(f"The name {BASELINE!r} belongs to the baseline's row. Choose another.")


@dataclass(frozen=True, eq=False)
class Trial:
    baseline: Scoring
    kappas: np.ndarray
    seed: int
    quick: bool = False
    min_units: int = MIN_UNITS

    @cached_property
    def clusters(self) -> Parts[Clusters]:
        question = self.baseline.question
        # A partition may have few units where the whole has enough.
        least = self.min_units if question.data.n_active_units < self.min_units else 0
        return question.parts.map(Clusters.of, least).kept()

    @cached_property
    def baseline_sums(self) -> Parts[np.ndarray]:
        return self.sums(self.baseline.log_predictions()).kept()

    def sums(self, nats: Parts[np.ndarray]) -> Parts[np.ndarray]:
        """Per cluster, the sum of a value per transition."""
        return self.clusters.map(Clusters.sums, nats)

    def gain(self, sums: Parts[np.ndarray], over: Parts[np.ndarray] | None = None) -> Gain:
        sums = sums if over is None else sums.map(np.subtract, over)
        n = self.baseline.question.total_weight
        return gain_of(self.clusters.map(Clusters.moments, sums, n).collect())

    def curve(self, scoring: Scoring) -> Curve:
        rng = generator(self.seed, scoring.hypothesis.name)
        return scoring.curve(self.kappas, rng, quick=self.quick)

    def measure(self, scoring: Scoring, curve: Curve) -> Measures:
        """The gain over the baseline, before any check."""
        gain = self.gain(self.sums(scoring.log_predictions()), self.baseline_sums)
        return Measures(curve, gain, None, in_sample=False)

    def over_shuffled(self, scoring: Scoring) -> Gain | None:
        """The gain that is due to the groups; None if the source fixes them."""
        nats = scoring.gains_over_shuffled()
        return None if nats is None else self.gain(self.sums(nats))
