"""Choose a head's settings on held-out steps, and then fit it on all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqmine.data import Sequences
from seqmine.effects.model import of_labels
from seqmine.effects.options import Layout, Options
from seqmine.effects.spreading import by_evidence
from seqmine.errors import NotApplicable, failure
from seqmine.evidence import Estimate, Hypothesis, Target, estimate
from seqmine.evidence.steps import Question
from seqmine.predict.forest import Forest
from seqmine.predict.growing import BROAD, SURE, Grower, Phase, Table
from seqmine.predict.heads import Counted, Guest, Head, mixed
from seqmine.predict.learners import Learner, best_shares
from seqmine.predict.scenes import Scene
from seqmine.predict.truncation import as_seen
from seqmine.predict.waits import WaitClasses

# A part of a model must add these nats on the held-out steps, and this share of the gain so far.
# Less may be chance, and each part slows the scoring.
_LEAST_NATS, _LEAST_SHARE = 3.0, 0.01
_MOST_COUNTED, _TRIED_COUNTED = 3, 6
_FIRMNESS = 2.0 ** np.arange(-1, 8)
# Where miners' groups add this share, a few sharp effects may be the whole truth, and an
# explanation estimates those better than a forest. With more steps, the forest catches up.
_MUCH, _FEW_STEPS = 0.08, 100_000
_FEW_HELD = 0.1  # With a smaller share held out, growing again on all steps gains too little.
_TRIED_SHARE = 1 / 3  # of the weights stays with the first forest, which evens out their noise


@dataclass(frozen=True, eq=False)
class Material:
    """What all heads are fitted from. The first `n_plain` features of `scene` are no miner's."""

    scene: Scene  # all events
    is_held: np.ndarray  # per event
    train: Sequences  # the other events
    n_plain: int
    hypotheses: Sequence[Hypothesis]
    learners: Sequence[Learner]
    explainer: Learner
    plain: tuple[Sequences, Sequences]  # `train` and all, with only the attributes to use
    seed: int

    @cached_property
    def table(self) -> Table:
        columns = self.scene.columns
        return Table.of(columns, self.scene.bins(np.arange(len(columns)))[0])


class Trial:
    """`target` is fitted and is watching the log, or None for the next state."""

    def __init__(self, material: Material, target: Target | None, rng: np.random.Generator) -> None:
        self._material, self._target, self._rng = material, target, rng
        self._steps = steps = Question.of(material.scene.data, target).steps.only()
        self._counts = steps.weighted(np.ones(len(steps)))
        self._table = material.table._replace(bins=material.table.bins.take(steps.event, axis=0))
        self._held = np.flatnonzero(material.is_held[steps.event])
        self._scene = replace(material.scene, events=steps.event[self._held], known={})
        self._chain = estimate(material.scene.data, target=target)
        self.remarks: list[str] = []
        self._gain, self._needs_groups = 0.0, False

    @property
    def _least(self) -> float:
        return _LEAST_NATS + _LEAST_SHARE * self._gain

    def head(self) -> Head:
        bare = self._bare(self._chain)
        if len(self._held) in (0, len(self._steps)):
            return bare
        tried = self._bare(estimate(self._material.train, target=self._target))
        options, grower = self._grower(tried)
        phases = self._grow(grower)
        factor, p = grower.calibrated(self._held)
        p = of_labels(p, Options(*(array[self._held] for array in options)))
        counted, p = self._counted(tried, p)
        guests = self._guests(tried, p)
        forest, share = grower.forest, len(self._held) / len(self._steps)
        if share > _FEW_HELD and len(forest):
            grower, everything = self._grower(bare)[1], np.arange(len(self._steps))
            for tree in range(round(len(phases) / (1 - share))):
                grower.grow(everything, phases[int(tree * (1 - share))])
            forest = grower.forest.averaged(forest, _TRIED_SHARE)
        forest = replace(forest, leaves=forest.leaves * np.float32(factor))
        return replace(bare, forest=forest, counted=counted, guests=guests)

    @cached_property
    def _layout(self) -> Layout:
        layout = Layout.of(self._chain, self._steps)
        # Among few states, features such as each one's count say what the relations would.
        return replace(layout, relations=0) if layout.is_dense else layout

    def _bare(self, chain: Estimate) -> Head:
        layout, target = replace(self._layout, chain=chain), self._target
        relations = tuple(bit for column, bit in layout.outcomes if column < 0)
        relations = target.relations if isinstance(target, WaitClasses) else relations
        n_slots = layout.slots.shape[1]
        if layout.is_dense and (target is None or n_slots == 2):
            n_slots -= 1  # No step has a new state, and one of two labels says all.
        forest = Forest.of([], n_slots + len(relations), relations)
        return Head(target and target.unwatched(), layout, forest)

    def _grower(self, head: Head) -> tuple[Options, Grower]:
        steps, forest = self._steps, head.forest
        options = head.options(head.placed(self._scene), steps.event, steps.label)
        if head.target is None and head.layout.is_dense:
            options = as_seen(options, steps)
        arrays = self._table, options, self._counts
        return options, Grower(*arrays, forest.n_slots, forest.relations, self._rng)

    def _grow(self, grower: Grower) -> list[Phase]:
        """The phase of each tree: sure effects first, then those of miners' groups, then all."""
        train, phases = np.delete(np.arange(len(self._steps)), self._held), list[Phase]()
        plain = np.arange(len(self._table.n_bins)) < self._material.n_plain

        def run(phase: Phase, least: float = 0.0) -> None:
            self._gain += grower.grow_while_it_helps(train, self._held, phase, least)
            phases.extend([phase] * (len(grower) - len(phases)))

        run(Phase(SURE, plain))
        if not plain.all():
            without = self._gain
            run(Phase(SURE, np.ones_like(plain)), self._least)
            self._needs_groups = self._gain > (1 + _MUCH) * without
        used = plain | (grower.forest.n_splits(len(plain)) > 0)
        run(Phase(BROAD, used))
        return [phase._replace(allowed=phase.allowed & used) for phase in phases]

    def _nats(self, p: np.ndarray) -> float:
        return float((self._counts[self._held] * np.log(p)).sum())

    def _counted(self, head: Head, p: np.ndarray) -> tuple[tuple[Counted, ...], np.ndarray]:
        """The findings that add most, one after the other, counted on all data; and the new `p`."""
        if head.layout.is_dense:
            return (), p
        material, held = self._material, self._steps.take(self._held)
        levels = {}
        for hypothesis in _countable(material.hypotheses, self._scene)[:_TRIED_COUNTED]:
            assert hypothesis.groups is not None
            fitted = estimate(material.train, hypothesis.groups, target=self._target)
            one = Counted(hypothesis.name, hypothesis.groups, fitted)
            levels[one] = one.levels(self._scene, held.source, held.label)

        def refined(one: Counted, firmness: float) -> np.ndarray:
            phi = p
            for level in levels[one]:
                phi = level.toward(phi, firmness)
            return phi

        chosen: list[Counted] = []
        while levels and len(chosen) < _MOST_COUNTED:
            pairs = [(one, firmness) for one in levels for firmness in _FIRMNESS.tolist()]
            best, firmness = max(pairs, key=lambda pair: self._nats(refined(*pair)))
            if (added := self._nats(refined(best, firmness)) - self._nats(p)) < self._least:
                break
            p, self._gain = refined(best, firmness), self._gain + added
            fitted = estimate(material.scene.data, best.grouping, target=self._target)
            chosen.append(replace(best, fitted=fitted, firmness=firmness))
            del levels[best]
        return tuple(chosen), p

    def _guests(self, head: Head, p: np.ndarray) -> tuple[Guest, ...]:
        """The learners that add to `p`, fitted on all data. One that fails stops nothing."""
        material, labels, tried = self._material, self._steps.label[self._held], []
        learners = list(material.learners)
        if self._needs_groups and self._target is None and len(self._steps) < _FEW_STEPS:
            learners.append(material.explainer)
        for learner in learners:
            try:
                model = learner.fit(material.plain[0], self._target, seed=material.seed)
                tried.append((learner, Guest(learner.name, model, 1).at(self._scene, head, labels)))
            except NotApplicable:
                continue
            except Exception as error:
                self.remarks.append(f"The learner {learner.name} failed: {failure(error)}.")
        while tried:
            shares = best_shares(np.array([p, *(q for _, q in tried)]), self._counts[self._held])
            members = [(share, q) for share, (_, q) in zip(shares[1:], tried, strict=True)]
            if shares[1:].min() < _FEW_HELD / 2:
                del tried[int(shares[1:].argmin())]
            elif self._nats(mixed(p, members)) - self._nats(p) < _LEAST_SHARE * self._gain / 4 + 1:
                break
            else:
                return tuple(
                    Guest(one.name, one.fit(material.plain[1], self._target, seed=material.seed), s)
                    for (one, _), s in zip(tried, shares[1:].tolist(), strict=True)
                )
        return ()


def _countable(hypotheses: Sequence[Hypothesis], scene: Scene) -> list[Hypothesis]:
    """Those with certain groups, the best of each miner first."""
    ranked, seen = list[tuple[int, Hypothesis]](), list[object]()
    for hypothesis in by_evidence(hypotheses):
        grouping = getattr(hypothesis.groups, "grouping", hypothesis.groups)
        if grouping not in seen and scene.timeline.groups(hypothesis.groups).is_certain:
            ranked.append((sum(h.miner == hypothesis.miner for _, h in ranked), hypothesis))
            seen.append(grouping)
    return [hypothesis for _, hypothesis in sorted(ranked, key=lambda pair: pair[0])]
