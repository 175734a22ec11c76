"""The Gibbs sweep, and memberships under fixed topics.

The sweep's rows hold a few dozen topics, too few for the compiler's own vector loops, so its two
inner loops are written out on vectors of `LANES` floats. Rows are padded to whole vectors.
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


def _block(builder: Any, start: Any, index: Any, kind: Any) -> Any:
    return builder.gep(builder.bitcast(start, kind.as_pointer()), [index])


def _blocks(builder: Any, row: Any) -> Any:
    return cgutils.for_range(builder, builder.udiv(row.nitems, row.nitems.type(LANES)))


def _total(builder: Any, vector: Any, add: Any) -> Any:
    for step in (4, 2, 1):
        vector = add(vector, _shuffled(builder, vector, [lane ^ step for lane in range(LANES)]))
    return builder.extract_element(vector, cgutils.int32_t(0))


@intrinsic  # type: ignore[untyped-decorator]
def _weigh(_: Any, out: Any, factors: Any, counts: Any, row: Any, prior: Any, own: Any) -> Any:
    """Set out = factors · (counts[row] + prior), with 0 for the topic `own`. Returns its sum."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        out, factors, counts = (
            context.make_array(signature.args[i])(context, builder, given[i]) for i in range(3)
        )
        start = builder.gep(counts.data, [builder.mul(given[3], out.nitems)])
        prior = _spread(builder, given[4])
        ahead = builder.sub(_spread(builder, given[5]), _INTEGERS(list(range(LANES))))
        distance, sums = (cgutils.alloca_once_value(builder, v) for v in (ahead, _ZEROS))
        with _blocks(builder, out) as loop:
            seen = builder.load(_block(builder, start, loop.index, _INTEGERS), align=4)
            factor = builder.load(_block(builder, factors.data, loop.index, _FLOATS), align=4)
            weights = builder.fmul(factor, builder.fadd(builder.sitofp(seen, _FLOATS), prior))
            is_own = builder.icmp_signed("==", builder.load(distance), _INTEGERS(None))
            weights = builder.select(is_own, _ZEROS, weights)
            builder.store(weights, _block(builder, out.data, loop.index, _FLOATS), align=4)
            builder.store(builder.fadd(builder.load(sums), weights), sums)
            builder.store(builder.sub(builder.load(distance), _INTEGERS([LANES] * LANES)), distance)
        return _total(builder, builder.load(sums), builder.fadd)

    return types.float32(out, factors, counts, types.intp, types.float32, types.int32), generate


@intrinsic  # type: ignore[untyped-decorator]
def _pick(_: Any, weights: Any, mark: Any) -> Any:
    """How many running sums of `weights` are at most `mark`, counted without a branch."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        row = context.make_array(signature.args[0])(context, builder, given[0])
        left = cgutils.alloca_once_value(builder, _spread(builder, given[1]))
        passed = cgutils.alloca_once_value(builder, _INTEGERS(None))
        with _blocks(builder, row) as loop:
            sums = builder.load(_block(builder, row.data, loop.index, _FLOATS), align=4)
            for step in (1, 2, 4):
                earlier = [lane - step if lane >= step else LANES for lane in range(LANES)]
                sums = builder.fadd(sums, _shuffled(builder, sums, earlier))
            below = builder.zext(builder.fcmp_ordered("<=", sums, builder.load(left)), _INTEGERS)
            builder.store(builder.add(builder.load(passed), below), passed)
            whole = _shuffled(builder, sums, [LANES - 1] * LANES)
            builder.store(builder.fsub(builder.load(left), whole), left)
        return _total(builder, builder.load(passed), builder.add)

    return types.uint32(weights, types.float32), generate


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
) -> None:
    """Draw each visit's topic with P(k) ∝ (n_dk + α) · Π over facets of (n_vk + β) / (n_k + V·β).

    A second facet with no rows is left out. A traveller uses few topics, so most visits keep
    theirs. That is tested first, and only a visit that moves needs a search or writes a count.
    """
    (alpha, beta), n_topics = priors, len(totals)
    (codes, counts), (other_codes, other_counts) = first, second
    mass, other_mass = np.float32(len(counts) * beta), np.float32(len(other_counts) * beta)
    factors, weights = np.zeros(counts.shape[1], np.float32), np.zeros(counts.shape[1], np.float32)
    for who in range(len(travellers)):
        for k in range(n_topics):
            scale = _normaliser(totals[k], mass, other_mass)
            factors[k] = (np.float32(travellers[who, k]) + alpha) / scale
        for visit in range(np.uint64(offsets[who]), np.uint64(offsets[who + 1])):
            old, code = topic_of[visit], codes[visit]
            factor = np.float32(travellers[who, old] - 1) + alpha
            factor /= _normaliser(totals[old] - 1, mass, other_mass)
            stay = factor * (np.float32(counts[code, old] - 1) + beta)
            leave = _weigh(weights, factors, counts, code, beta, old)
            if other_mass > 0:
                stay *= np.float32(other_counts[other_codes[visit], old] - 1) + beta
                leave = _weigh(weights, weights, other_counts, other_codes[visit], beta, old)
            mark = _uniform(seed + visit) * (stay + leave)
            if mark >= leave:
                continue
            new = _pick(weights, mark)
            if new >= n_topics or new == old:  # by rounding alone
                continue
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
            factors[old] = factor
            scale = _normaliser(totals[new], mass, other_mass)
            factors[new] = (np.float32(travellers[who, new]) + alpha) / scale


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
