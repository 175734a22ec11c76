"""What is predicted: a label for each step, and how much each step counts.

By default a step is a transition, its label is the next state, and it counts once. A `Target` may
give other steps other labels, and survey weights change what they count. Counting, estimating,
scoring and verdicts stay the same.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from seqmine.data import Alphabet, Data, Sequences
from seqmine.data.counting import ranges
from seqmine.data.hashing import mix, seeded
from seqmine.data.labels import quoted
from seqmine.data.weighting import effective_weights, own_weights
from seqmine.errors import InputError
from seqmine.evidence.kinds import register
from seqmine.runtime import Parts


class Target(ABC):
    """Gives some events a label to predict, from what is known at those events.

    With `per_sequence`, the steps of a sequence share one label, and together count once. Only
    `labels` and `codes` are required. Of two labels, sentences speak of the second.
    """

    per_sequence: ClassVar[bool] = False
    key: ClassVar[str] = "target"  # its name among a run's explanations

    @property
    @abstractmethod
    def labels(self) -> Alphabet:
        """The labels, in the order of their codes."""

    @abstractmethod
    def codes(self, data: Sequences) -> np.ndarray:
        """Per event, the code of its label, or -1 if the event is no step."""

    def fitted(self, data: Data) -> Target:
        """With what its labels mean taken from the mining part, unless that is settled already."""
        return self

    def watching(self, data: Data) -> Target:
        """Ready for this log and its parts: it knows where the log ends, unless it did already.

        It raises an `InputError` if the log can't answer the question.
        """
        return self

    def unwatched(self) -> Target:
        """The same target, free to watch another log."""
        return self

    def forbidden(self, data: Data) -> dict[str, str]:
        """The attributes that would give the label away, each with a reason."""
        return {}

    def weights(self, steps: Steps) -> np.ndarray:
        """With `per_sequence`, each step's share of its sequence."""
        return 1 / np.bincount(steps.sequence)[steps.sequence]

    def doubtful(self, steps: Steps) -> np.ndarray:
        """The steps that are kept, although the log's end may have changed their label."""
        return np.zeros(len(steps), bool)

    def time_used(self, steps: Steps) -> np.ndarray | None:
        """Where the label is decided within a fixed window: each step's share of it so far."""
        return None

    def settled(self, data: Sequences, events: np.ndarray) -> np.ndarray | None:
        """Events × labels: their chances where the past has settled the label, and else NaN."""
        return None

    def remarks(self, data: Data) -> list[str]:
        """What a reader must know of the labels, such as which steps have none."""
        return []

    @property
    def topic(self) -> str:
        """What is explained, as in "whether a sequence stops"."""
        return "the label"

    def overall(self, rate: str) -> str:
        """With `per_sequence` and two labels: the words for the second one's `rate` in the log."""
        return f"Among all sequences, the {rate}"

    def claim(self, labels: Sequence[str], sign: int) -> str:
        """A clause which says that these labels are more likely (`sign` 1), or less."""
        return f"{self.topic} is {often(sign)} {' or '.join(map(quoted, labels))}"


@register("targets.next_state")
@dataclass(frozen=True)
class NextState:
    """The default question, whose steps are the transitions. The engine knows it as None."""


def as_target(target: Target | NextState | None) -> Target | None:
    if target is None or isinstance(target, NextState):
        return None
    if not isinstance(target, Target):
        raise InputError(
            f"target must be a seqmine.evidence.Target, such as seqmine.targets.stop(), "
            f"not {target!r}."
        )
    return target


def often(sign: int) -> str:
    return "more often" if sign > 0 else "less often"


@dataclass(frozen=True, eq=False)
class Steps:
    """The steps of one partition, by sequence and then by position."""

    data: Sequences
    event: np.ndarray
    source: np.ndarray
    label: np.ndarray
    n_codes: int  # above every code of a source or a label
    weight: np.ndarray | None = None
    to_next_state: bool = True

    @staticmethod
    def of(part: Sequences | Steps) -> Steps:
        """Of sequences, the transitions, each counted once."""
        if isinstance(part, Steps):
            return part
        return Steps(part, *part.transitions, len(part.alphabet))

    @staticmethod
    def labelled(part: Sequences, target: Target | None) -> Steps:
        """The weighted steps of a target that is fitted, and is watching the log."""
        return _steps(part, target, own_weights(part))

    def __len__(self) -> int:
        return len(self.event)

    @cached_property
    def sequence(self) -> np.ndarray:
        return self.data.sequence_index[self.event]

    def weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.weight is None else values * self.weight

    def take(self, chosen: np.ndarray) -> Steps:
        """Some of the steps, in their order."""
        weight = None if self.weight is None else self.weight[chosen]
        columns = {name: getattr(self, name)[chosen] for name in ("event", "source", "label")}
        return replace(self, weight=weight, **columns)

    def n_units(self, chosen: np.ndarray) -> int:
        """How many units have one of these steps."""
        sequences = np.searchsorted(self.data.offsets, self.event[chosen], "right") - 1
        return int(np.count_nonzero(np.bincount(self.data.unit_index[sequences])))

    def are_tied(self, chosen: np.ndarray) -> np.ndarray:
        """Whether each of these steps takes no time, in data that only times put in order."""
        times, event = self.data.times, self.event[chosen]
        if times is None or not self.to_next_state or self.data.origin.has_stated_order:
            return np.zeros(len(event), bool)
        return (times.gather(event) == times.gather(event + 1)).to_numpy()

    def keys(self, seed: int) -> np.ndarray:
        """A random number per step, from its sequence's id and its position alone."""
        firsts = seeded(self.data.id_hashes, seed) - self.data.offsets[:-1].view(np.uint64)
        return mix(firsts[self.sequence] + self.event.view(np.uint64))


@dataclass(frozen=True, eq=False)
class Question:
    """Some data, and the steps of it that are to be predicted."""

    data: Data
    target: Target | None  # None for the next state
    parts: Parts[Any]  # each is `Steps`, or `Sequences` whose transitions count once
    n_steps: int
    total_weight: float
    is_weighted: bool = False

    @staticmethod
    def of(data: Data | Question, target: Target | None = None) -> Question:
        """With the data's weights, of which only the ratios matter."""
        if isinstance(data, Question):
            return data
        weights = effective_weights(data)
        if (target := as_target(target)) is not None:
            target = target.watching(data).fitted(data)
        elif weights is None:
            return Question(data, None, data.parts, data.n_transitions, data.n_transitions)
        parts = data.parts.map(_steps, target, weights).kept()
        n_steps, total = parts.map(_sizes).total()
        if not total:
            raise InputError("No step has both a label to predict and a weight above 0.")
        is_weighted = weights is not None or (target is not None and target.per_sequence)
        return Question(data, target, parts, int(n_steps), float(total), is_weighted)

    @property
    def labels(self) -> Alphabet:
        return self.data.alphabet if self.target is None else self.target.labels

    @property
    def n_codes(self) -> int:
        return max(len(self.data.alphabet), len(self.labels))

    @property
    def steps(self) -> Parts[Steps]:
        return self.parts.map(Steps.of)

    @property
    def is_plain(self) -> bool:
        """Whether the steps are the transitions, each counted once."""
        return self.target is None and not self.is_weighted


def _checked_codes(target: Target, data: Sequences) -> np.ndarray:
    """A target's codes. Others than one label per event would be mined without an error."""
    codes, name = np.asarray(target.codes(data)), f"{type(target).__name__}.codes"
    if codes.shape != (data.n_events,):
        raise InputError(
            f"{name} must give a code for each of the {data.n_events:,} events, with -1 where one "
            f"is no step, but its result has the shape {codes.shape}."
        )
    n = len(target.labels)
    is_whole = codes.dtype.kind in "biu" or (codes.dtype.kind == "f" and (codes % 1 == 0).all())
    if not is_whole or codes.max(initial=0) >= max(n, 1):
        raise InputError(
            f"{name} must give places in its labels, which are whole numbers below {n}, or -1."
        )
    return codes


def _steps(part: Sequences, target: Target | None, weights: np.ndarray | None) -> Steps:
    steps = Steps.of(part)
    if target is not None:
        codes = _checked_codes(target, part)
        event = np.flatnonzero(codes >= 0)
        n_codes = max(len(part.alphabet), len(target.labels))
        source, label = part.codes[event], codes[event].astype(np.int32)
        steps = Steps(part, event, source, label, n_codes, to_next_state=False)
        if target.per_sequence:
            steps = replace(steps, weight=target.weights(steps))
    if weights is None:
        return steps
    shares = steps.weighted(weights[steps.sequence])
    # A step of weight 0 would leave cells without counts.
    return replace(steps, weight=shares).take(shares > 0)


def _sizes(steps: Steps) -> np.ndarray:
    return np.array([len(steps), steps.weighted(np.ones(len(steps))).sum()])


def with_next_event(data: Sequences) -> Sequences:
    """Each sequence with its last event once more, so that event `i` starts transition `i`.

    No group depends on a transition's target, so this gives the groups at last events too.
    """
    lengths = data.lengths + (data.lengths > 0)
    events, offsets = ranges(data.offsets[:-1], lengths)
    events[offsets[1:][lengths > 0] - 1] -= 1
    return replace(data.rearranged(np.arange(len(data)), events, offsets), origin=data.origin)
