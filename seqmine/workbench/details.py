"""What a report needs from the data, kept so that it can be written without the data.

Nothing here holds the id, the times or the attributes of a sequence.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.thresholds import median_length
from seqmine.effects.illustrations import Course, Example, Periods, Stretches
from seqmine.evidence import Assignment, register
from seqmine.evidence.boundaries import Boundaries
from seqmine.evidence.overlap import fingerprint
from seqmine.evidence.quotes import FATES, Quote
from seqmine.evidence.quoting import group_of, members_of
from seqmine.evidence.scoring import FixedScoring
from seqmine.evidence.steps import Steps
from seqmine.pages import Intro
from seqmine.workbench.finding_models import Prediction
from seqmine.workbench.portrait import Portrait

_TOP_STATES = 10
_BASKETS = " Here each different basket counts as a state of its own."


@register("run.overview")
@dataclass(frozen=True)
class Overview:
    """The data in a few numbers. `fingerprint` ignores the order of the sequences."""

    name: str
    fingerprint: str
    sequences: int
    units: int
    events: int
    states: int
    median_length: float
    max_length: int
    top_states: tuple[tuple[str, int], ...]
    attributes: tuple[str, ...]
    columns: Mapping[str, str]
    notes: tuple[str, ...]
    words: str = field(default="", metadata={"added": True})  # what it is, to open a page

    @classmethod
    def of(cls, data: Data) -> Overview:
        counts = data.parts.map(_visits).total()
        top = np.argsort(-counts, kind="stable")[:_TOP_STATES]
        return cls(
            PurePath(data.origin.name).name,
            fingerprint(data),
            len(data),
            data.n_units,
            data.n_events,
            len(data.states),
            median_length(data),
            data.max_length,
            tuple((data.alphabet.texts[code], int(counts[code])) for code in top if counts[code]),
            data.attributes,
            dict(data.origin.columns),
            data.origin.notes,
            Intro.of(data).words + _BASKETS * data.has_itemsets,
        )


def _visits(part: Sequences) -> np.ndarray:
    return np.bincount(part.codes, minlength=len(part.alphabet))


@register("run.card")
@dataclass(frozen=True, eq=False)
class Card:
    """Examples of the step that a finding quotes, from the group that `when` describes.

    `courses` has the step's rate over time, in that group and in the others.
    Only runs saved in formats 1 and 2 fill the fields of a heat map, which is no longer drawn.
    """

    when: str
    sources: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    difference: np.ndarray | None = None
    examples: tuple[Example, ...] = ()
    courses: tuple[Course, ...] = field(default=(), metadata={"added": True})

    @classmethod
    def of(cls, scoring: FixedScoring, quote: Quote, periods: Periods) -> Card:
        data, groups = scoring.data, scoring.groups
        members = members_of(group_of(quote, groups.labels), scoring)
        pair = data.alphabet.encode([quote.source, quote.target])
        found = scoring.question.steps.map(_shown, groups.parts, members, pair, periods)
        stretches, sums = found.total(_total)
        courses = tuple(
            Course(periods, tuple(map(int, steps)), tuple(weights), tuple(hits))
            for steps, weights, hits in sums.round(6).tolist()
        )
        examples = tuple(stretches.examples(data.alphabet.texts))
        return cls(quote.when, examples=examples, courses=courses)


def _shown(
    tested: Steps, groups: Assignment, members: np.ndarray, pair: np.ndarray, periods: Periods
) -> tuple[Stretches, np.ndarray]:
    """With the group and the others × the steps, their weight and that of the hits × periods."""
    part, steps = tested.data, np.flatnonzero(tested.source == pair[0])
    event, came = tested.event[steps], tested.label[steps] == pair[1]
    inside, weights = members[groups.values[steps]], part.weights[tested.sequence[steps]]
    # In a panel, a step belongs to the column that it leads into.
    period = periods.at(part, event + bool(periods.names))
    sums = [
        [np.bincount(period, own * x, periods.n) for x in (1.0, weights, weights * came)]
        for own in (inside, ~inside)
    ]
    return Stretches.of(part, event[inside & came]), np.array(sums)


def _total(several: Sequence[tuple[Stretches, np.ndarray]]) -> tuple[Stretches, np.ndarray]:
    stretches, sums = zip(*several, strict=True)
    return Stretches.total(stretches), np.sum(sums, axis=0)


@register("run.change")
@dataclass(frozen=True)
class Change:
    """A step that an earlier run quoted for a hypothesis, then and now."""

    hypothesis: str
    now: Quote
    before: Quote

    @property
    def fate(self) -> str:
        return self.now.fate(self.before)

    def sentence(self) -> str:
        now, before = self.now, self.before
        claim = f"{now.step} {'more' if now.sign > 0 else 'less'} often"
        figures = f"now {now.rates}, in {now.basis}" if now.steps else "now in no step"
        return f"{FATES[self.fate]}: {claim} ({figures}; before, {before.rates})"


@register("run.details")
@dataclass(frozen=True, eq=False)
class Details:
    """`folded` maps a finding to the better one that it repeats."""

    data: Overview
    test: Overview | None
    cards: Mapping[str, Card]
    folded: Mapping[str, str]
    boundaries: Boundaries | None = None
    predictions: Mapping[str, Prediction] = field(default_factory=dict)
    changes: tuple[Change, ...] = ()
    portrait: Portrait | None = field(default=None, metadata={"added": True})

    def without_examples(self) -> Details:
        cards = {name: replace(card, examples=()) for name, card in self.cards.items()}
        return replace(self, cards=cards)
