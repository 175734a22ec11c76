"""The words that contrasts and drifts share."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from seqmine.data.labels import listed, quoted
from seqmine.data.wording import are_nearly_always
from seqmine.differences.watching import STOPS, WAIT
from seqmine.errors import capitalised, counted
from seqmine.journeys.common import length_of_time

CONFIRMED, INCONCLUSIVE = "confirmed", "inconclusive"
# These passed the test, but most of the gap goes with something else.
BY_DATES, BY_BATCH = "explained by dates", "explained by a batch"
EXPLAINED = 1 / 3  # With a smaller share of it left, a gap counts as explained.
_NAMED = 8  # groups in a summary


def spelt(seconds: float, has_clock: bool = True) -> str:
    """A length of time in words."""
    return length_of_time(timedelta(seconds=float(seconds)) if has_clock else float(seconds))


def long_pauses(kind: str, longest: str) -> str:
    """What ends a claim where pauses beyond `longest` count as stops."""
    if kind == STOPS:
        return f", or pause for over {longest}"
    return f", among steps that take up to {longest}"


def tells_exceptions(kind: str, rate: float, other: float) -> bool:
    """Whether a contrast's sentence gives the shares of what did not happen."""
    return kind != WAIT and are_nearly_always(rate, other)


def by_dates(table: pl.DataFrame) -> str:
    """What a contrast's summary adds, if the dates explain some of its rows."""
    if not (n := table.filter(verdict=BY_DATES).height):
        return ""
    return (
        " The groups lie at different dates and the process changed, which mostly explains "
        f"{counted(n, 'other difference')}."
    )


def sentence(words: str, verdict: str) -> str:
    opening = {CONFIRMED: "", INCONCLUSIVE: "not confirmed: "}.get(verdict, f"mostly {verdict}: ")
    return capitalised(f"{opening}{words}.")


def named(groups: Sequence[str]) -> str:
    """The groups' names, or their number if that would be a long list."""
    return listed(map(quoted, groups)) if len(groups) <= _NAMED else f"the {len(groups)} groups"
