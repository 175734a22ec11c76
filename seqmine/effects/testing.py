"""Count each effect in the test part, and test it against the model of the effects above it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from seqmine.data import pack, starts_of_runs
from seqmine.data.weighting import at, own_weights, weighted_median
from seqmine.effects._kernels import STAY
from seqmine.effects.illustrations import Course, Illustration, Periods, Stretches
from seqmine.effects.model import Covers, Effect, EffectModel, Groups, Stage, of_labels
from seqmine.effects.options import Options, Placed
from seqmine.effects.outcomes import areas_by_step, entries, tells_time_left
from seqmine.effects.search import Found, Rival
from seqmine.evidence import Target, register
from seqmine.evidence.gains import Clusters, Gain, Score
from seqmine.evidence.quoting import FEWEST_UNITS
from seqmine.evidence.steps import Steps
from seqmine.evidence.verdicts import ALPHA
from seqmine.mining.features import Timeline
from seqmine.mining.phrases import span
from seqmine.targets.stepwise import Stop, Wait, waits

_LEAST_LEAD = 1.0  # nats; two fits of the same condition differ by less
# A condition that picks the steps near the log's end, or avoids them, has a share of them that
# differs by this much from the other steps'.
_NEAR_END = 0.05
_PARTS_OF_WINDOW = 10  # Comparable sequences are in the same part of a target's window.
_DRAWN = 50_000  # steps, at most, for a rate over time; more would look the same


@register("effects.rates")
@dataclass(frozen=True)
class Rates:
    """How often some outcomes came where a condition held, and how often they were expected.

    The p-values are one-sided: for the claimed direction, and for the other.
    """

    observed: float
    expected: float
    std_error: float  # of their difference
    p_value: float
    p_reversed: float


@register("effects.medians")
@dataclass(frozen=True)
class Medians:
    """Of the waits where a condition holds, in seconds if the times are dated."""

    observed: float
    expected: float
    otherwise: float | None
    is_dated: bool
    # After each of several named states, whose waits together would mix unlike things.
    by_source: tuple[tuple[str, Medians], ...] = field(default=(), metadata={"added": True})


@register("effects.measures")
@dataclass(frozen=True)
class Measured:
    """All that the test part says of one row."""

    rates: Rates
    steps: int
    units: int
    gain: Gain
    otherwise: float | None = None  # the rate after the same sources, where the condition fails
    opposite: Rates | None = None
    tied_share: float = 0.0
    rivals: tuple[str, ...] = ()  # the terms that the data can't rule out
    better_rival: str = ""
    medians: Medians | None = None
    sequences: int | None = None  # For an outcome, the rates are among these, and not among steps.
    unmatched: int = 0  # further sequences with the condition, which have no comparable ones
    is_step_alone: bool = False  # of a stop: the condition says only how far the sequence is
    illustration: Illustration | None = field(default=None, metadata={"added": True})
    is_weighted: bool = field(default=False, metadata={"added": True})  # the rates, not the counts
    # Of an outcome within a fixed window: the condition says only how much of that has passed.
    is_time_left: bool = field(default=False, metadata={"added": True})


def as_told(effect: Effect, model: EffectModel) -> Effect:
    """Of a target's two labels, a sentence speaks of the second."""
    if model.targets is None or len(model.targets) != 2 or effect.outcomes == (1,):
        return effect
    return replace(effect, outcomes=(1,), sign=-effect.sign)


def may_tell_the_date(effect: Effect) -> bool:
    """Dates, attributes and a miner's groups may; what a sequence has done so far does not."""
    return any(t.feature.is_circumstance or isinstance(t.feature, Groups) for t in effect.terms)


def _follows_the_end(
    effect: Effect, doubtful: np.ndarray, inside: np.ndarray, rest: np.ndarray
) -> bool:
    """Whether the condition may stand for the log's end, near which only quick steps are seen.

    It must then also hold without the doubtful steps.
    """
    if not (may_tell_the_date(effect) and inside.any() and rest.any()):
        return False
    return bool(abs(doubtful[inside].mean() - doubtful[rest].mean()) > _NEAR_END)


@dataclass(frozen=True, eq=False)
class Examiner:
    """A model, and test steps in memory. The log's end may have changed the `doubtful` ones."""

    model: EffectModel
    steps: Steps
    clusters: Clusters
    target: Target | None = None
    doubtful: np.ndarray | None = None

    @cached_property
    def _placed(self) -> Placed:
        return Placed(self.model.layout, self.steps.data)

    @cached_property
    def _options(self) -> Options:
        return self._placed.options(self.steps.event, self.steps.label)

    @cached_property
    def _covers(self) -> Covers:
        return Covers(Timeline(self.steps.data), self.steps.event)

    @cached_property
    def _counts(self) -> np.ndarray:
        return self.steps.weighted(np.ones(len(self.steps)))

    @cached_property
    def _swapped(self) -> tuple[Options, np.ndarray]:
        """The options, and the labels, if each step had that of another unit's from its source.

        If only the source matters, these are as likely as the true ones. That holds however badly
        the chain is estimated, as it is among rare states.
        """
        steps = self.steps
        order = np.lexsort((steps.keys(0), steps.source))
        starts = np.flatnonzero(starts_of_runs(steps.source[order]))
        following = np.arange(1, len(order) + 1)
        following[np.append(starts[1:], len(order)) - 1] = starts
        donor = np.empty_like(order)
        donor[order] = order[following]
        is_own = self.clusters.index[donor] == self.clusters.index
        labels = np.where(is_own, steps.label, steps.label[donor])
        return self._placed.options(steps.event, labels), labels

    def _over_swapped(self, leads: np.ndarray) -> Gain:
        """The mean lead. Each label counts in two units' leads, which can double the variance."""
        gain = self.clusters.gain(leads)
        return replace(gain, std_error=gain.std_error * 2**0.5)

    def _predicted(self, stage: Stage) -> np.ndarray:
        return stage.predicted(self.model.layout, self._options, self._covers, slice(None))

    def _nats(self, p: np.ndarray) -> np.ndarray:
        return np.log(of_labels(p, self._options))

    def measure(self, found: Sequence[Found] = ()) -> tuple[list[Measured], Gain]:
        """Each row, and the gain of all together. `found` has the rivals."""
        p, rows = self._options.base, []
        first = nats = self._nats(p)
        for index, stage in enumerate(self.model.stages):
            above, before, p = p, nats, self._predicted(stage)
            nats = self._nats(p)
            gain = self.clusters.gain(nats - before)
            rows.append(self._row(index, above, gain, found[index] if found else None))
        if self.model.spread is not None:
            row, nats = self._spread(p, nats)
            rows.append(row)
        rows = [replace(row, is_weighted=self.steps.data.weight is not None) for row in rows]
        return rows, self.clusters.gain(nats - first)

    def areas(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions × labels: the sequences, and how well all the effects rank them."""
        return areas_by_step(self.steps, self._predicted(self.model.stage))

    def _row(self, index: int, p: np.ndarray, gain: Gain, found: Found | None) -> Measured:
        effect = as_told(self.model.stage.effects[index], self.model)
        inside, source = self._covers.mask(effect.terms), effect.source
        scope = self._covers.mask([source] if source else [])
        members = self._members(effect.outcomes)
        came = members[np.arange(len(members)), self._options.hit]
        rest, counts = scope & ~inside, self._counts
        hits = np.flatnonzero(inside & came if effect.sign > 0 else inside)
        opposite = None
        if effect.opposite:
            opposite = self._rates(inside, scope, effect.opposite, -effect.sign, p)
        touched, shares = self._covers.graded(effect.terms)
        degrees = np.bincount(touched, shares, len(inside)) if (shares < 1).any() else None
        rates = self._rates(inside, scope, effect.outcomes, effect.sign, p, degrees)
        if self.doubtful is not None and _follows_the_end(effect, self.doubtful, inside, rest):
            sure = ~self.doubtful
            again = self._rates(inside & sure, scope & sure, effect.outcomes, effect.sign, p)
            rates = replace(rates, p_value=max(rates.p_value, again.p_value))
        measured = Measured(
            rates,
            int(inside.sum()),
            self.steps.n_units(np.flatnonzero(inside)),
            gain,
            float(np.average(came[rest], weights=counts[rest])) if rest.any() else None,
            opposite,
            float(self.steps.are_tied(hits).mean()) if len(hits) else 0.0,
            *(self._rivals(found) if found else ()),
        )
        measured = replace(
            measured, illustration=self._illustration(effect, inside, members, came, p)
        )
        if not measured.steps:
            return measured
        if self.target is None:
            is_panel = bool(self.steps.data.origin.step_names)
            if is_panel and self._is_the_calendar(effect.sign, inside, scope, members):
                return replace(measured, rates=replace(rates, p_value=1.0))
            return measured
        if self.target.per_sequence:
            return self._by_sequence(measured, index, inside, scope, came)
        if isinstance(self.target, Stop):
            return self._at_equal_steps(measured, effect, inside, scope, p)
        if isinstance(self.target, Wait):
            medians = self._medians(inside, scope, p, is_dated := self.target.is_dated)
            if source and len(source.bins) > 1:
                masks = (self._covers.holds(replace(source, bins=(b,))) for b in source.bins)
                each = tuple(
                    (state, self._medians(inside, own, p, is_dated))
                    for state, own in zip(source.labels, masks, strict=True)
                    if (inside & own).any()
                )
                medians = replace(medians, by_source=each)
            return replace(measured, medians=medians)
        return measured

    @property
    def _fewest(self) -> int:
        return min(FEWEST_UNITS, len(self.clusters.sizes))

    @cached_property
    def _periods(self) -> tuple[Periods, np.ndarray]:
        periods = Periods.of(self.steps.data)
        return periods, periods.at(self.steps.data)

    def _illustration(
        self,
        effect: Effect,
        inside: np.ndarray,
        members: np.ndarray,
        came: np.ndarray,
        p: np.ndarray,
    ) -> Illustration | None:
        """A sequence with an outcome counts at its first step where the condition holds."""
        steps, target, (periods, period) = self.steps, self.target, self._periods
        per_sequence = target is not None and target.per_sequence
        # In a panel, sentences name the column that a step leads into.
        ahead = int(target is None and bool(periods.names))

        def counted(mask: np.ndarray) -> np.ndarray:
            found = np.flatnonzero(mask)
            found = found[starts_of_runs(steps.sequence[found])] if per_sequence else found
            return found[:: len(found) // _DRAWN + 1]

        if not len(own := counted(inside)):
            return None
        undated = [term for term in effect.terms if not term.feature.is_date]
        is_dated = len(undated) < len(effect.terms)
        drawn = counted(self._covers.mask(undated)) if is_dated else own
        weights = steps.data.weights[steps.sequence[drawn]]
        chances = None if is_dated or per_sequence else (p[drawn] * members[drawn]).sum(axis=1)
        course = Course.of(
            periods, period[steps.event[drawn] + ahead], weights, came[drawn], chances
        )
        if is_dated:
            during = period[steps.event[own] + ahead]
            course = replace(course, during=(int(during.min()), int(during.max())))
        fitting = own[came[own] == (effect.sign > 0)]
        if effect.sign < 0 and effect.opposite:
            instead = self._members(effect.opposite)[fitting, self._options.hit[fitting]]
            fitting = fitting[instead] if instead.any() else fitting
        stretches = Stretches.of(steps.data, steps.event[fitting])
        texts = steps.data.alphabet.texts
        if not isinstance(target, Wait):
            is_stop = isinstance(target, Stop)
            found = stretches.examples(texts, 0) if is_stop else stretches.examples(texts)
            return Illustration(course, tuple(found))
        found = stretches.examples(texts, 1)
        lengths = waits(steps.data, np.array(list(found.values()), int)).tolist()
        pairs = zip(found, lengths, strict=True)
        return Illustration(
            course, tuple(replace(e, wait=span(x, target.is_dated)) for e, x in pairs)
        )

    def _is_the_calendar(
        self, sign: int, inside: np.ndarray, scope: np.ndarray, members: np.ndarray
    ) -> bool:
        """Whether the plain counts are clearly reversed within a panel's columns, and only there.

        Long spells occur only in the late columns. If everyone moves more in those, long spells
        seem fragile, although they last longer than the short ones beside them.
        """
        data, chain = self.steps.data, self._options.base
        keys = pack(data.steps[self.steps.event], self.steps.source, len(data.alphabet))
        whole, within = (
            self._score(inside, scope, members, chain, strata).p_value(-sign)
            for strata in (None, np.unique_inverse(keys).inverse_indices)
        )
        return within <= ALPHA < whole

    def _at_equal_steps(
        self,
        measured: Measured,
        effect: Effect,
        inside: np.ndarray,
        scope: np.ndarray,
        p: np.ndarray,
    ) -> Measured:
        """The effect must also hold among sequences that have come as far, as in a log-rank test.

        The chance of stopping mostly changes with the step, by a curve that no few rows fit. All
        that builds up along a sequence would otherwise be confirmed for the rest of that curve.
        """
        step = self.steps.data.steps[self.steps.event]
        if not np.intersect1d(step[inside], step[scope & ~inside]).size:
            return replace(measured, is_step_alone=effect.source is None)
        score = self._score(inside, scope, self._members(effect.outcomes), p, step)
        p_value = max(measured.rates.p_value, score.p_value(effect.sign))
        return replace(measured, rates=replace(measured.rates, p_value=p_value))

    def _by_sequence(
        self,
        measured: Measured,
        index: int,
        inside: np.ndarray,
        scope: np.ndarray,
        came: np.ndarray,
    ) -> Measured:
        """The rates of sequences. The effect must hold among them, and also among the steps."""
        effects, above = self.model.stage.effects, np.zeros(scope.sum(), np.int64)
        for earlier in effects[:index]:
            keys = pack(above, self._covers.mask(earlier.terms)[scope], 2)
            above = np.unique(keys, return_inverse=True)[1]
        if (used := self.target.time_used(self.steps) if self.target else None) is not None:
            part = (used[scope] * _PARTS_OF_WINDOW).astype(np.int64)
            above = pack(above, part, _PARTS_OF_WINDOW + 1)
        owners = self.steps.sequence[scope], self.clusters.index[scope]
        weights = at(own_weights(self.steps.data), owners[0])
        found = entries(inside[scope], came[scope], above, *owners, weights)
        sign, of_steps = as_told(effects[index], self.model).sign, measured.rates
        units = self.steps.n_units(np.flatnonzero(scope)[found.steps])
        is_clear = (found.observed - found.comparable) * sign > 0 and units >= self._fewest
        is_time_left = tells_time_left(inside, scope, used)
        is_clear &= not (is_time_left or (used is not None and found.is_step_alone))
        p_value = max(of_steps.p_value, found.score.p_value(sign)) if is_clear else 1.0
        p_reversed = max(of_steps.p_reversed, found.score.p_value(-sign))
        rates = Rates(found.observed, found.comparable, found.std_error, p_value, p_reversed)
        return replace(
            measured,
            rates=rates,
            units=units,
            sequences=len(found.steps),
            unmatched=found.n_unmatched,
            otherwise=None,
            opposite=None,
            is_time_left=is_time_left,
        )

    def _medians(
        self, inside: np.ndarray, scope: np.ndarray, p: np.ndarray, is_dated: bool
    ) -> Medians:
        """Expected: the waits after the same states, with slow ones as common as `p` has them."""
        inside, label, p = inside[scope], self.steps.label[scope], p[scope]
        lengths, source = waits(self.steps.data, self.steps.event[scope]), self.steps.source[scope]
        cell = pack(source, label, 2)
        counts, own = self._counts[scope], at(self.steps.weight, scope)
        due = np.column_stack([np.bincount(source, counts * inside * slow) for slow in p.T[:2]])
        weights = counts * due.ravel()[cell] / np.bincount(cell, counts)[cell]
        expected = np.quantile(lengths, 0.5, weights=weights, method="inverted_cdf")
        otherwise = None if inside.all() else weighted_median(lengths[~inside], at(own, ~inside))
        observed = weighted_median(lengths[inside], at(own, inside))
        return Medians(observed, float(expected), otherwise, is_dated)

    def _members(self, outcomes: Sequence[int]) -> np.ndarray:
        """Steps × columns."""
        members = np.zeros(self._options.bits.shape, bool)
        for column, bit in (self.model.layout.outcomes[index] for index in outcomes):
            if column >= 0:
                members[:, column] = True
            else:
                members |= self._options.bits & bit > 0
        return members

    def _rates(
        self,
        inside: np.ndarray,
        scope: np.ndarray,
        outcomes: Sequence[int],
        sign: int,
        p: np.ndarray,
        degrees: np.ndarray | None = None,
    ) -> Rates:
        """The rates where the condition holds.

        For a hidden state, that is where it is the likeliest. These rates must then hold at 5%, and
        its probabilities, the `degrees`, give the p-value.
        """
        if not inside.any():
            return Rates(0.0, 0.0, 1.0, 1.0, 1.0)
        layout, options, members = self.model.layout, self._options, self._members(outcomes)
        score, size = self._score(inside, scope, members, p), float(self._counts @ inside)
        came = members[np.arange(len(inside)), options.hit]
        observed, total = float(self._counts @ (came & inside) / size), score.total
        p_value, n_clusters = score.p_value(sign), score.n_clusters
        if degrees is not None and p_value <= ALPHA:
            p_value = self._score(degrees, scope, members, p).p_value(sign)
        if n_clusters < self._fewest:
            p_value = 1.0
        elif not layout.is_dense and layout.outcomes[outcomes[0]].bit > STAY:
            lead = came.astype(float) - members[np.arange(len(came)), self._swapped[0].hit]
            p_value = max(p_value, self._over_swapped(lead * inside).p_value(sign))
        expected = min(max(observed - total / size, 0.0), 1.0)
        return Rates(observed, expected, score.std_error / size, p_value, score.p_value(-sign))

    def _score(
        self,
        degrees: np.ndarray,
        scope: np.ndarray,
        members: np.ndarray,
        p: np.ndarray,
        strata: np.ndarray | None = None,
    ) -> Score:
        """A score test, clustered by unit.

        The claim's indicator is centred within each source, so a first-order row that differs in
        the test part, for everyone, counts for nothing. The expected rate allows for that too.
        Other `strata` take the place of the sources.
        """
        steps, n_slots = np.flatnonzero(scope), self.model.layout.slots.shape[1]
        source = (self.steps.source if strata is None else strata)[steps]
        counts, hit = self._counts[steps], self._options.hit[steps]
        mean, square, own = np.zeros((3, len(steps)))
        claimed = degrees[steps].astype(float)
        for column in np.flatnonzero(members.any(axis=0)):
            x, chance = claimed * members[:, column][steps], p[:, column][steps].astype(float)
            if column <= n_slots:  # The columns beyond hold other states at each step.
                weights = counts * chance * (1 - chance)
                sums, sizes = np.bincount(source, weights * x), np.bincount(source, weights)
                x -= (sums / (sizes + 1e-12))[source]
            mean += chance * x
            square += chance * x * x
            own += (hit == column) * x
        index, variances = self.clusters.index[steps], counts * (square - mean**2)
        totals = np.bincount(index, counts * (own - mean))
        informations = np.bincount(index, variances)
        total = float(totals.sum())
        spread = Score.spread_of(totals, informations, total, float(informations.sum()))
        n_clusters = np.count_nonzero(np.bincount(self.clusters.index[degrees > 0]))
        return Score(total, float(counts @ variances), spread, int(n_clusters))

    def _rivals(self, found: Found) -> tuple[tuple[str, ...], str]:
        """Those that don't predict clearly worse, and one that clearly beats an attribute."""
        own = self._nats(self._predicted(found.first_fit)) if found.rivals else 0
        terms = list(map(str, found.stage.effects[-1].conditions))
        rivals = [rival for rival in found.rivals if str(rival.term) not in terms]

        def said(rival: Rival) -> str:
            return f"{rival.term}" + f" (in place of: {rival.own})" * (len(terms) > 1)

        leads = {
            said(rival): self.clusters.gain(own - self._nats(self._predicted(rival.stage)))
            for rival in rivals
        }
        least = _LEAST_LEAD / np.log(2) / self._counts.sum()

        def is_clear(lead: Gain, sign: int, alpha: float) -> bool:
            return sign * lead.bits > least and lead.p_value(sign) <= alpha

        left = tuple(words for words, lead in leads.items() if not is_clear(lead, 1, ALPHA))
        # An attribute that only goes along with the true one must not pass for it.
        of_attributes = [said(rival) for rival in rivals if rival.own.feature.miner == "attributes"]
        return left, next(
            (words for words in of_attributes if is_clear(leads[words], -1, ALPHA / 2)), ""
        )

    def _spread(self, p: np.ndarray, before: np.ndarray) -> tuple[Measured, np.ndarray]:
        """Its rates are the geometric mean probability of what came, with it and without."""
        spread, steps, timeline = self.model.spread, self.steps, self._covers.timeline
        assert spread is not None
        tilted = spread.tilted(p, self._options.rows, timeline, steps.event)

        def with_spread(options: Options, labels: np.ndarray) -> np.ndarray:
            return np.log(spread.refined(of_labels(tilted, options), timeline, steps.event, labels))

        nats = with_spread(self._options, steps.label)
        by_chance = with_spread(*self._swapped) - np.log(of_labels(p, self._swapped[0]))
        gain = self.clusters.gain(nats - before)
        lead = self._over_swapped(nats - before - by_chance)
        observed, expected = (
            float(np.exp(np.average(x, weights=self._counts))) for x in (nats, before)
        )
        error = observed * gain.std_error * np.log(2)
        rates = Rates(
            observed, expected, error, max(gain.p_value(1), lead.p_value(1)), gain.p_value(-1)
        )
        return Measured(rates, len(steps), steps.n_units(np.arange(len(steps))), gain), nats
