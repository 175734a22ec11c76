"""The steps that a model predicts, and the one way to count them: by splitting groups of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqmine.data import Alphabet, Data, Sequences
from seqmine.data.counting import tally
from seqmine.data.weighting import effective_weights
from seqmine.markov._kernels import keep_groups, lay_out, merge_runs, read_keys
from seqmine.runtime import Parts

# A logarithm of up to 2¹⁰ fits 63 bits with this fraction. Summed in halves, it can't overflow.
_FRACTION_BITS, _HALF = 50, 30
# States with fewer events count as one, lest a rare state of one heavy sequence set the scale.
_COMMON = 30


@dataclass(frozen=True, eq=False)
class Steps:
    """The symbols at `positions` of a stream. Each counts `weights` times, or else once.

    The code after the reset's marks a history that was cut off. No context reaches into it.
    """

    stream: np.ndarray
    positions: np.ndarray
    reset: int
    weights: np.ndarray | None = None
    folds: np.ndarray | None = None

    @classmethod
    def of(cls, data: Sequences, skip: int | None, states: Alphabet | None = None) -> Steps:
        """Each sequence's events after the first `skip` or, with None, all of them and its end."""
        codes = data.codes if states is None else states.encode(data.alphabet.labels)[data.codes]
        reset = len(data.alphabet if states is None else states)
        sizes = steps_per_sequence(data, skip)
        stream = np.full(data.n_events + len(data) + 1, reset, np.int32)
        positions = np.empty(sizes.sum(), np.int64)
        lay_out(codes, data.offsets, skip or 0, sizes, stream, positions)
        return cls(stream, positions, reset)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def targets(self) -> np.ndarray:
        return self.stream.take(self.positions)

    @property
    def bits(self) -> int:
        """What one symbol takes of a key."""
        return (self.reset + 1).bit_length()

    def take(self, chosen: np.ndarray) -> Steps:
        others = (None if each is None else each[chosen] for each in (self.weights, self.folds))
        return Steps(self.stream, self.positions.take(chosen), self.reset, *others)


def steps_per_sequence(data: Sequences, skip: int | None) -> np.ndarray:
    return data.lengths + 1 if skip is None else np.maximum(data.lengths - skip, 0)


def weighted(
    steps: Parts[Steps], data: Data, skip: int | None, weights: Parts[np.ndarray] | None
) -> Parts[Steps]:
    """The `steps` of `data`, each counted by its sequence's entry in `weights`, if there are any.

    Weights are rounded to the last bit of their greatest possible sum. Every sum of them is then
    exact, and so the same in any order. Steps without weight are left out.
    """
    if weights is None:
        return steps
    most = weights.map(partial(np.max, initial=0)).total(max) * (data.n_events + len(data))
    sizes = data.parts.map(steps_per_sequence, skip)
    return steps.map(_weighted, weights, sizes, np.spacing(2.0 * most))


def cautious_weights(data: Data) -> Parts[np.ndarray] | None:
    """Per sequence, its weight for tests that take steps as independent.

    Such a test overstates a context by the Σw² / Σw of its steps (Rao and Scott 1981). These
    weights make that at most 1 in every common state. Copies of a sequence weigh as one together.
    """
    if (weights := effective_weights(data)) is None:
        if not data.origin.has_copies:
            return None
        weights = data.parts.map(len).map(np.ones)
    sums = data.parts.map(_sums_by_state, weights).total()
    is_rare = sums[0] < _COMMON
    _, totals, squares = np.column_stack([sums[:, ~is_rare], sums[:, is_rare].sum(axis=1)])
    inflation = (squares[totals > 0] / totals[totals > 0]).max(initial=1)
    return weights.map(np.divide, inflation).kept()


def _sums_by_state(part: Sequences, weights: np.ndarray) -> np.ndarray:
    """Three rows: of the events, of w, and of w²."""
    index = part.unit_index if part.origin.has_copies else np.arange(len(part))
    columns = weights > 0, weights, weights * np.bincount(index, weights)[index]
    n = len(part.alphabet)
    return np.array([np.bincount(part.codes, own.repeat(part.lengths), n) for own in columns])


def _weighted(steps: Steps, weights: np.ndarray, sizes: np.ndarray, unit: float) -> Steps:
    weights = np.repeat(np.rint(weights / unit) * unit, sizes)
    return replace(steps, weights=weights).take(np.flatnonzero(weights))


class Split(NamedTuple):
    """New groups in rising order of their `keys`: the old group's number, then the symbols."""

    keys: np.ndarray
    sizes: np.ndarray  # per group, the number of its steps
    counts: np.ndarray  # per group, the sum of their weights
    places: np.ndarray  # per step, its group


class Groups(NamedTuple):
    """Steps in `n` groups, within which they share their latest `depth` symbols of history."""

    steps: Steps
    places: np.ndarray  # per step, its group
    n: int
    depth: int = 0

    @classmethod
    def root(cls, steps: Steps) -> Groups:
        """All steps in one group, which is the empty context."""
        return cls(steps, np.zeros(len(steps), np.int32), 1)

    def keys(self, lag: int, width: int, shift: int = 0) -> np.ndarray:
        """Per step: its group, then `width` symbols, back from `lag` steps before its target.

        With a `shift`, so many low bits hold the step's index.
        """
        steps, size = self.steps, self.n << width * self.steps.bits + shift
        keys = np.empty(len(steps), np.int32 if size < 2**31 else np.int64)
        layout = lag, width, steps.bits, shift
        read_keys(steps.stream, steps.positions, steps.reset, self.places, layout, keys)
        return keys

    def split(self, lag: int, width: int = 1, *, places: bool = True) -> Split:
        """Count the steps by their `keys`. It is faster without their `places`."""
        n, weights, size = len(self.steps), self.steps.weights, self.n << width * self.steps.bits
        places |= weights is not None
        shift = n.bit_length() if places else 0
        if 2 * n < size < 2 ** (63 - shift):  # as `tally` sorts, in half of its time
            keys, at = self.keys(lag, width, shift), np.empty(n if places else 0, np.int32)
            keys.sort()
            sizes = np.ones(n, np.int32 if n < 2**31 else np.int64)
            n_groups = merge_runs(keys, sizes, shift, at)
            keys, sizes = keys[:n_groups], sizes[:n_groups]
        else:
            keys, sizes, at = tally(self.keys(lag, width), size, inverse=places)
        counts = sizes if weights is None else np.bincount(at, weights).astype(weights.dtype)
        return Split(keys, sizes, counts, at)

    def unpacked(self, split: Split) -> tuple[np.ndarray, np.ndarray]:
        """Per group of a split by one symbol, its old group and that symbol."""
        return split.keys >> self.steps.bits, split.keys & ((1 << self.steps.bits) - 1)

    def below(self, split: Split, kept: np.ndarray, width: int = 1) -> tuple[Groups, np.ndarray]:
        """The `kept` groups of a split by the next `width` symbols, and their steps' indices."""
        alive, n = np.empty(len(self.steps), np.int64), int(np.count_nonzero(kept))
        places = np.empty(len(alive), np.int32)
        alive = alive[: keep_groups(split.places, kept, alive, places)]
        return Groups(self.steps.take(alive), places[: len(alive)], n, self.depth + width), alive

    def leaps(
        self, order: int, *, places: bool = True
    ) -> Iterator[tuple[Groups, int, Split, np.ndarray]]:
        """Split down to `order`, each time by as many symbols as fit a key.

        Yields the groups, that width, their split, and which of its groups are final: those that
        have reached `order` or the start of their history, or hold one step.
        """
        groups, bits = self, self.steps.bits
        while True:
            left, room = order - groups.depth, 63 - groups.n.bit_length()
            if places or groups.steps.weights is not None or left * bits > room:
                room -= len(groups.steps).bit_length()  # The sort carries each step's index along.
            width = min(max(room // bits, 1), left)
            split = groups.split(groups.depth + 1, width, places=places or width < left)
            if width == left:
                yield groups, width, split, np.ones(len(split.keys), bool)
                return
            earliest = np.bitwise_and(split.keys, (1 << bits) - 1, dtype=np.int32)
            final = (split.sizes == 1) | (earliest >= self.steps.reset)
            yield groups, width, split, final
            if final.all():
                return
            groups = groups.below(split, ~final, width)[0]


class Level(NamedTuple):
    """The contexts of one length, as nodes from 0, and their cells in order of node and target."""

    groups: Groups
    parents: np.ndarray  # per node
    symbols: np.ndarray  # per node, its earliest
    cells: Split

    @classmethod
    def root(cls, steps: Steps) -> Level:
        groups = Groups.root(steps)
        return cls(groups, np.array([-1]), np.array([-1]), groups.split(0))

    def deeper(
        self,
        *,
        starts: bool,
        min_count: int = 1,
        growing: np.ndarray | bool = True,
        places: bool = True,
    ) -> tuple[Level, np.ndarray]:
        """The children of the `growing` nodes, and the indices of the steps that reach them.

        With `starts`, a context may reach back to the reset before its sequence.
        """
        split, reset = self.groups.split(self.groups.depth + 1), self.groups.steps.reset
        parents, symbols = self.groups.unpacked(split)
        kept = (growing & (self.symbols != reset))[parents] & (symbols < reset + starts)
        kept &= split.counts > min_count - 1  # With weights, a part of a step counts as one.
        groups, alive = self.groups.below(split, kept)
        return Level(groups, parents[kept], symbols[kept], groups.split(0, places=places)), alive


def fixed_sum(logs: np.ndarray, times: np.ndarray) -> int:
    """Σ times·logs in units of 2⁻⁵⁰. Unlike floats, such sums are the same in any order."""
    whole = times.astype(np.int64)
    if times.dtype.kind == "f":
        return fixed_sum(logs, whole) + fixed_sum(logs * (times - whole), np.ones_like(whole))
    fixed = np.rint(logs * 2.0**_FRACTION_BITS).astype(np.int64)  # No logarithm exceeds 2¹⁰.
    return (int((fixed >> _HALF) @ whole) << _HALF) + int((fixed & (2**_HALF - 1)) @ whole)


def as_nats(fixed: int) -> float:
    return fixed / 2**_FRACTION_BITS
