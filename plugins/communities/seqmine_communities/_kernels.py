"""The Gibbs sweep, and memberships under fixed topics.

The sweep's rows hold a few dozen topics, too few for the compiler's own vector loops, so a draw is
written out on blocks of `LANES` floats. Rows are padded to whole blocks, and the sweep compiles
once for each number of blocks.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from seqmine.runtime import kernel

LANES = 8
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_ZEROS = _FLOATS([0.0] * LANES)

# How a visit stands to the one before it, in `follow`.
CONTINUES, TIES, IS_LATER = 0, 1, 2


class Facet(NamedTuple):
    """Something that a topic emits: a code per visit, and the counts as codes × topics."""

    codes: np.ndarray
    counts: np.ndarray


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """These lanes of a vector. The lane `LANES` is zero."""
    return builder.shuffle_vector(vector, ir.Constant(vector.type, None), _INTEGERS(lanes))


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    return _shuffled(builder, builder.insert_element(empty, value, cgutils.int32_t(0)), [0] * LANES)


def _load(builder: Any, start: Any, block: int, kind: Any) -> Any:
    vectors = builder.bitcast(start, kind.as_pointer())
    return builder.load(builder.gep(vectors, [cgutils.int32_t(block)]), align=4)


def _running(builder: Any, vector: Any, add: Any) -> Any:
    """Each lane plus those before it."""
    for step in (1, 2, 4):
        earlier = [lane - step if lane >= step else LANES for lane in range(LANES)]
        vector = add(vector, _shuffled(builder, vector, earlier))
    return vector


def _total(builder: Any, vector: Any, add: Any) -> Any:
    for step in (4, 2, 1):
        vector = add(vector, _shuffled(builder, vector, [lane ^ step for lane in range(LANES)]))
    return builder.extract_element(vector, cgutils.int32_t(0))


def _lane_sums(builder: Any, n_blocks: int, factors: Any, rows: Any, beta: Any, old: Any) -> Any:
    """After each block, the sum so far in each lane of factors · Π (row + β), less topic `old`."""
    sums: list[Any] = []
    own, priors = _spread(builder, old), _spread(builder, beta)
    for block in range(n_blocks):
        weights = _load(builder, factors, block, _FLOATS)
        for row in rows:
            counts = builder.sitofp(_load(builder, row, block, _INTEGERS), _FLOATS)
            weights = builder.fmul(weights, builder.fadd(counts, priors))
        topics = _INTEGERS(list(range(block * LANES, (block + 1) * LANES)))
        weights = builder.select(builder.icmp_signed("==", own, topics), _ZEROS, weights)
        sums.append(weights)
    # Sklansky's prefix sum, whose depth is the logarithm of the number of blocks.
    for level in range((n_blocks - 1).bit_length()):
        for block in range(n_blocks):
            if block >> level & 1:
                sums[block] = builder.fadd(sums[block], sums[(block >> level << level) - 1])
    return sums


def _topic_at(builder: Any, sums: list[Any], mark: Any) -> Any:
    """The topic at `mark` when the weights lie end to end, lane after lane. It has no branch."""
    before = _shuffled(builder, sums[-1], [LANES, *range(LANES - 1)])
    left = builder.fsub(_spread(builder, mark), _running(builder, before, builder.fadd))
    passed = _INTEGERS(None)
    for running in sums:
        below = builder.fcmp_ordered("<=", running, left)
        passed = builder.add(passed, builder.zext(below, _INTEGERS))
    rank, n_blocks = _total(builder, passed, builder.add), cgutils.int32_t(len(sums))
    first = builder.mul(builder.urem(rank, n_blocks), cgutils.int32_t(LANES))
    return builder.add(first, builder.udiv(rank, n_blocks))


@intrinsic  # type: ignore[untyped-decorator]
def _draw(
    _: Any, blocks: Any, factors: Any, rows: Any, beta: Any, old: Any, stay: Any, uniform: Any
) -> Any:
    """A topic by the weights factors · Π (row + β), with the weight `stay` for the topic `old`."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        def start(kind: Any, array: Any) -> Any:
            return context.make_array(kind)(context, builder, array).data

        beta, old, stay, uniform = given[3:]
        counts = [start(rows.dtype, row) for row in cgutils.unpack_tuple(builder, given[2])]
        sums = _lane_sums(builder, len(blocks), start(factors, given[1]), counts, beta, old)
        leave = _total(builder, sums[-1], builder.fadd)
        mark = builder.fmul(uniform, builder.fadd(stay, leave))
        drawn = cgutils.alloca_once_value(builder, old)
        with builder.if_then(builder.fcmp_ordered("<", mark, leave)):
            builder.store(_topic_at(builder, sums, mark), drawn)
        return builder.load(drawn)

    single = types.float32
    return types.uint32(blocks, factors, rows, single, types.int32, single, single), generate


@kernel(inline="always")
def _uniform(counter: np.uint64) -> np.float32:
    """The counter's number in [0, 1), by the SplitMix64 generator."""
    bits = counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float32(np.int32(bits >> np.uint64(40))) * np.float32(2.0**-24)


@kernel
def _normaliser(total: int, first_mass: np.float32, second_mass: np.float32) -> np.float32:
    """The product over the facets of n_k + V·β."""
    size = np.float32(total)
    return (size + first_mass) * (size + second_mass if second_mass > 0 else np.float32(1))


@kernel
def sweep(
    offsets: np.ndarray,
    topic_of: np.ndarray,
    travellers: np.ndarray,
    first: Facet,
    second: Facet,
    totals: np.ndarray,
    priors: tuple[np.float32, np.float32],
    seed: np.uint64,
    blocks: tuple[int, ...],
) -> None:
    """Draw each visit's topic with P(k) ∝ (n_dk + α) · Π over facets of (n_vk + β) / (n_k + V·β).

    A second facet with no rows is left out. A traveller uses few topics, so most visits keep
    theirs. That is tested first, and only a visit that moves needs a search or writes a count.
    `blocks` has an entry per block of a row, which tells the compiler their number.
    """
    (alpha, beta), n_topics = priors, len(totals)
    (codes, counts), (other_codes, other_counts) = first, second
    mass, other_mass = np.float32(len(counts) * beta), np.float32(len(other_counts) * beta)
    factors = np.zeros(counts.shape[1], np.float32)
    raised = np.zeros(n_topics, np.float32)  # each factor after one more visit, worked out ahead
    for who in range(len(travellers)):
        for k in range(n_topics):
            scale = _normaliser(totals[k], mass, other_mass)
            factors[k] = (np.float32(travellers[who, k]) + alpha) / scale
            scale = _normaliser(totals[k] + 1, mass, other_mass)
            raised[k] = (np.float32(travellers[who, k] + 1) + alpha) / scale
        for visit in range(np.uint64(offsets[who]), np.uint64(offsets[who + 1])):
            old, code = topic_of[visit], codes[visit]
            factor = np.float32(travellers[who, old] - 1) + alpha
            factor /= _normaliser(totals[old] - 1, mass, other_mass)
            stay = factor * (np.float32(counts[code, old] - 1) + beta)
            row, uniform = counts[code], _uniform(seed + visit)
            if other_mass > 0:
                other = other_codes[visit]
                stay *= np.float32(other_counts[other, old] - 1) + beta
                rows = row, other_counts[other]
                new = _draw(blocks, factors, rows, beta, old, stay, uniform)
            else:
                new = _draw(blocks, factors, (row,), beta, old, stay, uniform)
            if new == old or new >= n_topics:  # Only rounding leads into the padding.
                continue
            raised[old], factors[old], factors[new] = factors[old], factor, raised[new]
            topic_of[visit] = new
            travellers[who, old] -= 1
            travellers[who, new] += 1
            counts[code, old] -= 1
            counts[code, new] += 1
            totals[old] -= 1
            totals[new] += 1
            if other_mass > 0:
                other_counts[other_codes[visit], old] -= 1
                other_counts[other_codes[visit], new] += 1
            scale = _normaliser(totals[new] + 1, mass, other_mass)
            raised[new] = (np.float32(travellers[who, new] + 1) + alpha) / scale


@kernel(fastmath={"reassoc"})
def settle(
    offsets: np.ndarray, repeats: np.ndarray, likelihoods: np.ndarray, alpha: float, out: np.ndarray
) -> None:
    """Add each traveller's expected visits per topic to `out`, under fixed topics.

    A row of `likelihoods` stands for `repeats` equal visits. Its shares r are updated in turn to
    r ∝ (n − r + α) · likelihood, the sampler's rule with expected counts, until they rest.
    """
    shares, weights = np.zeros(likelihoods.shape), np.zeros(out.shape[1])
    for who in range(len(out)):
        rows = range(offsets[who], offsets[who + 1])
        for _ in range(200):
            moved = size = 0.0
            for row in rows:
                total = 0.0
                for k in range(len(weights)):
                    weights[k] = (out[who, k] - shares[row, k] + alpha) * likelihoods[row, k]
                    total += weights[k]
                scale = 1 / total
                for k in range(len(weights)):
                    change = weights[k] * scale - shares[row, k]
                    shares[row, k] += change
                    out[who, k] += repeats[row] * change
                    moved += repeats[row] * abs(change)
                size += repeats[row]
            if moved <= 1e-3 * size:
                break


@kernel
def follow(
    offsets: np.ndarray,
    steps: np.ndarray,
    places: tuple[np.ndarray, np.ndarray],
    hours: tuple[np.ndarray, np.ndarray],
    alpha: float,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the memberships just after each visit to its row of `out`, unless that is -1.

    `places` and `hours` hold a code per visit, and likelihoods as codes × topics. A visit that
    `TIES` with another sequence's sees only what came before both.
    """
    n_topics = out.shape[1]
    everything, before = np.zeros(n_topics), np.zeros(n_topics)
    known, weights = np.zeros(n_topics), np.zeros(n_topics)
    for who in range(len(offsets) - 1):
        for k in range(n_topics):
            everything[k] = alpha
        for visit in range(offsets[who], offsets[who + 1]):
            total = size = 0.0
            for k in range(n_topics):
                if steps[visit] == IS_LATER:
                    before[k] = everything[k]
                if steps[visit] != CONTINUES:
                    known[k] = before[k]
                weights[k] = known[k] * places[1][places[0][visit], k]
                weights[k] *= hours[1][hours[0][visit], k]
                total += weights[k]
                size += known[k]
            for k in range(n_topics):
                known[k] += weights[k] / total
                everything[k] += weights[k] / total
                if rows[visit] >= 0:
                    out[rows[visit], k] = known[k] / (size + 1)
