"""What the steps share: putting changed items and states back into `Sequences`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from seqmine.data.alignment import aligned, state_counts
from seqmine.data.columns import merged_items
from seqmine.data.counting import offsets_of, pack, starts_of_runs
from seqmine.data.labels import Alphabet, Label, text
from seqmine.data.partitions import Data, like
from seqmine.data.sequences import Sequences
from seqmine.runtime.parts import Parts


def noted(data: Sequences, note: str) -> Sequences:
    return replace(data, origin=replace(data.origin, notes=(*data.origin.notes, note)))


def rebuilt[D: Data](data: D, parts: Parts[Sequences], note: str) -> D:
    """The result of a step on `data`, from its changed partitions and the note on what it did."""
    parts = parts.map(noted, note)
    return like(data, parts if isinstance(data, Sequences) else aligned(parts)[0])


def sizes(parts: Parts[Sequences]) -> list[int]:
    """The numbers of sequences, events and items."""
    return parts.map(_sizes).total().tolist()


def _sizes(part: Sequences) -> np.ndarray:
    return np.array([len(part), part.n_events, len(part.items)])


def regrouped(data: Sequences, items: np.ndarray, owners: np.ndarray) -> Sequences:
    """`data` with these items in the events `owners`. Equal items of an event become one.

    As in reading, their attributes merge by `merged_items`.
    """
    keys = pack(owners, items, len(data.states))
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(starts_of_runs(keys[order]))
    kept = order[starts]
    attributes = merged_items(data.item_attributes, order, starts)
    several = len(kept) > data.n_events
    return replace(
        data,
        items=items[kept],
        item_offsets=offsets_of(np.bincount(owners[kept])) if several else None,
        item_attributes=attributes,
        inherited=None,
    )


def relabelled(data: Sequences, labels: Sequence[Label], *, sort: bool = False) -> Sequences:
    """`data` with a new label per state. Equal labels merge, and None removes an unused state.

    States that were sorted as text stay so, and declared ones keep their order.
    """
    distinct = {text(label): label for label in labels if label is not None}
    keys = sorted(distinct) if sort or is_sorted(data) else distinct
    states = tuple(distinct[key] for key in keys)
    items = Alphabet(states).encode(labels)[data.items]
    if data.origin.main_states:
        pairs = zip(data.states, labels, strict=True)
        data = with_main_states(data, {text(a): text(b) for a, b in pairs if b is not None})
    if data.has_itemsets:
        return regrouped(replace(data, states=states), items, data.item_events)
    return replace(data, items=items, states=states, inherited=None)


def with_main_states(data: Sequences, names: Mapping[str, str]) -> Sequences:
    """Let renamed states keep their colours. An empty name, or one that is taken, frees one."""
    renamed = [names.get(name, name) for name in data.origin.main_states]
    kept = tuple("" if name in renamed[:place] else name for place, name in enumerate(renamed))
    return replace(data, origin=replace(data.origin, main_states=kept))


def is_sorted(data: Sequences) -> bool:
    texts = list(map(text, data.states))
    return texts == sorted(texts)


def without_lost_states(
    parts: Parts[Sequences], before: Data, dropped: Sequence[Label] = ()
) -> Parts[Sequences]:
    """Less the `dropped` states and those that occurred only `before`, as if read on their own."""
    earlier, now = (each.map(state_counts).total() for each in (before.parts, parts))
    lost = set(map(text, [*compress(before.states, (earlier > 0) & (now == 0)), *dropped]))
    parts = parts.map(with_main_states, dict.fromkeys(map(text, dropped), ""))
    return parts.map(relabelled, [None if text(s) in lost else s for s in before.states])
