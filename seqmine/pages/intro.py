"""What the data is, in the sentences that open a page."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from seqmine.data import Data, Sequences
from seqmine.data.calendar import MONTHS
from seqmine.data.labels import listed, quoted
from seqmine.errors import capitalised, counted

_ROWS = "Each row is a sequence, "  # how the reader's note on recurring ids begins


class Intro(NamedTuple):
    """The name of the data's file, if it has one, and what it holds."""

    name: str = ""
    words: str = ""

    @classmethod
    def of(cls, data: Data) -> Intro:
        units = f" of {counted(data.n_units, 'unit')}" * (data.n_units != len(data))
        size = f"{counted(data.n_events, 'event')} in {counted(len(data.states), 'state')}"
        if data.has_itemsets:
            size = f"{counted(data.n_events, 'basket')} of {counted(len(data.states), 'item')}"
        words = f"{counted(len(data), 'sequence')}{units}, with {size}{_period(data)}."
        words += f" {capitalised(listed(roles))}." if (roles := _roles(data)) else ""
        words += f" Shares are weighted by {quoted(data.weight)}." if data.weight else ""
        return cls(data.origin.name, words)

    @classmethod
    def of_groups(cls, names: Iterable[str], several: Iterable[Data]) -> Intro:
        pairs = zip(names, several, strict=True)
        return cls("", " ".join(f"{quoted(name)} has {cls.of(data).words}" for name, data in pairs))

    def grouped(self, by: str, sizes: Mapping[str, int], noun: str) -> Intro:
        groups = listed(f"{quoted(name)} ({counted(n, noun)})" for name, n in sizes.items())
        return self._replace(words=f"{self.words} By {quoted(by)}, the groups are {groups}.")

    def title(self, opening: str) -> str:
        return f"{opening} {PurePath(self.name).name or 'these sequences'}"


def _roles(data: Data) -> list[str]:
    """What a sequence, a unit and a state are, once the data is prepared."""
    origin, columns = data.origin, data.origin.columns
    # A column that is named for its role would only repeat it.
    meanings = {role: f"one {quoted(name)}" for role, name in columns.items() if name != role}
    whole = meanings.get("sequence")
    if origin.session_gap:
        meanings["sequence"] = f"a session with no pause longer than {origin.session_gap}"
    elif origin.has_split_rows:
        meanings["sequence"] = "a stretch of a row with no gap"
    elif whole and "count" in columns:
        meanings["sequence"] = f"a copy of {whole}"
    elif any(note.startswith(_ROWS) for note in origin.notes):
        meanings["sequence"] = "one row"
    if whole and "unit" not in columns and data.n_units != len(data):
        meanings["unit"] = whole
    if "state" in meanings and origin.has_grouped_states:
        meanings["state"] = f"one or more values of {quoted(columns['state'])}"
    state = "an item" if data.has_itemsets else "a state"
    nouns = {"sequence": "a sequence", "unit": "a unit", "state": state}
    return [f"{noun} is {meanings[role]}" for role, noun in nouns.items() if role in meanings]


def _period(data: Data) -> str:
    if names := data.origin.step_names:
        return f", from {quoted(names[0])} to {quoted(names[-1])}"
    if not (data.has_clock and data.n_events):
        return ""
    moments = [moment for own in data.parts.map(_extremes).collect() for moment in own if moment]
    first, last = (f"{m.day} {MONTHS[m.month - 1]} {m.year}" for m in (min(moments), max(moments)))
    return f", on {first}" if first == last else f", from {first} to {last}"


def _extremes(part: Sequences) -> tuple[Any, Any]:
    assert part.clock is not None
    return part.clock.min(), part.clock.max()
