"""Events as the cells of a model, in each partition, and the sums over them that EM asks for."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from seqmine.data import Alphabet, Data, Label, Sequences, text
from seqmine.data.alignment import event_counts
from seqmine.data.counting import find, pack, sum_tallies, take_segments, tally
from seqmine.data.variants import Variants
from seqmine.data.weighting import effective_weights, weighing_something, weighted_sum
from seqmine.errors import InputError, listing
from seqmine.hmm.emissions import Emissions, Layout, Parameters, with_gaps
from seqmine.hmm.trellis import Trellis, split
from seqmine.runtime import Parts, parallel_map

_WORTH_A_COPY = 0.9  # the most of the events that the distinct sequences may have
_FAR_LONGER = 10  # times the median length


class Observed(NamedTuple):
    """Events as cells. `cell` points into `keys`, or just past them if the event tells nothing."""

    keys: np.ndarray
    cell: np.ndarray
    offsets: np.ndarray

    def under(self, hidden: np.ndarray, cells: Emissions, least: float = 0.0) -> Trellis:
        """Under a model, in which no event has a likelihood below `least`."""
        table = with_gaps(np.maximum(cells.at(self.keys), least))
        return Trellis(hidden, table, self.cell, self.offsets)


class Coding(NamedTuple):
    """For each state of the data, its code among a model's `n_states`, or `n_states` if missing."""

    codes: np.ndarray
    n_states: int
    is_chain: bool

    @classmethod
    def of(
        cls, data: Data, states: Alphabet, missing: tuple[Label, ...] | None, *, is_chain: bool
    ) -> Coding:
        """With `missing=None`, every label that `states` lacks counts as missing."""
        codes = states.encode(data.alphabet.labels)
        if missing is not None and (codes < 0).any():
            strange = (codes < 0) & (Alphabet(missing).encode(data.alphabet.labels) < 0)
            if strange.any() and (strange := strange & (state_counts(data) > 0)).any():
                labels = listing(data.alphabet.texts[code] for code in np.flatnonzero(strange))
                raise InputError(
                    f"The model has never seen {labels}. Its states are {listing(states.texts)}. "
                    "Fit it on data with these labels, or declare them as missing observations."
                )
        codes[codes < 0] = len(states)
        return cls(codes, len(states), is_chain)


def state_counts(data: Data) -> np.ndarray:
    """The number of events per state."""
    return data.parts.map(event_counts).total()


def observe(part: Sequences, coding: Coding) -> Observed:
    """The events as cells. A chain takes the event after a missing one as given."""
    table, n, is_chain = coding
    codes = part.codes if np.array_equal(table, np.arange(len(table))) else table.take(part.codes)
    if not is_chain:
        return Observed(np.arange(n), codes, part.offsets)
    source = np.roll(codes, 1)
    gap = (source == n) | (codes == n)
    firsts = part.offsets[:-1][part.lengths > 0]
    source[firsts], gap[firsts] = n, codes[firsts] == n
    keys, nothing = pack(source, codes, n + 1), (n + 1) ** 2 - 1
    keys[gap] = nothing
    distinct, _, index = tally(keys, nothing + 1)
    return Observed(distinct[distinct < nothing], index, part.offsets)


class Request(NamedTuple):
    parameters: Parameters
    with_counts: bool


class Sums(NamedTuple):
    """The log-likelihood, and expected counts shaped like `hidden` and `with_gaps(emission)`."""

    log_likelihood: float
    moves: np.ndarray
    emitted: np.ndarray


# Work that yields whenever it needs a pass over the events, so that several can share a round trip.
type Job[T] = Generator[Request, Sums, T]


class Steps(NamedTuple):
    """A partition's events, as cells of the layout that all partitions share."""

    cell: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray | None  # per sequence

    @property
    def event_weights(self) -> np.ndarray | None:
        return None if self.weights is None else self.weights.repeat(np.diff(self.offsets))

    def under(self, parameters: Parameters) -> Trellis:
        return Trellis(parameters.hidden, with_gaps(parameters.emission), self.cell, self.offsets)

    def merged(self) -> Steps:
        """Equal sequences as one, with their summed weight. Trips and cases often repeat.

        Where a few are far longer than most, they are sorted by length, so that the short ones
        fill chunks of their own, and go abreast.
        """
        firsts, _, numbers = Variants.of(self.cell, self.offsets[:-1], self.offsets[1:])
        lengths, weights = np.diff(self.offsets)[firsts], np.bincount(numbers, self.weights)
        if len(lengths) and lengths.max() > _FAR_LONGER * np.median(lengths):
            order = np.argsort(lengths, kind="stable")
            firsts, weights = firsts[order], weights[order]
        elif lengths.sum() > _WORTH_A_COPY * len(self.cell):
            return self
        events, offsets = take_segments(self.offsets, firsts)
        return Steps(self.cell[events], offsets, weights.astype(float))


@dataclass(frozen=True, eq=False)
class Observations:
    """The events of `data` as cells, which stay where the partitions are, and each cell's count."""

    data: Data
    states: Alphabet
    missing: tuple[Label, ...]
    layout: Layout
    counts: np.ndarray
    parts: Parts[Steps]

    @classmethod
    def of(
        cls,
        data: Data,
        states: Alphabet,
        missing: tuple[Label, ...],
        *,
        is_chain: bool,
        known: Layout | None = None,
    ) -> Observations:
        """The layout lists the cells that occur, and those that are `known`."""
        data = weighing_something(data)
        weights = effective_weights(data)
        n, coding = len(states), Coding.of(data, states, missing, is_chain=is_chain)
        observed = data.parts.map(observe, coding).kept()
        keys, found = observed.map(_tallied, weights).total(sum_tallies)
        if not found.any():
            raise InputError("No event is left to fit: all are missing, or follow a missing one.")
        listed = keys if known is None else np.append(keys, known.keys[known.is_listed])
        layout = Layout.listing(n, n + 1 if is_chain else 1, listed)
        counts = np.zeros(len(layout.keys), found.dtype)
        counts[find(layout.keys, keys)] = found
        steps = observed.map(_steps, layout.keys, weights).kept()
        return cls(data, states, missing, layout, counts, steps)

    def in_groups(self, group: np.ndarray) -> Observations:
        """For a plain HMM: with each state's `group` as its cell."""
        n = int(group.max()) + 1
        parts = self.parts.map(_regrouped, np.append(group, n).astype(np.int32)).kept()
        layout, counts = Layout(n, 1, np.arange(n)), np.bincount(group, self.counts)
        return replace(self, layout=layout, counts=counts, parts=parts)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Two rows: each length of a sequence, and how many have it, or their weight."""
        return np.array(self.parts.map(_tallied_lengths).total(sum_tallies))

    @cached_property
    def _merged(self) -> Parts[Steps]:
        return self.parts.map(Steps.merged).kept()

    def finish[T](self, jobs: list[Job[T]], n_hidden: int) -> list[T]:
        """The results of these jobs, whose models have up to `n_hidden` hidden states."""
        if not isinstance(self.data, Sequences):
            return self._in_step(jobs)
        # In memory there is no round trip to save. The cores share the events, or else the jobs.
        each = map if len(split(self._merged.only().offsets, n_hidden)) > 1 else parallel_map
        return [result for [result] in each(self._in_step, ([job] for job in jobs))]

    def _in_step[T](self, jobs: list[Job[T]]) -> list[T]:
        results: dict[int, T] = {}
        answers: Iterable[tuple[int, Any]] = dict.fromkeys(range(len(jobs))).items()
        while True:
            requests = {}
            for number, answer in answers:
                try:
                    requests[number] = jobs[number].send(answer)
                except StopIteration as end:
                    results[number] = end.value
            if not requests:
                return [results[number] for number in range(len(jobs))]
            sums = self._merged.map(_answered, list(requests.values())).total(_added)
            answers = zip(requests, sums, strict=True)

    def refuse_impossible(self, parameters: Parameters) -> None:
        """Raise an error that names the first impossible sequence, if there is one."""
        trellises = self.parts.map(Steps.under, parameters)
        found = self.data.parts.map(_impossible, trellises, trellises.map(Trellis.log_likelihoods))
        _refuse(found.collect())


def _tallied(observed: Observed, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    of_events = None if weights is None else weights.repeat(np.diff(observed.offsets))
    return observed.keys, np.bincount(observed.cell, of_events, len(observed.keys) + 1)[:-1]


def _tallied_lengths(steps: Steps) -> tuple[np.ndarray, ...]:
    lengths, places = np.unique_inverse(np.diff(steps.offsets))
    return lengths, np.bincount(places, steps.weights)


def _steps(observed: Observed, keys: np.ndarray, weights: np.ndarray | None) -> Steps:
    if len(keys) == len(observed.keys):
        return Steps(observed.cell, observed.offsets, weights)
    cells = np.append(find(keys, observed.keys), len(keys)).astype(np.int32)
    return Steps(cells.take(observed.cell), observed.offsets, weights)


def _regrouped(steps: Steps, cells: np.ndarray) -> Steps:
    return steps._replace(cell=cells.take(steps.cell))


def _answered(steps: Steps, requests: list[Request]) -> list[Sums]:
    def answer(parameters: Parameters, with_counts: bool) -> Sums:
        if not with_counts:
            total = weighted_sum(steps.under(parameters).log_likelihoods(), steps.weights)
            return Sums(total, np.empty(0), np.empty(0))
        scores, moves, emitted = steps.under(parameters).expect(steps.weights)
        return Sums(scores.sum(), moves, emitted)

    return [answer(*request) for request in requests]


def _added(answers: list[list[Sums]]) -> list[Sums]:
    return [Sums._make(map(sum, zip(*same, strict=True))) for same in zip(*answers, strict=True)]


class _Impossible(NamedTuple):
    """A partition's first impossible sequence, and how many it has."""

    order: int
    name: str
    label: str
    position: int
    number: int


def _impossible(part: Sequences, trellis: Trellis, scores: np.ndarray) -> _Impossible | None:
    if not len(found := np.flatnonzero(np.isneginf(scores))):
        return None
    order = found if part.order_keys is None else part.order_keys[found]
    first = int(found[order.argmin()])
    position = trellis.first_impossible(first)
    label = part.alphabet.texts[part.codes[part.offsets[first] + position]]
    return _Impossible(int(order.min()), text(part.id_column[first]), label, position, len(found))


def _refuse(parts: list[_Impossible | None]) -> None:
    if found := [part for part in parts if part is not None]:
        first, more = min(found), sum(part.number for part in found) - 1
        raise InputError(
            f"The sequence {first.name!r} is impossible under this model: {first.label!r} at "
            f"position {first.position} (counting from 0) has the probability 0."
            f"{f' So are {more:,} more.' if more else ''} "
            "Leave it out, or fit a model with smoothing above 0."
        )


def refuse_impossible(data: Sequences, trellis: Trellis, log_likelihoods: np.ndarray) -> None:
    """Raise an error that names the first impossible sequence, if there is one."""
    _refuse([_impossible(data, trellis, log_likelihoods)])
