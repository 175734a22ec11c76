"""Make partitions agree in all but their rows: states, alphabet and notes, and whole units."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from seqmine.data.counting import take_segments
from seqmine.data.hashing import hash_texts
from seqmine.data.labels import Alphabet, Label, text
from seqmine.data.partitions import Partitioned, joined
from seqmine.data.preparing.rebuilding import state_counts
from seqmine.data.scanning.agreeing import agreed, tell
from seqmine.data.scanning.pieces import groups
from seqmine.data.sequences import Origin, Sequences
from seqmine.data.whole import leading, union
from seqmine.runtime.parts import Parts

# No user's seed, so that a split takes about as much of each partition.
_SEED = -0x5CA9


def prepared(data: Partitioned, step: Callable[..., Sequences], *arguments: Any) -> Partitioned:
    """A step of preparation on each partition, with the result that it has on the whole."""
    return Partitioned.of(unified(data.parts, step, *arguments)[0])


def unified(
    inputs: Parts[Any], make: Callable[..., Sequences], *arguments: Any
) -> tuple[Parts[Sequences], Sequences]:
    """`make(input, *arguments)` as partitions of the same data, and one with no sequences."""
    parts, told = agreed(inputs, _made, make, *arguments)
    shared = told["states"], told["itemsets"], told["blank"].origin
    parts, blank = parts.map(_conformed, *shared), _conformed(told["blank"], *shared)
    if told["inherits"]:
        return parts, blank
    alphabet = _alphabet(parts, blank.states) if blank.has_itemsets else None
    return parts.map(_inheriting, alphabet), _inheriting(blank, alphabet)


def _made(given: Any, make: Callable[..., Sequences], *arguments: Any) -> Sequences:
    part = make(given, *arguments)
    tell("states", part.states, _all_states)
    tell("itemsets", part.has_itemsets, any)
    tell("inherits", part.inherited is not None and isinstance(given, Sequences), all)
    tell("blank", _some(part, np.arange(0)), leading)
    return part


def _some(part: Sequences, sequences: np.ndarray) -> Sequences:
    """These sequences, with no time spent on an alphabet."""
    return part.rearranged(sequences, *take_segments(part.offsets, sequences), inherit=False)


def _all_states(several: list[tuple[Label, ...]]) -> tuple[Label, ...]:
    if all(states == several[0] for states in several):
        return several[0]
    return tuple(sorted(set().union(*several), key=text))


def _conformed(
    part: Sequences, states: tuple[Label, ...], has_itemsets: bool, origin: Origin
) -> Sequences:
    if part.states != states:  # Both are sorted, so an itemset's codes still rise.
        part = replace(part, items=Alphabet(states).encode(part.states)[part.items], states=states)
    if has_itemsets and not part.has_itemsets:
        part = replace(part, item_offsets=np.arange(part.n_events + 1))
    return replace(part, origin=origin)


def _inheriting(part: Sequences, alphabet: Alphabet | None) -> Sequences:
    return replace(part, inherited=alphabet)


def _alphabet(parts: Parts[Sequences], states: tuple[Label, ...]) -> Alphabet:
    """As in memory: each itemset that occurs, and each state that is in none."""
    itemsets = parts.map(_itemsets).total(union)
    used = parts.map(state_counts).total()
    return Alphabet(tuple(sorted([*itemsets, *compress(states, used == 0)], key=text)))


def _itemsets(part: Sequences) -> frozenset[Label]:
    own = _inheriting(part, None)
    return frozenset(compress(own.alphabet.labels, np.bincount(own.codes)))


def homes_of(ids: pl.Series, n: int) -> np.ndarray:
    """Per id, one of `n` partitions. A run of equal ids is hashed once."""
    runs = ids.rle().struct.unnest()
    return (hash_texts(runs["value"], _SEED) % np.uint64(n)).repeat(runs["len"].to_numpy())


def by_unit(parts: Parts[Sequences], blank: Sequences, n: int) -> Parts[Sequences]:
    """The same sequences in `n` partitions of whole units."""
    return parts.map(_dealt, n).exchanged(n, partial(_gathered, blank))


def _dealt(part: Sequences, n: int) -> dict[int, Sequences]:
    bare = replace(part, states=(), inherited=None)  # They would travel with each piece.
    return {home: _some(bare, rows) for home, rows in groups(homes_of(part.unit_column, n)).items()}


def _gathered(blank: Sequences, pieces: list[Sequences]) -> Sequences:
    return joined([blank, *pieces])
