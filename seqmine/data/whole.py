"""What the whole data says, for code that may see only one partition of it.

Reading and preparing are written for data in memory, where each function here gives back the value
that it was given. On partitions they run under `scanning.agreeing`, which sums the values, and
runs a partition again if the sum would have made it act otherwise. So ask in every partition,
before any branch that only some take. The nth question of a name meets the others' nth.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
Key = tuple[Hashable, int]


class Question(NamedTuple):
    value: Any  # what this partition has
    combine: Callable[[list[Any]], Any]
    gist: Callable[[Any], Any] | None  # None, where the answer only goes into a message


@dataclass
class Hearing:
    """One run on one partition: the answers known so far, and what it asks."""

    index: int
    answers: Mapping[Key, Any]
    questions: dict[Key, Question] = field(default_factory=dict)
    _seen: Counter[Hashable] = field(default_factory=Counter)

    def ask(self, name: Hashable, question: Question) -> Any:
        key = name, self._seen[name]
        self._seen[name] += 1
        self.questions[key] = question
        return self.answers.get(key, question.value)


hearing: ContextVar[Hearing | None] = ContextVar("hearing", default=None)


def is_partial() -> bool:
    return hearing.get() is not None


def _itself(value: T) -> T:
    return value


def whole(
    name: Hashable,
    value: T,
    combine: Callable[[list[T]], T],
    gist: Callable[[T], Any] | None = _itself,
) -> T:
    """`combine` of all partitions' values, in their order, or a value with the same `gist`."""
    current = hearing.get()
    return value if current is None else current.ask(name, Question(value, combine, gist))


def anywhere(name: Hashable, holds: object) -> bool:
    return whole(name, bool(holds), any)


def everywhere(name: Hashable, holds: object) -> bool:
    return whole(name, bool(holds), all)


def total(name: Hashable, value: T, combine: Callable[[list[T]], Any] = sum) -> T:
    """For a note or an error, and nothing else: only the partition that words it gets the sum."""
    return whole(name, value, combine, None)


def preceding(name: Hashable, count: int) -> int:
    """The sum of the counts in the partitions before this one."""
    if (current := hearing.get()) is None:
        return 0
    before = partial(_sum_before, current.index)
    return before(whole(name, {current.index: count}, merged, before))


def _sum_before(index: int, counts: dict[int, int]) -> int:
    return sum(count for other, count in counts.items() if other < index)


def leading(values: list[T]) -> T:
    """The first value that is not None."""
    return next((value for value in values if value is not None), values[0])


def union(sets: list[frozenset[T]]) -> frozenset[T]:
    return frozenset().union(*sets)


def merged(mappings: list[dict[Any, T]]) -> dict[Any, T]:
    """Each key with its first value, in order of first appearance."""
    found: dict[Any, T] = {}
    for mapping in mappings:
        found |= {key: value for key, value in mapping.items() if key not in found}
    return found
