"""The miner of types."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from seqmine.data import Data, Label, Sequences, quoted
from seqmine.data.weighting import weighing_something
from seqmine.distances import Measure, functions
from seqmine.errors import InputError, NotApplicable, NothingFound, whole_number
from seqmine.evidence import Assignment, Hypothesis, register
from seqmine.evidence.cells import count_assigned
from seqmine.evidence.estimator import best_strength
from seqmine.evidence.steps import Steps
from seqmine.evidence.verdicts import MIN_LOG_BAYES_FACTOR
from seqmine.mining import Budget, propose, sample
from seqmine.typology.clustering import partitions
from seqmine.typology.medoids import References, path_of
from seqmine.typology.points import Points, drawn, one_per_unit
from seqmine.typology.validation import step_cells

# The types come from this many sequences, and are tried on this many events. That keeps the
# search to about a tenth of a second.
_CLUSTERED, _TRIED_EVENTS = 400, 40_000
_FEWEST_SEQUENCES = 30  # in that sample, or a type would be a single sequence
_MOST_STATES = 100  # With more, few sequences are near each other.
_STAYS = 0.5  # With this share of steps that stay in their state, a log consists of spells.
# Matching costs events × length. Beyond this product, Hamming's distance takes its place.
_MOST_MATCHED = 2 * 10**7
_SHUFFLES, _DEVIATIONS = 9, 3  # The types must beat their shuffles by so many deviations.


@register("typology.nearest")
@dataclass(frozen=True, eq=False)
class NearestType:
    """Groups a step by the medoid whose start is nearest to the sequence so far."""

    measure: Measure
    references: References

    def assign(self, data: Sequences) -> np.ndarray:
        if not data.n_transitions:
            return np.zeros(0, np.int32)
        distances = self.measure.prefixes(data, self.references)
        return distances.argmin(axis=1)[data.transitions.event]

    def describe(self, group: Label) -> str:
        path = path_of(self.references[int(group)])  # type: ignore[call-overload]
        return f"the sequence so far is nearest to {quoted(path)}"


@dataclass(frozen=True)
class TypologyMiner:
    """Types of life courses: the medoid that the sequence so far is nearest to.

    It tries 2 to `max_types` types. It takes panels and sequences of spells, and other logs only
    with `logs=True`. The types must tell more than the state and the number of the step do.
    """

    max_types: int = 6
    logs: bool = False
    name: str = "typology"
    takes_partitions: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True

    def __post_init__(self) -> None:
        whole_number("max_types", self.max_types, 2)

    def mine(self, data: Data, *, rng: np.random.Generator, budget: Budget) -> list[Hypothesis]:
        tried = self._sample(data, rng, budget)
        method = "om" if data.n_events * data.max_length <= _MOST_MATCHED else "hamming"
        seed = int(rng.integers(2**31))
        clustered = tried.take(drawn(tried, int(np.ceil(_CLUSTERED * budget.effort)), seed))
        try:
            measure = functions.measure(tried, method, channels=[])
            points = Points.of(measure.pairwise(clustered))
        except InputError as error:
            raise NotApplicable(str(error)) from None
        numbers = range(2, points.n_different(self.max_types) + 1)
        groupings = [
            NearestType(
                measure, measure.as_references(clustered.take(points.first_sequences(rows)))
            )
            for _, rows in partitions(points, numbers, "pam", seed)
        ]
        gains = [_gain(tried, grouping.assign(tried)) for grouping in groupings]
        if max(gains, default=0) < MIN_LOG_BAYES_FACTOR:
            raise NothingFound("no types of sequences tell more than the last state does")
        best = groupings[int(np.argmax(gains))]
        if max(gains) < _by_step_alone(tried, best, rng):
            raise NothingFound("no types of sequences tell more than the state and the step do")
        return propose(data, f"{len(best.references)} types", best)[: budget.max_hypotheses]

    def _sample(self, data: Data, rng: np.random.Generator, budget: Budget) -> Sequences:
        """The sequences to search in. The reasons to step aside come first, cheapest first."""
        if len(data.alphabet) > _MOST_STATES:
            raise NotApplicable(f"types need at most {_MOST_STATES} states")
        tried = weighing_something(sample(data, _TRIED_EVENTS * max(budget.effort, 1), rng))
        tried = one_per_unit(tried, 0)  # A unit's likeness to itself would look like types.
        if np.count_nonzero(tried.lengths > 2) < _FEWEST_SEQUENCES:
            raise NotApplicable(
                f"types need {_FEWEST_SEQUENCES} units with sequences of three to about a thousand "
                "events"
            )
        _, source, target = tried.transitions
        if not self.logs and np.mean(source == target) < _STAYS and data.has_stops:
            raise NotApplicable("types need a panel, or sequences that mostly stay in their state")
        return tried


def _gain(data: Sequences, groups: np.ndarray) -> float:
    """The log evidence that the groups add to a first-order chain."""
    cells = count_assigned(Steps.labelled(data, None), Assignment.of(groups))
    pairs, pair = cells.regrouped(None, len(data.alphabet))
    return best_strength(cells, (pairs.count / pairs.per_cell(pairs.row_totals))[pair])[1]


def _by_step_alone(data: Sequences, grouping: NearestType, rng: np.random.Generator) -> float:
    """A gain that the groups seldom reach when shuffled among equal states at equal steps.

    The nearest type changes as a sequence grows, so it would gain from any change with age.
    """
    groups, cells = (
        grouping.assign(data),
        step_cells(data, grouping.measure)[data.transitions.event],
    )
    places = np.argsort(np.argsort(cells, kind="stable"))
    shuffles = (np.argsort(cells + rng.random(len(cells)))[places] for _ in range(_SHUFFLES))
    gains = [_gain(data, groups[shuffled]) for shuffled in shuffles]
    return float(np.mean(gains) + _DEVIATIONS * np.std(gains) + MIN_LOG_BAYES_FACTOR)
