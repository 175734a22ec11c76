"""Optimal matching of one sequence against many references at a time, each in a vector lane.

The distance is the cost of deleting both sequences whole, less the most that an alignment saves. A
pair of aligned tokens saves their two indels less their substitution. With `saved[i, j]` for the
first i and j tokens,

    saved[i, j] = max(saved[i - 1, j], saved[i, j - 1], saved[i - 1, j - 1] + saving(i, j)).

Savings are whole numbers, so the sums are exact. A short reference is padded with savings of 0.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from seqmine.runtime import kernel

VECTOR = 128  # bytes, or two of the widest registers: the narrower a number, the more lanes
PAIRS, SAME, PREFIXES = range(3)
_LINE = 64  # bytes. A vector that straddles two cache lines loads at half the speed.
_BUDGET = 2**23  # numbers, for each of the two caches
_STRIDE = 4  # Every so-many-th row is kept, for the next sequence that starts alike.


@intrinsic  # type: ignore[untyped-decorator]
def _advance(context: Any, memory: Any, old: Any, new: Any, savings: Any, width: Any) -> Any:
    """Compute a row from the one before, which it may overwrite. The middle three are indices.

    Numba won't keep a row's running values in vector registers, so this spells the vectors out.
    A plain loop, though vectorised, takes two to three times as long and misses the speed target.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        vector = ir.VectorType(
            context.get_value_type(memory.dtype), 8 * VECTOR // memory.dtype.bitwidth
        )
        old, new, savings = (
            builder.bitcast(builder.gep(data, [start]), vector.as_pointer())
            for start in arguments[1:4]
        )
        left, diagonal = (cgutils.alloca_once_value(builder, vector(None)) for _ in range(2))

        def larger(a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_unsigned(">", a, b), a, b)

        with cgutils.for_range(builder, arguments[4]) as loop:
            above = builder.load(builder.gep(old, [loop.index]), align=_LINE)
            saving = builder.load(builder.gep(savings, [loop.index]), align=_LINE)
            best = larger(above, builder.add(builder.load(diagonal), saving))
            best = larger(best, builder.load(left))
            builder.store(best, builder.gep(new, [loop.index]), align=_LINE)
            builder.store(best, left)
            builder.store(above, diagonal)

    return types.void(memory, types.int64, types.int64, types.int64, types.int64), generate


@kernel
def align(
    tokens: np.ndarray,
    offsets: np.ndarray,
    shared: np.ndarray,
    others: np.ndarray,
    bounds: np.ndarray,
    savings: np.ndarray,
    mode: int,
    saved: np.ndarray,
) -> None:
    """Fill `saved`, sequences × references. The references are `others`, cut at `bounds`.

    In mode `SAME`, both are the same sequences. In mode `PREFIXES`, `saved` has a row per token,
    for the sequence up to it and the equally long start of each reference.
    """
    n, n_others = len(offsets) - 1, len(bounds) - 1
    depth = widest = 1
    for i in range(n):
        depth = max(depth, offsets[i + 1] - offsets[i])
    for k in range(n_others):
        widest = max(widest, bounds[k + 1] - bounds[k])
    lanes = VECTOR // savings.itemsize
    size = widest * lanes
    n_slots = max(1, min(len(savings), _BUDGET // size))
    stride = max(_STRIDE, depth * size // _BUDGET + 1)
    # One array holds the working row, the savings of a token per slot, and the kept rows.
    memory = np.empty((n_slots + depth // stride + 2) * size + _LINE, savings.dtype)
    working = np.int64(-np.int64(memory.ctypes.data) % _LINE) // memory.itemsize
    slots, kept = working + size, working + (1 + n_slots) * size
    for x in range(size):
        memory[kept + x] = 0
    holders = np.empty(n_slots, np.int32)
    for first in range(0, n_others, lanes):
        n_lanes, width = min(lanes, n_others - first), 1
        for k in range(first, first + n_lanes):
            width = max(width, bounds[k + 1] - bounds[k])
        for slot in range(n_slots):
            holders[slot] = -1
        for i in range(first + n_lanes if mode == SAME else n):
            checkpoint = shared[i] // stride
            row, to_keep = kept + checkpoint * size, stride
            for at in range(offsets[i] + checkpoint * stride, offsets[i + 1]):
                token = tokens[at]
                slot = token if token < n_slots else token % n_slots
                profile = slots + slot * size
                if holders[slot] != token:
                    holders[slot] = token
                    for x in range(width * lanes):
                        memory[profile + x] = 0
                    for lane in range(n_lanes):
                        start = bounds[first + lane]
                        for j in range(bounds[first + lane + 1] - start):
                            memory[profile + j * lanes + lane] = savings[token, others[start + j]]
                new, to_keep = working, to_keep - 1
                if to_keep == 0:
                    checkpoint, to_keep = checkpoint + 1, stride
                    if i + 1 < n and checkpoint * stride <= shared[i + 1]:
                        new = kept + checkpoint * size
                _advance(memory, row, new, profile, width)
                row = new
                if mode == PREFIXES:
                    cell = row + min(at - offsets[i], width - 1) * lanes
                    for lane in range(n_lanes):
                        saved[at, first + lane] = memory[cell + lane]
            if mode != PREFIXES:
                for lane in range(n_lanes):
                    saved[i, first + lane] = memory[row + (width - 1) * lanes + lane]
    if mode == SAME:
        for i in range(n):
            for k in range(i):
                saved[i, k] = saved[k, i]


@kernel
def chain(
    tokens: np.ndarray,
    offsets: np.ndarray,
    related_offsets: np.ndarray,
    related: np.ndarray,
    savings: np.ndarray,
    place_offsets: np.ndarray,
    places: np.ndarray,
    owners: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    """What each sequence saves with each reference, where few pairs of tokens save anything.

    The best alignment is then the heaviest rising chain of such pairs. A token has its `related`
    tokens with their `savings`, and those have their `places` in the references, which are cut at
    `bounds`. A Fenwick tree per reference holds the most that is saved up to each of its steps.
    """
    saved = np.zeros((len(offsets) - 1, len(bounds) - 1), np.int64)
    tree, reached = np.empty(len(places), np.int64), np.empty(len(places), np.int64)
    met = np.empty(len(places), np.int32)
    for i in range(len(saved)):
        tree.fill(0)
        for at in range(offsets[i], offsets[i + 1]):
            # A token aligns once, so all its pairs are looked up before any is entered.
            n_met = 0
            for pair in range(related_offsets[tokens[at]], related_offsets[tokens[at] + 1]):
                for entry in range(place_offsets[related[pair]], place_offsets[related[pair] + 1]):
                    start = bounds[owners[entry]]
                    node, before = places[entry] - start, 0
                    while node > 0:
                        before = max(before, tree[start + node - 1])
                        node &= node - 1
                    met[n_met], reached[n_met] = entry, before + savings[pair]
                    n_met += 1
            for k in range(n_met):
                owner = owners[met[k]]
                saved[i, owner] = max(saved[i, owner], reached[k])
                start = bounds[owner]
                node = places[met[k]] - start + 1
                while start + node <= bounds[owner + 1]:
                    tree[start + node - 1] = max(tree[start + node - 1], reached[k])
                    node += node & -node
    return saved
