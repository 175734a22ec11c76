"""What can come next at each step, in a few columns whatever the number of states.

A source has `slots`: all the labels if they are few, and else the commonest, and its own commonest
successors. With many states, further columns hold the last three states and the first, all other
states that the sequence has had, and the rest. An effect treats the states of a column alike.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from seqmine.data import Alphabet, Sequences, offsets_of
from seqmine.effects import _kernels
from seqmine.effects._kernels import BACK, FIRST, RECENT, SEEN, STAY
from seqmine.evidence import Estimate, register
from seqmine.evidence.cells import count_pairs
from seqmine.evidence.steps import Steps
from seqmine.mining.features import FIRST_NAMED, OTHER

# The search's time follows the columns. Up to this many labels, each has its own.
ALL_LABELS, _COMMON_LABELS, _OWN_LABELS = 32, 4, 8
# A sentence can name the commonest sources, if they have enough steps for a rate. Among many
# states, each must have a share of all steps, since the search visits every source in turn.
_MOST_SOURCES, _FEWEST_STEPS, _LEAST_SHARE = 128, 10, 0.002
# In longer sequences, nearly every likely state has been seen, and summing them is slow.
_LONGEST_FOR_SEEN = 300
_RECENT_COLUMNS = 4  # the last three states, and the first


class Outcome(NamedTuple):
    """A slot's column or, where that is -1, the states with the relation `bit` to the past."""

    column: int
    bit: int = 0


@register("effects.layout")
@dataclass(frozen=True, eq=False)
class Layout:
    """`slots` has a row per bin of `sources`, with codes of the chain's labels, or -1.

    The first `n_common` slots are the same in all rows. `relations` has the bits that are offered.
    """

    chain: Estimate
    sources: tuple[str, ...]
    slots: np.ndarray
    n_common: int
    relations: int

    @classmethod
    def of(cls, chain: Estimate, steps: Steps) -> Layout:
        labels, pairs = chain.targets or chain.states, count_pairs(steps, inverse=False)[0]
        sizes = np.bincount(steps.source)
        least = max(_FEWEST_STEPS, _LEAST_SHARE * len(steps) * (len(sizes) > ALL_LABELS))
        sources = _commonest(sizes, _MOST_SOURCES, least)
        is_dense = len(labels) <= ALL_LABELS
        common = np.arange(len(labels))
        if not is_dense:
            common = _commonest(np.bincount(steps.label), _COMMON_LABELS)
        slots = np.full(
            (FIRST_NAMED + len(sources), len(common) + _OWN_LABELS * (not is_dense)), -1
        )
        slots[:, : len(common)] = common
        for row, source in enumerate(() if is_dense else sources, FIRST_NAMED):
            own = pairs.take(slice(*np.searchsorted(pairs.source, [source, source + 1])))
            counts = np.where(np.isin(own.target, common), 0, own.count)
            best = own.target[_commonest(counts, _OWN_LABELS)]
            slots[row, len(common) : len(common) + len(best)] = best
        relations, lengths = 0, steps.data.lengths
        if chain.targets is None and len(labels) > 2:
            is_short = lengths @ lengths <= _LONGEST_FOR_SEEN * lengths.sum()
            relations = STAY | BACK | RECENT | FIRST | SEEN * bool(is_short)
        names = tuple(steps.data.alphabet.texts[code] for code in sources)
        return cls(chain, names, slots.astype(np.int32), len(common), relations)

    @property
    def labels(self) -> Alphabet:
        return self.chain.targets or self.chain.states

    @property
    def is_dense(self) -> bool:
        return self.n_common == len(self.labels)

    def over(self, states: Alphabet) -> tuple[Any, np.ndarray]:
        """The chain as the kernels take it, and each state's bin as a source."""
        own, backoff, frequencies = self.chain.pooled_rows(states)
        starts = offsets_of(np.bincount(own.source, minlength=len(states)))
        rows = np.full(len(states), OTHER, np.int64)
        rows[states.encode(self.sources)] = FIRST_NAMED + np.arange(len(self.sources))
        return (starts, own.target.astype(np.int64), own.values, backoff, frequencies), rows

    @cached_property
    def over_own_states(self) -> tuple[Any, np.ndarray]:
        return self.over(self.chain.states)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        bits = [bit for bit in (STAY, SEEN, BACK, RECENT, FIRST) if bit & self.relations]
        return [*map(Outcome, range(self.slots.shape[1])), *(Outcome(-1, bit) for bit in bits)]


def _commonest(counts: np.ndarray, most: int, least: float = 1e-9) -> np.ndarray:
    return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.sum(counts >= least))])


class Options(NamedTuple):
    """Arrays of steps × columns, and of steps."""

    base: np.ndarray  # the chain's probability of the column
    bits: np.ndarray  # its relations to the step's past
    labels: np.ndarray  # its label, or -1; the last two columns of many states have none
    rows: np.ndarray  # the bin of the step's source
    hit: np.ndarray  # the column of the label that came
    own: np.ndarray  # the chain's probability of that label


@dataclass(frozen=True, eq=False)
class Placed:
    """A layout on one partition, in the chain's codes, which are extended by any new states.

    If it `is_closed`, the chain's last state stands for all new ones instead.
    """

    layout: Layout
    data: Sequences
    is_closed: bool = False

    @cached_property
    def states(self) -> Alphabet:
        own, states = self.layout.chain.states, self.data.alphabet
        return own if self.is_closed or own.labels is states.labels else own.extended(states.labels)

    @cached_property
    def recoded(self) -> np.ndarray:
        """Per code of the data, the code here."""
        return self.states.encode(self.data.alphabet.labels) % len(self.states)

    @cached_property
    def codes(self) -> np.ndarray:
        """Per event, its state's code here."""
        own, codes = self.data.alphabet, self.data.codes
        if len(codes) < len(own):  # A short case among many states.
            return self.states.encode([own.labels[c] for c in codes.tolist()]) % len(self.states)
        return self.recoded[codes]

    @cached_property
    def _tables(self) -> tuple[Any, np.ndarray]:
        layout = self.layout
        is_own = self.states is layout.chain.states
        return layout.over_own_states if is_own else layout.over(self.states)

    def _firsts(self, events: np.ndarray) -> np.ndarray:
        return self.data.offsets[np.searchsorted(self.data.offsets, events, "right") - 1]

    def relate(
        self, events: np.ndarray, labels: np.ndarray, *, sums_seen: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For steps × labels: the chain's probabilities and the relations; and the share seen."""
        base, bits = np.zeros(labels.shape, np.float32), np.zeros(labels.shape, np.uint8)
        seen, labels = np.zeros(len(events) * sums_seen), np.ascontiguousarray(labels, np.int32)
        past = self.codes, self._firsts(events), events
        _kernels.relate(*past, labels, self._tables[0], self.layout.relations, base, bits, seen)
        return base, bits, seen

    def options(self, events: np.ndarray, came: np.ndarray | None = None) -> Options:
        """For steps that start at these rising events, whose labels in the data are `came`."""
        layout, codes = self.layout, self.codes
        if came is None:
            came = np.zeros(len(events), np.int32)
        elif layout.chain.targets is None:
            came = self.recoded[came]
        rows = self._tables[1][codes[events]]
        labels = layout.slots[rows]
        if layout.is_dense and len(self._tables[0][-1]) == layout.n_common:
            base, bits, _ = self.relate(events, labels)
            hit = came.astype(np.int64)
            return Options(base, bits, labels, rows, hit, base[np.arange(len(hit)), hit])
        n_slots, firsts = labels.shape[1], self._firsts(events)
        labels = np.pad(labels, [(0, 0), (0, _RECENT_COLUMNS + 2)], constant_values=-1)
        for j, event in enumerate(
            [events, events - 1, events - 2, firsts] * bool(layout.relations)
        ):
            code = codes.take(event, mode="clip")
            is_new = (event >= firsts) & ~(labels[:, : n_slots + j] == code[:, None]).any(axis=1)
            labels[:, n_slots + j] = np.where(is_new, code, -1)
        matches = labels == came[:, None]
        labels[:, -1] = came
        base, bits, seen = self.relate(events, labels, sums_seen=True)
        own, is_seen = base[:, -1].copy(), bits[:, -1] & SEEN > 0
        labels[:, -1] = -1
        listed = base[:, :-2].astype(np.float64)
        # Rounding must not leave the column of the label that came without probability.
        in_rest, least = ~matches.any(axis=1), np.zeros((len(own), 2), np.float32)
        least[in_rest, 1 - is_seen[in_rest]] = own[in_rest]
        others = np.maximum(seen - (listed * (bits[:, :-2] & SEEN > 0)).sum(axis=1), 0)
        base[:, -2:] = np.maximum(np.column_stack([others, 1 - listed.sum(axis=1) - others]), least)
        bits[:, -2:] = SEEN & layout.relations, 0
        hit = np.where(in_rest, base.shape[1] - 1 - is_seen, matches.argmax(axis=1))
        return Options(base, bits, labels, rows, hit, own)

    def by_label(
        self, events: np.ndarray, options: Options, p: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Steps × `labels`: the factor by which `p` of the columns changes each, and the chain."""
        factors = p / np.maximum(options.base, 1e-30)
        base, bits, _ = self.relate(events, np.tile(labels, (len(events), 1)))
        each = np.where(bits & SEEN, factors[:, -2:-1], factors[:, -1:]).astype(float)
        places = np.full(max(len(self.states), len(labels)) + 1, -1)
        places[labels] = np.arange(len(labels))
        step, column = np.nonzero((places[options.labels] >= 0) & (options.base > 0))
        each[step, places[options.labels[step, column]]] = factors[step, column]
        return each, base
