"""Any hypothesis of a run as a model that predicts and generates."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import Alphabet, AnyData, Sequences, in_memory, offsets_of, starts_of_runs
from seqmine.data.lists import from_event_codes
from seqmine.errors import InputError, whole_number
from seqmine.evidence import Assignment, Hypothesis, Model, register
from seqmine.evidence.beliefs.stepwise import StepBelief, renewal
from seqmine.evidence.boundaries import Boundaries, plain
from seqmine.evidence.groups.base import describe
from seqmine.evidence.models import likeliest_of_rows
from seqmine.evidence.predicting import next_rows, observed_probabilities, prior_mean
from seqmine.evidence.scoring import Scoring
from seqmine.evidence.steps import Steps, with_next_event

# A group may depend on the whole past, so each drawn step looks at its sequence anew.
LONGEST_SAMPLE = 2000


_MOST_GROUPS = 64


@register("run.prediction")
@dataclass(frozen=True)
class Prediction:
    """The κ that a hypothesis predicts best with, and the sizes of its largest groups.

    `renewal` is the chance that a sample draws its group anew at a step.
    """

    kappa: float
    groups: tuple[tuple[Any, float], ...] = ()
    renewal: float = field(default=0.0, metadata={"added": True})

    @classmethod
    def of(cls, scoring: Scoring) -> Prediction:
        labels = scoring.groups.labels
        if len(labels) == 1:
            return cls(scoring.kappa, ((plain(labels[0]), 1.0),))
        sums = scoring.question.steps.map(_group_counts, scoring.groups.parts).total()
        (changes, pairs), (steps, firsts) = sums[:2], sums[2:].reshape(2, -1)
        # A group that lasts is drawn per sequence, so long sequences must not count for more.
        sizes = steps if changes else firsts
        largest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_GROUPS)]
        groups = tuple((plain(labels[g]), float(sizes[g])) for g in largest)
        return cls(scoring.kappa, groups, renewal(changes, pairs, sizes[largest]))


def _group_counts(steps: Steps, groups: Assignment) -> np.ndarray:
    """Changes of group, and chances for one; then each group's steps, and its first steps."""
    if groups.pooled is not None:
        steps, groups = steps.take(~groups.pooled), groups.take(~groups.pooled)
    values, follows = groups.values, ~starts_of_runs(steps.sequence)
    if not groups.is_certain:
        values = steps.weighted(values.T)
        return np.concatenate([[0, 0], values.sum(axis=1), values[:, ~follows].sum(axis=1)])
    changes = np.count_nonzero(follows & starts_of_runs(values))
    weights, n = steps.weighted(np.ones(len(steps))), len(groups.labels)
    sizes = np.bincount(values, weights, n), np.bincount(values[~follows], weights[~follows], n)
    return np.concatenate([[changes, np.count_nonzero(follows)], *sizes])


@register("run.model")
@dataclass(frozen=True, eq=False, repr=False)
class FindingModel(Model):
    """Predicts with the prior mean of a hypothesis, as the ranking's gain does.

    First states and ends come from `boundaries`, and depend on no group.
    """

    hypothesis: Hypothesis
    boundaries: Boundaries
    prediction: Prediction

    def __repr__(self) -> str:
        return f"<Model {self.hypothesis.name!r}, over {len(self.boundaries.states):,} states>"

    def _with_own_states(self, data: AnyData) -> Sequences:
        """So that a prediction doesn't depend on which states the other sequences have."""
        found, own = in_memory(data, "A prediction"), self.boundaries.states
        items = (i for s in own.labels for i in (s if isinstance(s, frozenset) else (s,)))
        states = tuple(Alphabet(found.states).extended(items).labels)
        return replace(found, states=states, inherited=own)

    def log_probabilities(self, data: AnyData) -> np.ndarray:
        found = self._with_own_states(data)
        if not found.n_transitions:
            return np.empty(0)
        phi = observed_probabilities(self.hypothesis, found)
        return np.log(prior_mean(phi, self.prediction.kappa, len(found.alphabet)))

    def _after(self, data: Sequences, events: np.ndarray, groups: Assignment | None = None) -> Any:
        """Blocks of places in `events`, with each state's chance of coming next."""
        longer = with_next_event(data)
        groups = groups or self.hypothesis.assign(longer).take(events)
        for chosen, phi in next_rows(self.hypothesis, longer, groups, events):
            yield chosen, prior_mean(phi, self.prediction.kappa, len(data.alphabet))

    def _after_last(self, data: Sequences, groups: Assignment | None = None) -> Any:
        """The same for sequences, which all have events."""
        return self._after(data, data.offsets[1:] - 1, groups)

    @property
    def states(self) -> Alphabet:
        return self.boundaries.states

    def next_probabilities(self, data: Sequences, events: np.ndarray) -> np.ndarray:
        """These events × `states`: the chance of each coming next, given that one comes."""
        found = self._with_own_states(data)
        p = np.empty((len(events), len(found.alphabet)))
        for chosen, some in self._after(found, events):
            p[chosen] = some
        return p[:, : len(self.states)]

    def predict_next(self, data: AnyData, top: int = 3) -> pl.DataFrame:
        found, top = self._with_own_states(data), whole_number("top", top, 1)
        found = found.take(found.lengths > 0)
        rows = self._after_last(found) if len(found) else ()
        stops = self.boundaries.chances_of_ending(found)
        return likeliest_of_rows(found, found.alphabet, rows, stops, top)

    def sample(self, n: int = 1, length: Any = None, *, seed: int = 0) -> Sequences:
        """Draw sequences, as `Model.sample` describes.

        Groups that need attributes or times are drawn as often as the test data had them, and
        change as often. They become the attribute `group`. A sequence has at most 2,000 events.
        """
        n, rng = whole_number("n", n, 1), np.random.default_rng(whole_number("seed", seed))
        bounds, states = self.boundaries, self.boundaries.states
        if length is None and bounds.ends is None:
            length = bounds.length or math.inf
        elif length is not None:
            whole_number("length", length, 1)
        if (longest := length or LONGEST_SAMPLE) > LONGEST_SAMPLE:
            cause = "This run doesn't say how sequences end. " * (longest == math.inf)
            raise InputError(f"{cause}Give length=, of at most {LONGEST_SAMPLE:,} events.")
        codes, lengths = np.zeros((n, min(longest, 64)), np.int32), np.ones(n, np.int64)
        codes[:, 0] = rng.choice(len(states), n, p=bounds.starts / bounds.starts.sum())
        if isinstance(belief := self.hypothesis.beliefs, StepBelief):
            bare = self._sequences(codes[:1], lengths[:1])
            self = replace(self, hypothesis=Hypothesis("drawn", belief.for_generating(bare, seed)))
        groups, going = self._drawn_groups(codes[:, 0], rng), np.arange(n)
        held = []  # per step, the groups of the sequences that had an event there
        for step in range(1, longest + 1):
            if groups is not None and self.prediction.renewal:
                anew = going[rng.random(len(going)) < self.prediction.renewal]
                groups.values[anew] = self._draw(len(anew), rng)
                held.append((going, groups.values[going]))
            if step == longest:
                break
            if step == codes.shape[1]:
                codes = np.hstack([codes, codes])
            so_far = self._sequences(codes[going, :step], lengths[going])
            so_far = replace(so_far, id_column=pl.Series(going))
            goes_on = rng.random(len(going)) >= bounds.chances_of_ending(so_far)
            if not len(going := going[goes_on]):
                break
            for chosen, p in self._after_last(so_far.take(goes_on), groups and groups.take(going)):
                drawn = (p.cumsum(axis=1)[:, :-1] < rng.random((len(chosen), 1))).sum(axis=1)
                codes[going[chosen], step] = drawn
            lengths[going] += 1
        drawn = replace(self._sequences(codes, lengths), inherited=None)
        if groups is None:
            return drawn
        names = pl.Series("group", [describe(self.hypothesis.groups, g) for g in groups.labels])
        if held:
            sequence, values = map(np.concatenate, zip(*held, strict=True))
            values = values[np.argsort(sequence, kind="stable")]
            return replace(drawn, event_attributes=names.gather(values).to_frame())
        return replace(drawn, sequence_attributes=names.gather(groups.values).to_frame())

    def _sequences(self, codes: np.ndarray, lengths: np.ndarray) -> Sequences:
        flat = codes[np.arange(codes.shape[1]) < lengths[:, None]]
        labels = self.boundaries.states.labels
        return self._with_own_states(from_event_codes(flat, offsets_of(lengths), labels))

    def _drawn_groups(self, firsts: np.ndarray, rng: np.random.Generator) -> Assignment | None:
        """None if the states alone give the groups."""
        try:
            self.hypothesis.assign(
                with_next_event(self._sequences(firsts[:1, None], np.ones(1, int)))
            )
        except InputError as error:
            if not self.prediction.groups:
                raise InputError(f"This finding can't generate sequences. {error}") from None
            labels = tuple(label for label, _ in self.prediction.groups)
            return Assignment(labels, self._draw(len(firsts), rng))
        return None

    def _draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        sizes = np.array([size for _, size in self.prediction.groups])
        return rng.choice(len(sizes), n, p=sizes / sizes.sum()).astype(np.int32)
