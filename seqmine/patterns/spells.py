"""In a panel, patterns are made of spells: step by step, they would only repeat one state."""

from dataclasses import replace

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.partitions import derived
from seqmine.data.preparing.events import collapsed
from seqmine.errors import InputError


def as_searched[D: Data](data: D, spells: bool | None) -> D:
    """With an event per spell if `spells`, which by default holds for a panel."""
    if spells not in (None, True, False):
        raise InputError(f"spells must be True, False or None, not {spells!r}.")
    if spells is None:
        spells = _is_panel(data)
    return derived(data, _as_spells) if spells and not data.origin.has_spells else data


def spells_note(data: Data) -> list[str]:
    """The sentence, if any, that tells a reader what an event of a pattern is."""
    words = "A spell, or run of one state, counts as one event here."
    return [words] if data.origin.has_spells else []


def _is_panel(data: Data) -> bool:
    """It has a column per step, or a row per step of a fixed window in which most steps stay."""
    if data.origin.step_names:
        return True
    if "state" not in data.origin.columns or data.has_itemsets or data.has_stops:
        return False
    return 2 * data.parts.map(_n_stays).total() > data.n_transitions


def _n_stays(part: Sequences) -> int:
    return int(np.count_nonzero(part.transitions.source == part.transitions.target))


def _as_spells(part: Sequences) -> Sequences:
    return replace(collapsed(part), origin=replace(part.origin, has_spells=True))
