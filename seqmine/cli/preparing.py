"""The options with which every command prepares its data."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

lazy from seqmine.workbench import recipes


def _option(kind: Any, text: str, metavar: str | None = None, *flags: str) -> tuple[Any, Any]:
    option = Option(*flags, help=text, metavar=metavar, rich_help_panel="Preparing, in this order")
    if kind is bool:
        return Annotated[bool, option], False
    return Annotated[kind | None, option], None


def _flag(name: str, text: str) -> tuple[Any, Any]:
    return _option(bool, text, None, name)


OPTIONS: dict[str, tuple[Any, Any]] = {
    "expand_spells": _option(
        Literal["step", "year", "quarter", "month", "week", "day", "hour", "minute"],
        "Take rows as spells, and make a state per period, or per step if times are numbers.",
    ),
    "observed_until": _option(str, "The time until which a last spell with no end lasts.", "TIME"),
    "back": _option(
        Literal["resolve", "drop"],
        "Replace a back click by the state it returns to, or drop it with the visit it undoes.",
    ),
    "back_label": _option(str, "The back button's label, if it is not <.", "LABEL"),
    "since": _option(str, "Keep the sequences that start at this time or later.", "TIME"),
    "until": _option(str, "Keep the sequences that start before this time.", "TIME"),
    "cut": _flag("--cut", "Let --since and --until keep events, and so cut through sequences."),
    "having": _option(list[str], "Keep the sequences with this state, or a,b in order.", "STATES"),
    "lacking": _option(list[str], "Keep those without this state, or a,b in order.", "STATES"),
    "id": _option(list[str], "Keep the sequence with this id. Repeat for more.", "ID"),
    "where": _option(list[str], "Keep the events where plan=pro, age>=30, … holds.", "CONDITION"),
    "drop_state": _option(list[str], "Leave this state out.", "LABEL"),
    "session_gap": _option(str, "Cut sessions at pauses longer than this, such as 30m.", "GAP"),
    "rename": _option(Path, "A table with the columns old and new, to rename states.", "FILE"),
    "hierarchy": _option(Path, "A table with the columns child and parent, to roll up.", "FILE"),
    "level_separator": _option(str, "Roll up labels whose levels this separates, as /.", "TEXT"),
    "level": _option(int, "The level to roll up to. By default 1, the top.", "N"),
    "pool_rare": _option(int, "Pool the states that occur fewer than N times.", "N"),
    "merge_ties": _flag("--merge-ties", "Make one itemset of events with the same time."),
    "collapse_repeats": _flag("--collapse-repeats", "Keep the first of a run of equal events."),
    "min_events": _option(int, "Keep the sequences with at least N events.", "N"),
    "max_events": _option(int, "Keep the sequences with at most N events.", "N"),
    "add_start": _flag("--add-start", "Begin each sequence with the state (start)."),
    "add_end": _flag("--add-end", "Close each sequence with the state (end)."),
    "without": _option(list[str], "Leave this attribute out. Repeat for more.", "ATTRIBUTE"),
    "finished": _flag("--finished", "Take every sequence as over, however near the log's end."),
}


def read_mapping(path: Path, key: str, value: str) -> dict[str, str]:
    """The pairs in a file's columns `key` and `value`, for an option that names such a file."""
    return recipes.read_mapping(path, key, value)
