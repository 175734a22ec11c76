"""The steps that a finding's sentence rests on, with their counts in the test data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from seqmine.data.labels import quoted
from seqmine.data.wording import percent
from seqmine.errors import counted
from seqmine.evidence.kinds import register
from seqmine.evidence.overlap import Sketch

# A difference between two runs counts from this many standard errors, since a retest looks at
# dozens of steps.
_CHANGED = 3.0
FATES = {"holds": "still so", "changed": "changed", "gone": "gone", "unclear": "too little to tell"}
MOSTLY = 0.5
TIED = "the two events of these steps mostly have the same time, so time doesn't order them"


def fate_of(now: tuple[float, float], before: tuple[float, float], *, holds: bool) -> str:
    """A key of `FATES`, from an effect's size and its standard error, now and before."""
    if abs(now[0] - before[0]) > _CHANGED * math.hypot(now[1], before[1]):
        return "changed" if holds else "gone"
    return "holds" if holds else "unclear"


@register("quote")
@dataclass(frozen=True)
class Quote:
    """How often `target` follows `source` in one group and in the others.

    `sign` is the direction that the hypothesis claims, and `holds` says whether the test data bears
    it out, across units. `group` is the group's number, or else its label's text.
    """

    group: int | str
    when: str
    source: str
    target: str
    sign: int
    inside: float
    outside: float
    std_error: float  # of the difference, or 1 if either side has no steps
    steps: int
    units: int
    tied_share: float
    holds: bool
    is_weighted: bool = field(default=False, metadata={"added": True})  # the rates, not the counts

    @property
    def clarity(self) -> float:
        """The difference of the rates, in standard errors."""
        return abs(self.inside - self.outside) / (self.std_error or 1)

    @property
    def rates(self) -> str:
        if self.steps and self.std_error == 1:
            return f"{percent(self.inside)}, with no other steps to set against it"
        return f"{percent(self.inside)} against {percent(self.outside)}"

    @property
    def basis(self) -> str:
        counts = f"{counted(self.steps, 'step')} of {counted(self.units, 'unit')}"
        counts += "; the rates are weighted" * self.is_weighted
        return f"{counts}; {TIED}" if self.tied_share > MOSTLY else counts

    @property
    def step(self) -> str:
        return f"when {self.when}, {quoted(self.source)} leads to {quoted(self.target)}"

    def sentence(self) -> str:
        """Such as "when plan = pro, “cart” leads to “help” more often (31% against 10%, in …)"."""
        often = "more" if self.sign > 0 else "less"
        return f"{self.step} {often} often ({self.rates} otherwise, in {self.basis})"

    def fate(self, before: Quote) -> str:
        """What became of an earlier quote of this step: "holds", "changed", "gone" or "unclear"."""
        now, then = ((q.inside - q.outside, q.std_error) for q in (self, before))
        return fate_of(now, then, holds=self.holds)


@register("record")
@dataclass(frozen=True, eq=False)
class Record:
    """What a run found of a mined hypothesis, for a retest to compare with.

    `about` is the miner's own description, and `tested_on` recognises the run's test data.
    """

    about: str
    quotes: tuple[Quote, ...]
    tested_on: Sketch
    # The baseline's record also hands the run's explanations on. A file holds them apart.
    explanations: Mapping[str, Any] = field(default_factory=dict, metadata={"saved": False})
