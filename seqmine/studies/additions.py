"""What each miner adds to the explanation that a study's other miners give."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seqmine.data import Sequences
from seqmine.effects.explaining import TESTED
from seqmine.effects.explanation import Explanation
from seqmine.effects.model import EffectModel
from seqmine.evidence import Hypothesis
from seqmine.evidence.gains import Clusters, Gain
from seqmine.evidence.steps import Steps
from seqmine.mining import Budget, Miner, sampled
from seqmine.studies.cells import OK
from seqmine.studies.datasets import Dataset
from seqmine.workbench import explain
from seqmine.workbench.holdout import Holdout


class Replay:
    """Stands in for a miner, and proposes what that one found on the same split."""

    takes_partitions = True

    def __init__(self, miner: Miner, found: Sequence[Hypothesis]) -> None:
        self.name, self.found = miner.name, found
        self.attributes = getattr(miner, "attributes", None)
        self.takes_weights = getattr(miner, "takes_weights", False)
        self.is_yardstick = getattr(miner, "is_yardstick", False)
        if hasattr(miner, "features"):
            self.features = miner.features

    def mine(self, *_: Any, **__: Any) -> Sequence[Hypothesis]:
        return self.found


def measure_additions(dataset: Dataset, miners: Mapping[str, Replay], seed: int) -> dict[str, Any]:
    """Explain with all miners, and without each in turn. `added` has each one's figures.

    A yardstick gives no terms, so it has only the joint figure.
    """
    data = dataset.draw(seed)
    budget = Budget(max_hypotheses=max(1, *(len(miner.found) for miner in miners.values())))

    def without(left_out: Replay | None) -> Explanation:
        others = [miner for miner in miners.values() if miner is not left_out]
        return explain(data, seed=seed, miners=others, budget=budget)

    whole = without(None)
    measured = {key: miner for key, miner in miners.items() if not miner.is_yardstick}
    lesser = [
        without(miner) if miner.found or hasattr(miner, "features") else whole
        for miner in measured.values()
    ]
    # The steps on which an explanation measures its own gain.
    test = sampled(Holdout.of(data, None, seed).test, TESTED, np.random.default_rng(seed))
    gains = test.map(_leads, [one.hypothesis.beliefs for one in (whole, *lesser)]).only()
    added = {key: {"joint_bits": whole.gain_bits} for key in miners}
    for key, gain in zip(measured, gains, strict=True):
        added[key] |= {"added_bits": gain.bits, "added_se": gain.std_error}
    return {"status": OK, "added": added}


def _leads(data: Sequences, models: Sequence[EffectModel]) -> list[Gain]:
    """Of the first model over each other one, paired by step and clustered by unit."""
    steps = Steps.labelled(data, None)
    clusters, whole = Clusters.of(steps), np.log(models[0].at_steps(steps))
    return [clusters.gain(whole - np.log(model.at_steps(steps))) for model in models[1:]]
