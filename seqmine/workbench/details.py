"""What a report needs from the data, kept so that it can be written without the data.

Nothing here holds an id, a time or the attributes of a sequence.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from seqmine.data import Sequences
from seqmine.evidence import Assignment, Hypothesis, register
from seqmine.evidence.cells import count_assigned
from seqmine.evidence.contrasts import Contrast, Contrasts
from seqmine.evidence.groups.base import describe
from seqmine.evidence.overlap import sequence_hashes

_TOP_STATES = 10
_EXAMPLES = 3
_BEFORE, _AFTER = 7, 2  # the events shown around an example's transition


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

    @classmethod
    def of(cls, data: Sequences) -> Overview:
        counts = np.bincount(data.codes)
        top = np.argsort(-counts, kind="stable")[:_TOP_STATES]
        digest = hashlib.sha256(sequence_hashes(data).astype("<u8").tobytes())
        digest.update(f"{len(data)} {data.n_events}".encode())
        return cls(
            PurePath(data.origin.name).name,
            digest.hexdigest(),
            len(data),
            data.n_units,
            data.n_events,
            len(data.states),
            float(np.median(data.lengths)),
            int(data.lengths.max()),
            tuple((data.alphabet.texts[code], int(counts[code])) for code in top if counts[code]),
            data.attributes,
            dict(data.origin.columns),
            data.origin.notes,
        )


@register("run.example")
@dataclass(frozen=True)
class Example:
    """Some consecutive states. The transition of interest starts at index `source`."""

    states: tuple[str, ...]
    source: int
    cut_before: bool
    cut_after: bool


@register("run.card")
@dataclass(frozen=True, eq=False)
class Card:
    """How one group's transitions differ from the others', where they differ most."""

    when: str
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    difference: np.ndarray
    examples: tuple[Example, ...]

    @classmethod
    def of(cls, hypothesis: Hypothesis, data: Sequences, groups: Assignment) -> Card | None:
        contrasts = Contrasts(count_assigned(data, groups), data.alphabet, groups.labels)
        if (strongest := contrasts.strongest()) is None:
            return None
        group = groups.labels.index(strongest.group)
        sources, targets, difference = contrasts.differences(group)
        texts = data.alphabet.texts
        return cls(
            describe(hypothesis.groups, strongest.group),
            tuple(texts[code] for code in sources),
            tuple(texts[code] for code in targets),
            difference,
            _examples(data, groups, group, strongest),
        )


def _examples(
    data: Sequences, groups: Assignment, group: int, contrast: Contrast
) -> tuple[Example, ...]:
    """Different stretches that hold the transition, from as early in a sequence as possible."""
    event, source, target = data.transitions
    inside = groups.values == group if groups.is_certain else groups.values[:, group] > 0.5
    codes = data.alphabet.encode([contrast.source, contrast.target])
    events = event[inside & (source == codes[0]) & (target == codes[1])][:1000]
    owners = np.searchsorted(data.offsets, events, "right") - 1
    found: dict[Example, None] = {}
    for index in np.argsort(np.abs(events - data.offsets[owners] - _BEFORE + 2), kind="stable"):
        at, (first, stop) = int(events[index]), data.offsets[owners[index] :][:2].tolist()
        start, end = max(first, at - _BEFORE), min(stop, at + 2 + _AFTER)
        states = tuple(data.alphabet.texts[code] for code in data.codes[start:end])
        found[Example(states, at - start, start > first, end < stop)] = None
        if len(found) == _EXAMPLES:
            break
    return tuple(found)


@register("run.details")
@dataclass(frozen=True, eq=False)
class Details:
    """`folded` maps a finding to the better one on top of which it adds no gain."""

    data: Overview
    test: Overview | None
    cards: Mapping[str, Card]
    folded: Mapping[str, str]

    def without_examples(self) -> Details:
        cards = {name: replace(card, examples=()) for name, card in self.cards.items()}
        return replace(self, cards=cards)
