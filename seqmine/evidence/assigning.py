"""Apply a grouping to every partition, under one list of labels, and count its cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from seqmine.data import Alphabet, AnyData, Data, Label, Sequences, placed
from seqmine.data.alignment import first_places
from seqmine.data.counting import ranges
from seqmine.data.partitions import derived
from seqmine.errors import InputError
from seqmine.evidence.cells import Cells, count_assigned, count_pairs, summed
from seqmine.evidence.groups.base import (
    Assignment,
    Grouping,
    assign,
    check_length,
    in_order,
    natural,
)
from seqmine.evidence.groups.basic import Given, Limited
from seqmine.evidence.groups.composed import POOLED, Product, check_room
from seqmine.evidence.groups.ranges import Clock
from seqmine.evidence.groups.shuffling import Shuffled
from seqmine.evidence.steps import Question, Steps, with_next_event
from seqmine.runtime import Parts


@dataclass(frozen=True, eq=False)
class Assigned:
    """The groups of each partition's transitions. All have these `labels`."""

    labels: Sequence[Label]
    is_certain: bool
    parts: Parts[Assignment]

    @classmethod
    def of(cls, grouping: Grouping | None, data: Data | Question) -> Assigned:
        """The groups of the transitions or, of a question, of its steps."""
        if grouping is None:
            return cls(range(1), True, data.parts.map(_one_group))
        if isinstance(data, Question):
            return cls._of_steps(grouping, data)
        found = data.parts.map(_assign, _for_each_part(grouping, data)).kept()
        labels, is_certain = found.map(_form).total(_common_form)
        return cls(labels, is_certain, found.map(_aligned, labels))

    @classmethod
    def _of_steps(cls, grouping: Grouping, question: Question) -> Assigned:
        if question.is_plain:
            return cls.of(grouping, question.data)
        if question.target is None:
            found = cls.of(grouping, question.data)
            places = question.steps.map(_among_transitions)
        else:
            found = cls.of(grouping, derived(question.data, with_next_event))
            places = question.steps.map(attrgetter("event"))
        return replace(found, parts=found.parts.map(Assignment.take, places).kept())

    @classmethod
    def given(cls, assignment: Assignment) -> Assigned:
        """The groups of data in memory."""
        return cls(assignment.labels, assignment.is_certain, Parts.of([assignment]))

    def count(self, data: Data | Question) -> Cells:
        """The cells of `data`, whose groups these are. Probabilities give expected counts."""
        if self.is_certain and len(self.labels) == 1:
            return count_all_pairs(data)
        counts = data.parts.map(count_assigned, self.parts)
        return counts.total(partial(summed, _n_codes(data)))

    def named(self, labels: Sequence[Label]) -> Assigned:
        """The same groups under other labels."""
        return Assigned(labels, self.is_certain, self.parts.map(partial(replace, labels=labels)))

    def hardened(self) -> Assigned:
        """Fixed groups, if all the probabilities are 0 or 1."""
        if self.is_certain or not self.parts.map(_is_hard).total(all):
            return self
        return self.likeliest()

    def likeliest(self) -> Assigned:
        """Fixed groups: each step's most probable one."""
        if self.is_certain:
            return self
        return Assigned(self.labels, True, self.parts.map(_likeliest).kept())


def count_all_pairs(data: Data | Question) -> Cells:
    """The counts without groups."""
    return data.parts.map(_pairs).total(partial(summed, _n_codes(data)))


def count(data: AnyData, grouping: Grouping | None = None) -> Cells:
    """The transitions of `data`, counted by group, source and target, in integer codes.

    With weights, a transition counts by its sequence's, scaled to the effective sample size.
    """
    question = Question.of(placed(data))
    return Assigned.of(grouping, question).count(question)


def _n_codes(data: Data | Question) -> int:
    return data.n_codes if isinstance(data, Question) else len(data.alphabet)


def _one_group(part: Sequences | Steps) -> Assignment:
    n = len(part) if isinstance(part, Steps) else part.n_transitions
    return Assignment(range(1), np.zeros(n, np.int32))


def _among_transitions(steps: Steps) -> np.ndarray:
    return np.searchsorted(steps.data.transitions.event, steps.event)


def _pairs(part: Sequences | Steps) -> Cells:
    return count_pairs(part, inverse=False)[0]


def _assign(part: Sequences, grouping: Grouping) -> Assignment:
    return assign(grouping, part)


def _is_hard(found: Assignment) -> bool:
    return np.count_nonzero(found.values) == len(found.values)


def _likeliest(found: Assignment) -> Assignment:
    return replace(found, values=found.values.argmax(axis=1).astype(np.int32))


class _Form(NamedTuple):
    labels: Sequence[Label]
    is_certain: bool


def _form(found: Assignment) -> _Form:
    return _Form(found.labels, found.is_certain)


def _common_form(forms: list[_Form]) -> _Form:
    """A partition lists only the groups that it has."""
    if len({form.is_certain for form in forms}) > 1:
        raise InputError(
            "The grouping gives labels for some sequences, and probabilities for others."
        )
    if all(form == forms[0] for form in forms):
        return forms[0]
    if all(isinstance(form.labels, range) for form in forms):
        return max(forms, key=lambda form: len(form.labels))
    return forms[0]._replace(labels=in_order(set(chain(*(form.labels for form in forms)))))


def _aligned(found: Assignment, labels: Sequence[Label]) -> Assignment:
    if found.labels is labels or found.labels == labels:
        return found
    codes = Alphabet(labels).encode(found.labels)
    if found.is_certain:
        values = codes[found.values]
    else:
        values = np.zeros((len(found.values), len(labels)))
        values[:, codes] = found.values
    aligned = Assignment(labels, values)
    return aligned if found.pooled is None else aligned.pooling(found.pooled)


def _for_each_part(grouping: Grouping, data: Data) -> Grouping | Parts[Grouping]:
    """What refers to the whole data is worked out for it, and each partition is given its rows."""
    if isinstance(data, Sequences):
        return grouping
    if isinstance(grouping, Clock):
        grouping.check(data)
    if isinstance(grouping, Given):
        check_length(grouping.assignment, data.n_transitions)
        rows = (Given(grouping.assignment.take(some)) for some in _places(data))
        return Parts.of(rows, data.parts.place)
    if isinstance(grouping, Shuffled):
        return grouping.of_parts(data, Assigned.of(grouping.grouping, data).parts).map(Given)
    if isinstance(grouping, Limited):
        inner = _for_each_part(grouping.grouping, data)
        return inner.map(Limited, grouping.sources) if isinstance(inner, Parts) else grouping
    if isinstance(grouping, Product):
        return _product([Assigned.of(part, data) for part in grouping.parts], data).map(Given)
    return grouping


def _product(factors: list[Assigned], data: Data) -> Parts[Assignment]:
    """The factors' groups go by their numbers here, which sort as one process lists them."""
    numbered = (factor.named(range(len(factor.labels))).parts for factor in factors)
    found = data.parts.map(_assign_product, *numbered).kept()
    codes: Any
    codes, is_certain = found.map(_form).total(_common_form)
    if not is_certain:
        used = [sorted(set(column), key=natural) for column in zip(*codes, strict=True)]
        check_room(data.n_transitions // len(found), math.prod(map(len, used)))
        codes = tuple(product(*used))
    labels = tuple(
        tuple(n if n == POOLED else f.labels[n] for f, n in zip(factors, code, strict=True))
        for code in codes
    )
    return found.map(_aligned, codes).map(partial(replace, labels=labels))


def _assign_product(part: Sequences, *factors: Assignment) -> Assignment:
    return Product(tuple(map(Given, factors))).encode(part)


def _places(data: Data) -> list[np.ndarray]:
    """Per partition, the places of its transitions among those of the whole data."""
    sizes = data.parts.map(_transitions_per_sequence)
    return [places for places, _ in first_places(data.parts, sizes).map(ranges, sizes).collect()]


def _transitions_per_sequence(part: Sequences) -> np.ndarray:
    return np.maximum(part.lengths - 1, 0)
