"""Build an explanation on the mining part: add the effect that brings most, refit, and repeat."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from seqmine.effects._kernels import STAY
from seqmine.effects.candidates import Candidate
from seqmine.effects.conditions import MOST_TERMS, Finder
from seqmine.effects.fitting import Fit
from seqmine.effects.model import Covers, Groups, Source, Stage
from seqmine.effects.options import Layout, Placed
from seqmine.effects.outcomes import tells_time_left
from seqmine.effects.polishing import plainest, polished
from seqmine.effects.quoting import labels_in
from seqmine.effects.trying import Tried, Trier
from seqmine.evidence import Estimate
from seqmine.evidence.gains import Clusters
from seqmine.evidence.steps import Steps
from seqmine.mining.features import FIRST_NAMED, Binned, Feature, Term, Timeline

# This many conditions have their gain fitted, if its estimate is this share of the best one's.
_FINALISTS, _CLOSE = 3, 0.7
# An effect that is worth less than this, in nats, may be noise. The test part has the last word on
# it, but it ends the list. Below the second, chance gives such an effect in nearly every search.
_SURE, _HOPELESS = 3.0, -6.0
_TRIFLE = 0.012  # A list ends at an effect with a smaller share of its gain, or a third in merit.
_DOUBTFUL = 0.1  # A doubtful effect needs this share, or it would only lengthen a good list.
# A rival gains at least this share of what the chosen condition does, or is within these nats.
_RIVAL_SHARE, _RIVAL_NATS, _MOST_RIVALS = 0.75, 3.0, 2
_ALIKE = 0.4  # Two models whose hidden states correlate more have found the same.
_CORNER = 10.0  # nats, for an effect of who or when to take the place that is kept for it


class Rival(NamedTuple):
    """Another term in the place of `own`, one of an effect's, and the model with it."""

    term: Term
    own: Term
    stage: Stage


class Found(NamedTuple):
    """An effect, as the last of `stage`. `first_fit` is before the others were refitted."""

    stage: Stage
    first_fit: Stage
    rivals: tuple[Rival, ...]


class _Choice(NamedTuple):
    trier: Trier
    tried: Tried
    close: list[Candidate]


class Search:
    """The state of a search on some steps in memory."""

    def __init__(
        self,
        chain: Estimate,
        steps: Steps,
        features: Sequence[Feature],
        timeline: Timeline,
        finder: type[Finder] = Finder,
        time_used: np.ndarray | None = None,
    ) -> None:
        self.steps, self.layout = steps, Layout.of(chain, steps)
        covers, self.clusters = Covers(timeline, steps.event), Clusters.of(steps)
        source = Source(self.layout.sources)
        first, *others = (Binned.of(f, covers.values(f, keep=False)) for f in (source, *features))
        columns = [first, *(column for column in others if column.bins.min() < column.bins.max())]
        self.finder = finder(covers, columns, self.layout)
        self._trier = Trier(self.finder, self.clusters)
        circumstances = [column for column in columns if column.feature.is_circumstance]
        self._corner_trier = Trier(
            Finder(covers, [first, *circumstances], self.layout), self.clusters
        )
        options = Placed(self.layout, steps.data).options(steps.event, steps.label)
        self.fit = Fit.start(self.layout, options, steps.weighted(np.ones(len(steps))))
        self._start = self.fit.log_likelihood(self.finder.scope([]))
        self.found: list[Found] = []
        self._is_done = False
        self._time_used, self._of_time_left = time_used, 0.0

    @property
    def gain(self) -> float:
        """In nats, over the chain."""
        return self.fit.log_likelihood(self.finder.scope([])) - self._start

    @property
    def _news(self) -> float:
        """The gain, less that of effects that tell only how much time is left."""
        return self.gain - self._of_time_left

    def explain(self, most: int, corner: int) -> None:
        """Find up to `most` effects to tell.

        Two kinds would be crowded out: a sharp effect in a small corner, and a hidden state that
        moves many states a little. So each gets a try of its own where the list ends, and the row
        `corner` is kept for the first.
        """
        everything = np.ones(len(self.finder.columns), bool)
        while len(self.found) < most and not self._is_done:
            if len(self.found) + 1 == corner > 2 and (choice := self._corner()):
                self._tell(choice)
                continue
            choice = self._best(self._trier, everything)
            if choice and self._is_substantial(choice.tried):
                self._tell(choice)
                continue
            self._is_done = True
            soft = np.array([self._is_soft(column) for column in self.finder.columns])
            if (
                choice
                and soft[list(map(self.finder.prices.place, choice.tried.candidate.terms))].any()
            ):
                choice = self._best(self._trier, ~soft)  # A scrap of it would block the whole.
            self._tell_if_worth_a_test(choice)
            for _ in range(min(most - len(self.found), 2)):  # A miner has several kinds of model.
                self._tell_if_worth_a_test(self._hidden())
            if 0 < len(self.found) < most and (choice := self._corner()):
                self._tell(choice)

    def _is_substantial(self, tried: Tried) -> bool:
        is_clear = tried.merit >= _TRIFLE * self._news / 3
        return tried.worth >= _SURE and is_clear and tried.candidate.gain >= _TRIFLE * self._news

    def _tell_if_worth_a_test(self, choice: _Choice | None) -> None:
        if (
            choice
            and choice.tried.worth >= _HOPELESS
            and choice.tried.candidate.gain >= _DOUBTFUL * self._news
        ):
            self._tell(choice)

    def _is_soft(self, column: Binned) -> bool:
        """Whether it holds probabilistic groups."""
        feature, timeline = column.feature, self.finder.covers.timeline
        return isinstance(feature, Groups) and not timeline.groups(feature.grouping).is_certain

    def _hidden(self) -> _Choice | None:
        """The best of the probabilistic groups that no effect has told."""
        finder, choices = self.finder, []
        for column in filter(self._is_soft, finder.columns):
            n_groups = len(column.feature.labels)
            for place in range(FIRST_NAMED, FIRST_NAMED + (n_groups if n_groups > 2 else 1)):
                steps, degrees = finder.covers.graded([term := column.term(place, place)])
                sums = self.fit.of_slots(steps, finder.n_common, degrees)
                sums[:, 0] -= degrees.mean() * self.fit.of_slots(steps, finder.n_common)[:, 0]
                pulls = sums[:, 0] / np.sqrt(sums[:, 3] + 1)
                outcome = int(np.abs(pulls).argmax())
                candidate = Candidate((term,), outcome, 1 if pulls[outcome] > 0 else -1, 0, 1)
                if self._is_new(candidate):
                    choices.append(_Choice(self._trier, self._trier.tried(self.fit, candidate), []))
        return max(choices, key=lambda choice: choice.tried.worth, default=None)

    def extend(self, most: int) -> None:
        """Go on to `most` effects, only to predict: several from each search, and no rivals."""
        n_before, gain = -1, 0.0
        while n_before < len(self.fit.effects) < most and self.gain - gain > _TRIFLE * gain:
            gain = self.gain
            n_before, everything = len(self.fit.effects), np.ones(len(self.finder.columns), bool)
            leaders: dict[tuple[int, Term | None], Candidate] = {}
            for candidate in self.finder.beam(self.fit, everything):
                leaders.setdefault((candidate.outcome, candidate.source), candidate)
            for candidate in list(leaders.values())[: most - n_before]:
                again = self.finder.measured(self.fit, candidate.outcome, candidate.terms)
                if self.finder.prices.worth(again) >= 0:
                    tried = self._trier.tried(self.fit, again)
                    self.fit = tried.fit if tried.worth >= 0 else self.fit
            self._refit()

    def _refit(self) -> None:
        self.fit.settle(range(len(self.fit.factors)), self.finder.scope([]), rounds=3)

    def _tell(self, choice: _Choice) -> None:
        rivals = list(self._rivals(choice))
        # The rough gains may have misled, as they do for probabilistic groups.
        best = max([choice.tried, *(tried for _, _, tried in rivals)], key=lambda one: one.merit)
        if best is not choice.tried:
            rivals = [(own, term, choice.tried) for term, own, tried in rivals if tried is best]
        told = [
            Rival(term, own, one.fit.stage)
            for term, own, one in rivals
            if _differs(term, own, best.candidate, self)
        ]
        before, first_fit, self.fit = self.gain, best.fit.stage, best.fit
        self._refit()
        if self._time_used is not None:
            effect, mask = self.fit.effects[-1], self.finder.covers.mask
            scope = mask([effect.source] if effect.source else [])
            if tells_time_left(mask(effect.terms), scope, self._time_used):
                self._of_time_left += self.gain - before
        self.found.append(Found(self.fit.stage, first_fit, tuple(told)))

    def _best(self, trier: Trier, allowed: np.ndarray) -> _Choice | None:
        finder, finalists = trier.finder, dict[object, Candidate]()
        for candidate in filter(self._is_new, finder.beam(self.fit, allowed)):
            features = frozenset(id(term.feature) for term in candidate.terms)
            finalists.setdefault((features, candidate.source), candidate)
        merits = [finder.prices.merit(candidate) for candidate in finalists.values()]
        n_close = sum(merit >= min(_CLOSE * merits[0], merits[0] - _SURE) for merit in merits)
        choices = self._chosen(
            trier, self.fit, list(finalists.values())[: min(n_close, _FINALISTS)]
        )
        best = max(choices, key=lambda choice: choice.tried.merit, default=None)
        if best and allowed[0] and self.layout.outcomes[best.tried.candidate.outcome].bit > STAY:
            # A relation to the past changes the rows much, which the rough gains don't foresee.
            # So look once more, from the rows as they have become.
            fit, outcome = best.tried.fit.without_last(), best.tried.candidate.outcome
            sources = [term for term in [best.tried.candidate.source] if term]
            longer = finder.grown(fit, finder.refinements(fit, outcome, sources, 6), MOST_TERMS - 1)
            choices = self._chosen(trier, fit, list(filter(self._is_new, longer))[:2])
            best = max([best, *choices], key=lambda choice: choice.tried.merit)
        return best

    def _chosen(self, trier: Trier, fit: Fit, candidates: list[Candidate]) -> Iterator[_Choice]:
        versions = [polished(trier.finder, fit, candidate) for candidate in candidates]
        if fit.counts.min() < 1:
            # Polishing prices a term by whole steps, so it may drop one that lighter steps support.
            versions += [
                (whole, [])
                for whole, (short, _) in zip(candidates, versions, strict=True)
                if len(short.terms) == (short.source is not None)
            ]
        for candidate, close in {one.key: (one, close) for one, close in versions}.values():
            if self._is_new(candidate):
                again = trier.finder.measured(self.fit, candidate.outcome, candidate.terms)
                yield _Choice(trier, trier.tried(self.fit, again), close)

    def _is_new(self, candidate: Candidate) -> bool:
        """Whether it repeats neither an effect's terms, nor a hidden state that is told."""
        timeline = self.finder.covers.timeline
        has_condition = len(candidate.terms) > (candidate.source is not None)
        if not has_condition and self.layout.outcomes[candidate.outcome].bit <= STAY:
            return False  # The chain says that already.

        hidden = [
            (t, d) for t in candidate.terms if (d := t.feature.degrees(timeline, t)) is not None
        ]
        for effect in self.fit.effects:
            if set(effect.terms) == set(candidate.terms) and candidate.outcome in effect.outcomes:
                return False
            for (term, degrees), told in product(hidden, effect.terms):
                if (others := told.feature.degrees(timeline, told)) is not None:
                    is_third = term.feature is told.feature and len(term.feature.labels) > 2
                    if abs(_correlation(degrees, others)) > (0.99 if is_third else _ALIKE):
                        return False
        return True

    def _corner(self) -> _Choice | None:
        told = {term.feature for effect in self.fit.effects for term in effect.terms}
        trier = self._corner_trier
        allowed = np.array([False, *(c.feature not in told for c in trier.finder.columns[1:])])
        best = self._best(trier, allowed) if allowed.any() else None
        if best is None or best.tried.worth < _CORNER:
            return None
        places = map(trier.finder.prices.place, best.tried.candidate.terms)
        return best if allowed[list(places)].any() else None

    def _rivals(self, choice: _Choice) -> Iterator[tuple[Term, Term, Tried]]:
        """Terms that can take the place of one, cover like steps, and gain nearly as much."""
        finder, chosen = choice.trier.finder, choice.tried.candidate
        rough = finder.measured(self.fit, chosen.outcome, chosen.terms).gain
        mask, taken = finder.covers.mask(chosen.terms), list[Feature]()
        for other in sorted(choice.close, key=lambda candidate: -candidate.gain):
            term, features = plainest(finder, other.terms[-1]), [t.feature for t in other.terms]
            own = [t for t in chosen.terms if t is not chosen.source and t.feature not in features]
            if len(own) != 1 or term.feature in taken or len(taken) == _MOST_RIVALS:
                continue
            terms = [*(t for t in chosen.terms if t is not own[0]), term]
            theirs = finder.covers.mask(terms)
            if 2 * np.count_nonzero(mask & theirs) < np.count_nonzero(mask | theirs):
                continue
            rival = finder.measured(self.fit, chosen.outcome, terms)
            is_close = rival.gain >= min(_RIVAL_SHARE * rough, rough - _RIVAL_NATS)
            if is_close and rival.sign == chosen.sign and self._is_new(rival):
                taken.append(term.feature)
                yield (
                    term,
                    own[0],
                    choice.trier.tried(self.fit, rival, choice.tried.fit.effects[-1]),
                )


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    one, other = one - one.mean(), other - other.mean()
    return float((one * other).sum() / (np.sqrt((one**2).sum() * (other**2).sum()) or 1))


def _differs(one: Term, other: Term, chosen: Candidate, search: Search) -> bool:
    """Whether two terms tell different stories, and don't just put one thing in two ways."""
    if one.feature.miner == other.feature.miner == "attributes":
        return True
    names = [set(labels_in(str(term))) for term in (one, other)]
    if one.feature.is_of_current_state != other.feature.is_of_current_state:
        # To speak of the current state is to name the one that most of the effect's steps leave.
        sizes = np.bincount(search.steps.source[search.finder.covers.mask(chosen.terms)])
        texts, most = search.steps.data.alphabet.texts, np.flatnonzero(2 * sizes > sizes.sum())
        names[other.feature.is_of_current_state] = {texts[code] for code in most}
    holds = search.finder.covers.holds
    return not set.intersection(*names) and not np.array_equal(holds(one), holds(other))
