"""Fit one candidate on top of the model so far, with all the states that move."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqmine.effects import _kernels
from seqmine.effects.candidates import Candidate
from seqmine.effects.conditions import Finder
from seqmine.effects.fitting import Factor, Fit, as_sums
from seqmine.effects.model import Effect
from seqmine.evidence.gains import Clusters
from seqmine.evidence.quoting import FEWEST_UNITS

_MOST_ALIKE, _MOST_OPPOSITE = 3, 2  # states that one sentence names; for a hidden state, one more
# Naming one more state must gain these nats, and this share of what the effect has gained.
_OUTCOME_COST, _OUTCOME_SHARE = 5.0, 0.08
_INSTEAD = 0.7  # of the steps that a falling state loses


class Tried(NamedTuple):
    """A candidate with its fitted gain, and the model with it."""

    candidate: Candidate
    merit: float
    worth: float
    fit: Fit


def _sharpness(degrees: np.ndarray) -> float:
    """How much less probabilities vary than certain groups of their size would; 1 for those."""
    mean, variance = float(degrees.mean()), float(degrees.var())
    return max(mean * (1 - mean) / variance, 1.0) if variance > 1e-9 else 1.0


def _outcome_cost(degrees: np.ndarray) -> float:
    """A hidden state's miner has searched among the states already, and they move together."""
    return _OUTCOME_COST if _sharpness(degrees) == 1 else 0.5


@dataclass(frozen=True, eq=False)
class Trier:
    finder: Finder
    clusters: Clusters

    def tried(self, before: Fit, candidate: Candidate, like: Effect | None = None) -> Tried:
        """With the outcomes that it is `like`, or else its own and those that move with it."""
        finder, fit = self.finder, before.copy()
        steps, degrees = finder.covers.graded(candidate.terms)
        scope = finder.scope(candidate.terms)
        mean = float(degrees.mean()) if len(steps) == len(scope) and degrees.min() < 1 else 0.0
        start = before.log_likelihood(scope)
        effect = like or Effect((), (candidate.outcome,), candidate.sign)
        for n, index in enumerate((*effect.outcomes, *effect.opposite), 1):
            fit.add(Factor(steps, degrees, fit.layout.outcomes[index], mean), scope, n)
        if like is None:
            effect = self._with_more_outcomes(effect, candidate, before, fit, start)
        shares = tuple(float(finder.covers.holds(term).mean()) for term in candidate.terms)
        renewals = tuple(map(finder.covers.renewal, candidate.terms))
        effect = replace(effect, terms=candidate.terms, shares=shares, renewals=renewals)
        fit.effects = (*fit.effects, effect)
        named = _outcome_cost(degrees) * (
            len(effect.outcomes) - 1 + len(effect.opposite[effect.sign < 0 :])
        )
        candidate = candidate._replace(gain=fit.log_likelihood(scope) - start - named)
        dispersion, prices = self._dispersion(candidate, fit), finder.prices
        merit, worth = (price(candidate, dispersion) for price in (prices.merit, prices.worth))
        return Tried(candidate, merit, worth, fit)

    def _with_more_outcomes(
        self, effect: Effect, candidate: Candidate, before: Fit, fit: Fit, start: float
    ) -> Effect:
        """Add to `fit` the states that move too, both on their own and beside those named."""
        finder, source = self.finder, candidate.source
        has_own_slots = source is not None and len(source.bins) == 1
        n_slots = fit.offsets.shape[1] if has_own_slots else finder.n_common
        if n_slots < 3:
            return effect
        scope, (steps, degrees, first, mean) = finder.scope(candidate.terms), fit.factors[-1]

        def moved(model: Fit) -> np.ndarray:
            sums = model.of_slots(steps, n_slots, degrees)
            if mean:
                sums[:, 0] -= mean * model.of_slots(steps, n_slots)[:, 0]
            return sums

        alone, sharpness = moved(before), _sharpness(degrees)
        is_soft = sharpness > 1
        # 1 for a state that clearly moves as the first outcome does, and -1 for the opposite.
        ways = (
            effect.sign
            * np.sign(alone[:, 0])
            * (
                sharpness * alone[:, 0] ** 2
                > (1 - mean if is_soft else 4) * alone[:, 3] + (not is_soft)
            )
        )
        ways[np.arange(n_slots) == first.column] = 0
        whole, added = before.of_slots(scope, n_slots), list[int]()
        while ways.any():
            sums = moved(fit)
            room = {
                1: first.column >= 0 and np.sum(ways[added] > 0) < _MOST_ALIKE - 1 + is_soft,
                -1: np.sum(ways[added] < 0) < _MOST_OPPOSITE + is_soft,
            }
            gains = {
                slot: _kernels.gain(
                    as_sums(sums[slot]), as_sums(whole[slot] * [0, 1, 1, 1]), True, 0.0
                )[0]
                * sharpness
                for slot in np.flatnonzero(ways * effect.sign * sums[:, 0] > 0).tolist()
                if slot not in added and room[ways[slot]]
            }
            enough = _outcome_cost(degrees) + _OUTCOME_SHARE / (1 + is_soft) * (
                fit.log_likelihood(scope) - start
            )
            if not gains or max(gains.values()) < enough:
                break
            added.append(max(gains, key=gains.__getitem__))
            fit.add(
                Factor(steps, degrees, fit.layout.outcomes[added[-1]], mean), scope, len(added) + 1
            )
        # Where one state falls, say which takes its place, though that needs no weight of its own.
        instead = int(np.argmax(alone[:, 0] * (ways < 0)))
        is_falling = effect.sign < 0 and first.column >= 0 and not added and ways[instead] < 0
        if is_falling and alone[instead, 0] > -_INSTEAD * alone[first.column, 0]:
            added.append(instead)
            fit.add(Factor(steps, degrees, fit.layout.outcomes[instead], mean), scope, 2)
        fit.reorder_last(np.argsort(-ways[added], kind="stable"))  # as an effect lists them
        alike, opposite = (tuple(slot for slot in added if ways[slot] == way) for way in (1, -1))
        return replace(effect, outcomes=(*effect.outcomes, *alike), opposite=opposite)

    def _dispersion(self, candidate: Candidate, fit: Fit) -> float:
        """How much more the residuals vary across units than independent, whole steps would.

        It is at least 1, or the steps' mean weight if that is less: an outcome's steps weigh a
        fraction each, which shrinks their gain and its noise alike. It is vast for a condition
        that too few units have.
        """
        steps, options = self.finder.steps(candidate.terms), fit.options
        column, bit = fit.layout.outcomes[candidate.outcome]
        if column >= 0:
            came, chance = options.hit[steps] == column, fit.p[steps, column]
        else:
            came = options.bits[steps, options.hit[steps]] & bit > 0
            chance = np.einsum("ij,ij->i", fit.p[steps], options.bits[steps] & bit > 0)
        index, counts = self.clusters.index[steps], fit.counts[steps]
        if np.count_nonzero(np.bincount(index)) < min(FEWEST_UNITS, len(self.clusters.sizes)):
            return 1e9
        totals = np.bincount(index, counts * (came - chance))
        variances = counts * chance * (1 - chance)
        information = float(variances.sum()) + 1
        least = min(float(counts @ variances) + 1, information)
        return max(float(totals @ totals) + 1, least) / information
