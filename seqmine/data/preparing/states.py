"""Steps that give states other labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seqmine.data.alignment import state_counts
from seqmine.data.labels import Label, text
from seqmine.data.partitions import Data
from seqmine.data.preparing.rebuilding import rebuilt, relabelled
from seqmine.data.sequences import Sequences
from seqmine.errors import InputError, counted, listing, whole_number


def pool_rare[D: Data](data: D, min_count: int, label: Label) -> D:
    counts = data.parts.map(state_counts).total()
    rare = counts < whole_number("min_count", min_count, least=1)
    if not text(label) or text(label) in map(text, data.states):
        raise InputError(f"The pool needs a label that no state has, not {label!r}.")
    labels = [label if pooled else state for state, pooled in zip(data.states, rare, strict=True)]
    return rebuilt(
        data,
        data.parts.map(_grouped if rare.any() else relabelled, labels),
        f"Pooled {counted(rare.sum(), 'state')} with a count below {min_count:,} "
        f"({counted(counts[rare].sum(), 'occurrence')}) as {text(label)!r}.",
    )


def rename[D: Data](data: D, mapping: Mapping[Any, Label]) -> D:
    names = _by_text(mapping, data)
    labels = [names.get(text(state), state) for state in data.states]
    absent = sorted(names.keys() - set(map(text, data.states)))
    n_renamed = counted(len(names) - len(absent), "state")
    note = f"Renamed {n_renamed}, which leaves {len(set(map(text, labels))):,}."
    note += f" Not in the data: {listing(absent, 3)}." if absent else ""
    return rebuilt(data, data.parts.map(_grouped, labels), note)


def roll_up[D: Data](
    data: D, parents: Mapping[Any, Label] | None, separator: str | None, level: int
) -> D:
    level = whole_number("level", level, least=1)
    labels: list[Label]
    if parents is not None and separator is None:
        known = _by_text(parents, data)
        labels = [_ancestors(state, known)[-level:][0] for state in data.states]
    elif parents is None and separator:
        labels = [_prefix(text(state), separator, level) for state in data.states]
    else:
        raise InputError("Give either each state's parent, or the separator within the labels.")
    before = counted(len(data.states), "state")
    note = f"Rolled {before} up to {len(set(map(text, labels))):,} at level {level}."
    return rebuilt(data, data.parts.map(_grouped, labels), note)


def _grouped(data: Sequences, labels: list[Label]) -> Sequences:
    return relabelled(replace(data, origin=replace(data.origin, has_grouped_states=True)), labels)


def _by_text(mapping: Mapping[Any, Label], data: Data) -> dict[str, Label]:
    if not isinstance(mapping, Mapping):
        raise InputError(f"Give a dictionary from label to label, not {type(mapping).__name__}.")
    names = {text(old): new for old, new in mapping.items()}
    if blank := [old for old, new in names.items() if not text(new) or new != new]:
        raise InputError(f"No label is given for {listing(blank)}. Give one, or leave them out.")
    if names.keys().isdisjoint(map(text, data.states)):
        raise InputError(
            f"None of {listing(names, 3)} is a state. The states are {listing(data.states, 6)}."
        )
    return names


def _ancestors(state: Label, parents: Mapping[str, Label]) -> list[Label]:
    """The state, its parent, and so on to the top. A label that is its own parent is a top."""
    line = {text(state): state}
    while text(parent := parents.get(text(state), state)) != text(state):
        if text(parent) in line:
            raise InputError(f"The hierarchy has a cycle: {listing([*line, parent])}.")
        line[text(parent)] = state = parent
    return list(line.values())


def _prefix(label: str, separator: str, level: int) -> str:
    """The first parts of a label. A separator at its start, as in /shop/cart, opens no level."""
    return separator.join(label.split(separator)[: level + label.startswith(separator)])
