"""Group transitions by how far their sequence has got through a pattern or an order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
lazy from matplotlib.axes import Axes

from seqmine import pages
from seqmine.data import Alphabet, Label, Sequences, text
from seqmine.data.labels import listed
from seqmine.errors import InputError, whole_number
from seqmine.evidence import Assignment, register
from seqmine.evidence.groups.base import Encoded
from seqmine.patterns.orders._kernels import NEVER, mark_done
from seqmine.patterns.orders.dag import Dag, Path, items_of, maximal_paths
from seqmine.patterns.orders.drawing import draw_order
from seqmine.patterns.orders.wording import ORDINALS, formula, in_words, step_in_words

MOST_STEPS = 8  # a bit for each in one byte per event
_KNOWN_BYTES = 2**25  # for the events that match steps, which the next order may have too


class Tracker:
    """Follows orders through one set of sequences."""

    def __init__(self, data: Sequences) -> None:
        self._data = data
        self._states = Alphabet(data.states) if data.has_itemsets else data.alphabet
        self._known: dict[Label, np.ndarray] = {}

    def done(self, dag: Dag, window: int | None) -> np.ndarray:
        """Per event, a bit for each step that is done by then."""
        steps = np.zeros(self._data.n_events, np.uint8)
        for number, step in enumerate(dag.steps):
            steps |= self._matches(step).view(np.uint8) * np.uint8(1 << number)
        before = np.zeros(len(dag.steps), np.int64)
        for a, b in dag.edges:
            before[b] |= 1 << a
        mark_done(self._data.offsets, steps, before, window or NEVER)
        return steps

    def supporting(self, paths: Iterable[Path]) -> np.ndarray:
        """The indices of the sequences that hold all of these paths."""
        offsets, alive = self._data.offsets, np.arange(len(self._data))
        for path in paths:
            reached = offsets[alive]
            for step in path:
                events = np.append(np.flatnonzero(self._matches(step)), offsets[-1])
                reached = events[np.searchsorted(events, reached)] + 1
                inside = reached <= offsets[alive + 1]
                alive, reached = alive[inside], reached[inside]
        return alive

    def _matches(self, step: Label) -> np.ndarray:
        if (found := self._known.get(step)) is None:
            codes = self._states.encode(items_of(step)).tolist()
            found = reduce(np.logical_and, map(self._events_with, codes))
            if (len(self._known) + 1) * len(found) <= _KNOWN_BYTES:
                self._known[step] = found
        return found

    def _events_with(self, code: int) -> np.ndarray:
        if self._data.item_offsets is None:
            return self._data.codes == code
        found = np.flatnonzero(self._data.items == code)
        events = np.zeros(self._data.n_events, bool)
        events[np.searchsorted(self._data.item_offsets[1:], found, "right")] = True
        return events


@register("patterns.progress")
@dataclass(frozen=True)
class Progress(Encoded):
    """Groups by the steps of these paths that are done by a transition's source event.

    A step is done by the first event that matches it after all the steps before it. The groups are
    numbered from 1: for one path by how many steps are done, and for several by a bit for each of
    `dag.steps`. Group 0 is the parent of all but the last, so they share what they don't differ in.

    Parameters
    ----------
    paths : list of lists of labels
        One pattern, or the paths of a partial order, with up to 8 steps in all.
    window : int, optional
        Only so many of the latest events count.

    Examples
    --------
    >>> progress = Progress([["a", "b"]])
    >>> progress.assign(Sequences.from_lists(["cacbc"])).tolist()
    [1, 2, 2, 3]
    >>> progress.describe(2)
    'the sequence has had “a”, but no “b” after that'
    """

    paths: tuple[Path, ...]
    window: int | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            whole_number("window", self.window, 1)
        object.__setattr__(self, "paths", maximal_paths(self.paths))
        if len(self.dag.steps) > MOST_STEPS:
            raise InputError(
                f"These paths have {len(self.dag.steps)} steps, and progress can be followed "
                f"through {MOST_STEPS} at most. Leave some out."
            )

    @cached_property
    def dag(self) -> Dag:
        return Dag.of(self.paths)

    def __str__(self) -> str:
        return formula(self.paths) + (f" within {self.window} events" if self.window else "")

    @property
    def parents(self) -> np.ndarray:
        n_steps = len(self.dag.steps)
        n_unfinished = n_steps if len(self.paths) == 1 else 2**n_steps - 1
        return np.array([-1, *[0] * n_unfinished, -1], np.int32)

    def encode(self, data: Sequences) -> Assignment:
        done = Tracker(data).done(self.dag, self.window)[data.transitions.event]
        numbers = np.bitwise_count(done) if len(self.paths) == 1 else done
        return Assignment(range(len(self.parents)), np.add(numbers, 1, dtype=np.int32))

    def describe(self, group: Label) -> str:
        """A clause that can follow "when"."""
        steps, edges = self.dag
        lately = f" in its last {self.window} events" if self.window else ""
        if (number := int(text(group)) - 1) < 0:
            return f"the sequence has not had {in_words(self.paths)}{lately}"
        bits = 2**number - 1 if len(self.paths) == 1 else number
        done = {step for step in range(len(steps)) if bits >> step & 1}
        blocked = {b for a, b in edges if a not in done}
        due = [step for step in range(len(steps)) if step not in done | blocked]
        if not done:
            return f"the sequence has had no {self._listed(due, 'or')}{lately or ' yet'}"
        if len(set(steps)) == 1:
            state, n = step_in_words(steps[0]), len(done)
            had = f"a {ORDINALS[n - 1]} {state}" if n > 1 else f"one {state}" if due else state
            lacks = f"not a {ORDINALS[n]}" if due else ""
        else:
            had, lacks = in_words(self._beginnings(done)), self._lacking(done, due)
        return f"the sequence has had {had}{lately}" + (f", but {lacks}" if lacks else "")

    def _listed(self, steps: Iterable[int], word: str) -> str:
        return listed(dict.fromkeys(step_in_words(self.dag.steps[step]) for step in steps), word)

    def _lacking(self, done: set[int], due: list[int]) -> str:
        """The steps that could come next, each with the steps after which it hasn't come."""
        steps, edges = self.dag
        latest = done - {a for a, b in edges if b in done}
        by_words: dict[tuple[str, str], list[int]] = {}
        for step in due:
            before = sorted(a for a, b in edges if b == step)
            if not before:
                words = "no", ""
            elif [steps[a] for a in before] == [steps[step]]:
                words = "no further", ""
            else:
                since = "that" if set(before) == latest else self._listed(before, "and")
                words = "no", f" after {since}"
            by_words.setdefault(words, []).append(step)
        parts = (f"{no} {self._listed(own, 'or')}{after}" for (no, after), own in by_words.items())
        return " and ".join(parts)

    def _beginnings(self, done: set[int]) -> tuple[Path, ...]:
        """The paths, each as far as its steps are done."""
        steps, edges = self.dag
        walks: list[tuple[int, ...]] = [(v,) for v in sorted(done - {b for _, b in edges})]
        for walk in walks:
            walks.extend((*walk, b) for a, b in edges if a == walk[-1] and b in done)
        return maximal_paths([steps[v] for v in walk] for walk in walks)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The steps and the arrows between them."""
        return draw_order(self.dag, f"within {self.window} events" if self.window else "", ax)

    def page_parts(self) -> pages.Content:
        """The paths, if the order branches. Otherwise its name says as much."""
        edges = self.dag.edges
        if all(len({edge[side] for edge in edges}) == len(edges) for side in (0, 1)):
            return None
        words = (
            "A sequence has the order when it has each of these paths, with any steps in between. "
            "Steps that share no path come in any order."
        )
        rows = (pages.tag("p.order", pages.path(list(map(text, one)))) for one in self.paths)
        return [pages.note(words), *rows]
