"""The steps of preparing by name and in a fixed order, as commands and study files give them."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from seqmine.data import Alphabet, Data, Sequences, text
from seqmine.data.partitions import derived
from seqmine.errors import InputError, listing
from seqmine.io import read_table
lazy from seqmine.spells import expand

# What each step takes. Times and lengths of time are text or numbers, and a dict may be a `Path`.
STEPS: dict[str, type] = {
    "expand_spells": str,
    "observed_until": datetime,
    "back": str,
    "back_label": str,
    "since": datetime,
    "until": datetime,
    "cut": bool,
    "having": list,
    "lacking": list,
    "id": list,
    "where": list,
    "drop_state": list,
    "session_gap": timedelta,
    "rename": dict,
    "hierarchy": dict,
    "level_separator": str,
    "level": int,
    "pool_rare": int,
    "merge_ties": bool,
    "collapse_repeats": bool,
    "min_events": int,
    "max_events": int,
    "add_start": bool,
    "add_end": bool,
    "without": list,
    "finished": bool,
}
MAPPED = {"rename": ("old", "new"), "hierarchy": ("child", "parent")}  # the columns of their files


def prepare(data: Data, **given: Any) -> Data:
    """Apply the steps that are asked for, in the order of `STEPS`. Spells also take `gaps`."""
    asked: dict[str, Any] = {name: False if kind is bool else None for name, kind in STEPS.items()}
    asked |= given
    data = _expanded(data, asked)
    if asked["back"] or asked["back_label"]:
        data = data.resolve_back(asked["back_label"] or "<", mode=asked["back"] or "resolve")
    if asked["session_gap"] is None:
        data = _choose_sequences(data, asked)
    period = {name: asked[name] for name in ("since", "until") if asked["cut"]}
    data = data.filter(asked["where"], cut=asked["cut"], **period)
    if asked["drop_state"]:
        data = data.drop_states(asked["drop_state"])
    if asked["session_gap"] is not None:
        data = _choose_sequences(data.sessions(asked["session_gap"]), asked)
    data = _relabel(data, asked)
    if asked["merge_ties"]:
        data = data.merge_ties()
    if asked["collapse_repeats"]:
        data = data.collapse_repeats()
    data = data.filter(min_events=asked["min_events"], max_events=asked["max_events"])
    if asked["without"]:
        data = derived(data, Sequences.without_attributes, asked["without"])
    data = data.add_boundaries(
        "(start)" if asked["add_start"] else None, "(end)" if asked["add_end"] else None
    )
    return data.finished() if asked["finished"] else data


def _expanded(data: Data, asked: dict[str, Any]) -> Data:
    step, until, gaps = asked["expand_spells"], asked["observed_until"], asked.get("gaps", "split")
    if step is None:
        if until is not None:
            raise InputError("--observed-until belongs to --expand-spells.")
        return data
    if step == "step":
        step, until = None, int(until) if until and until.isdecimal() else until
    return expand(data, step=step, until=until, gaps=gaps)


def _choose_sequences(data: Data, asked: dict[str, Any]) -> Data:
    period = {name: asked[name] for name in ("since", "until") if not asked["cut"]}
    chosen = data.filter(ids=asked["id"] or None, **period)
    known = Alphabet(data.states)
    for name in ("having", "lacking"):
        for given in asked[name] or ():
            states = states_in(given, data)
            # A state that an earlier filter took away is lacking, but a misspelt one is an error.
            codes = [known.code(state) for state in states]
            if name == "having" or {data.states[code] for code in codes} <= set(chosen.states):
                pattern: dict[str, Any] = {name: states}
                chosen = chosen.filter(**pattern)
    return chosen


def states_in(given: str, data: Data) -> list[str]:
    """The states in `a,b` or `a → b`. A label that has such a sign in it stays whole."""
    if given in map(text, data.states):
        return [given]
    return [name.strip() for name in re.split("→|->" if re.search("→|->", given) else ",", given)]


def _relabel(data: Data, asked: dict[str, Any]) -> Data:
    if asked["rename"]:
        data = data.rename(_mapping(asked, "rename"))
    hierarchy, separator, level = asked["hierarchy"], asked["level_separator"], asked["level"]
    if (hierarchy is not None) != bool(separator):
        parents = _mapping(asked, "hierarchy") if hierarchy is not None else None
        data = data.roll_up(parents, separator=separator, level=1 if level is None else level)
    elif separator or level is not None:
        raise InputError("To roll up, give either --hierarchy or --level-separator.")
    return data if asked["pool_rare"] is None else data.pool_rare(asked["pool_rare"])


def _mapping(asked: dict[str, Any], step: str) -> Any:
    given = asked[step]
    return read_mapping(given, *MAPPED[step]) if isinstance(given, Path) else given


def read_mapping(path: Path, key: str, value: str) -> dict[str, str]:
    """The pairs of a table with two columns. A row with no second label changes nothing."""
    table = read_table(path, header=True)
    table = table.rename(lambda name: name.strip().lower())
    if not {key, value} <= set(table.columns):
        raise InputError(
            f"{path} needs the columns {key!r} and {value!r}, but has {listing(table.columns)}."
        )
    pairs = table.select(key, value).drop_nulls().unique(maintain_order=True)
    if len(twice := pairs[key].filter(pairs[key].is_duplicated()).unique(maintain_order=True)):
        raise InputError(f"{path} has several rows for {listing(twice, 3)}. Keep one for each.")
    return dict(pairs.iter_rows())
