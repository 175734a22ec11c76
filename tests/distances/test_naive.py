from functools import partial
from unittest.mock import patch

import distances_helpers as naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqmine as sm
from seqmine.distances import _kernels, channels, matching, tiles
from seqmine.distances.methods import METHODS

LISTS = st.lists(st.lists(st.sampled_from([*"abc", naive.GAP]), max_size=9), min_size=1, max_size=6)
LISTS = LISTS.filter(lambda lists: max(map(len, lists)) > 1)
COSTS = st.sampled_from(["transition_rates", 2, 1, 0.3, 1.7, 5])
INDELS = st.sampled_from([1, 0.3, 2.5])


def weighted(lists):
    weights = [0.5 + i % 3 for i in range(len(lists))]
    return sm.Sequences.from_lists(lists, weights=weights), weights


def cost_of(costs, lists, weights):
    if costs == "transition_rates":
        return naive.rate_cost(lists, weights)
    return lambda x, y: costs * (x != y)


def check(found, lists, distance):
    np.testing.assert_allclose(found, naive.matrix(lists, lists, distance), 1e-5, 1e-12)


@given(LISTS, COSTS, INDELS, st.sampled_from([0, 0.1, 0.5, 3]))
def test_optimal_matching(lists, costs, indel, per_step):
    data, weights = weighted(lists)
    given = {"cost": cost_of(costs, lists, weights), "indel": indel}
    check(sm.distances.pairwise(data, "om", costs, indel), lists, partial(naive.matching, **given))
    found = sm.distances.pairwise(data, "om_spell", costs, indel, duration_cost=per_step)
    check(found, lists, partial(naive.spell_matching, **given, per_step=per_step))


@given(LISTS, COSTS)
def test_hamming(lists, costs):
    data, weights = weighted(lists)
    cost = cost_of(costs, lists, weights)
    found = sm.distances.pairwise(data, "hamming", costs)
    check(found, lists, partial(naive.hamming, cost_at=lambda _: cost))
    found = sm.distances.pairwise(data, "dynamic_hamming")
    check(found, lists, partial(naive.hamming, cost_at=partial(naive.rate_cost, lists, weights)))


@given(LISTS, st.sampled_from([None, 1, 4]))
def test_chi_squared(lists, period):
    data, weights = weighted(lists)
    distance = partial(naive.chi_squared, lists=lists, weights=weights, period=period or 99)
    check(sm.distances.pairwise(data, "chi2", period=period), lists, distance)


@given(LISTS, st.sampled_from(list(METHODS)), st.sampled_from([None, "auto"]))
def test_a_prefix_is_the_distance_of_the_starts(lists, method, normalise):
    data = sm.Sequences.from_lists(lists)
    references = [["a", "a", "new", "b", "c"], ["c"], [], *lists[:2]]
    measure = sm.distances.measure(data, method, normalise=normalise)
    found = measure.prefixes(data, references)
    for n in range(1, data.max_length + 1):
        starts = sm.Sequences.from_lists([each[:n] for each in lists if len(each) >= n])
        expected = measure.between(starts, [each[:n] for each in references])
        np.testing.assert_allclose(found[data.positions == n - 1], expected, 1e-6)


@pytest.mark.parametrize(
    ("n", "lengths", "n_states", "costs"),
    [
        (300, (20, 30), 4, 2),  # lanes of one byte
        (300, (20, 30), 4, 1),
        (100, (130, 140), 3, 1.5),  # of two bytes
        (300, (0, 40), 5, "transition_rates"),  # of four
        (40, (1, 30), 400, 2),  # RapidFuzz, with more states than a byte has
        (40, (1, 30), 400, "transition_rates"),
    ],
)
def test_many_sequences(n, lengths, n_states, costs):
    lists = naive.sticky(n, lengths, n_states)
    found = sm.distances.pairwise(sm.Sequences.from_lists(lists), costs=costs)
    table = {row[1:3]: row[3] for row in found.measure.table().rows()}
    matrix = np.asarray(found)
    assert (matrix == matrix.T).all()
    for i, j in np.random.default_rng(0).integers(n, size=(30 if lengths[1] > 99 else 200, 2)):
        expected = naive.matching(lists[i], lists[j], lambda x, y: table[x, y], 1)
        assert matrix[i, j] == pytest.approx(expected, rel=1e-5)


def test_costs_of_very_different_sizes_keep_their_precision():
    lists = naive.sticky(8, (20, 30), 3)
    lists.append([{"s0": "s1"}.get(state, state) for state in lists[0]])
    costs = {("s0", "s1"): 1e-4 / 3, ("s0", "s2"): 10 / 7, ("s1", "s2"): 1e30}
    found = sm.distances.pairwise(sm.Sequences.from_lists(lists), costs=costs)
    cost = lambda x, y: costs.get(tuple(sorted((x, y))), 0)  # noqa: E731
    check(found, lists, partial(naive.matching, cost=cost, indel=1))


def test_long_sequences_with_more_states_than_the_cache_holds():
    first, n = [f"s{i}" for i in range(1500)], 1500
    lists = [first, [*first[:-1], "x"], [*first[:700], "x", *first[700:]], first[::-1]]
    assert n * n * _kernels.VECTOR // 4 > _kernels._BUDGET
    data = sm.Sequences.from_lists(lists)
    found = np.asarray(sm.distances.pairwise(data, costs=1.1))
    np.testing.assert_allclose(found[0], [0, 1.1, 1, 1.1 * n], 1e-3)
    np.testing.assert_allclose(found[1, 2], 2.1, 1e-5)


@pytest.mark.parametrize("method", ["om", "om_spell"])
@pytest.mark.parametrize("costs", [1.5, 2, "transition_rates"])
def test_thousands_of_states_against_a_few_references(method, costs):
    lists = naive.sticky(900, (8, 20), 1500)
    data = sm.Sequences.from_lists(lists)
    assert len(data.alphabet) > matching._MOST_TOKENS
    measure = sm.distances.measure(data, method, costs)
    [channel], code = measure.channels, data.alphabet.texts.index

    def cost(x, y):
        return float(channel.substitution(np.array(code(x)), np.array(code(y))))

    distance = partial(naive.matching, cost=cost, indel=1)
    if method == "om_spell":
        distance = partial(naive.spell_matching, cost=cost, indel=1, per_step=measure.duration_cost)
    found = measure.between(data, data[:3])
    near = np.flatnonzero([not set(own).isdisjoint(np.concatenate(lists[:3])) for own in lists])
    chosen = [*near[:12], *range(890, 900)]
    expected = naive.matrix([lists[i] for i in chosen], lists[:3], distance)
    np.testing.assert_allclose(found[chosen], expected, 1e-5)


@given(LISTS, COSTS, INDELS)
def test_chains_of_related_states_give_the_best_alignment(lists, costs, indel):
    """The measure knows the first sequences only, so the others may bring new states."""
    known = [*lists[:2], ["a", "b"]]
    cost = naive.rate_cost(known, [1] * len(known)) if costs == "transition_rates" else None
    seen = {state for each in known for state in each}

    def substitute(x, y):
        if cost is None or not {x, y} <= seen:
            return (costs if cost is None else 2) * (x != y)
        return cost(x, y)

    with (
        patch.multiple(matching, _MOST_TOKENS=0, _FEW_RELATED=2),
        patch.multiple(channels, _MOST_CACHED=0, _FEW_EXCEPTIONS=2),
    ):
        measure = sm.distances.measure(sm.Sequences.from_lists(known), "om", costs, indel=indel)
        found = measure.pairwise(sm.Sequences.from_lists(lists))
    check(found, lists, partial(naive.matching, cost=substitute, indel=indel))


@pytest.mark.parametrize("costs", ["transition_rates", 2])
def test_thousands_of_states_give_the_same_with_and_without_chains(costs, monkeypatch):
    data = sm.Sequences.from_lists(naive.sticky(400, (1, 60), 1500))
    measure = sm.distances.measure(data, "om", costs, normalise="auto")
    with patch.object(_kernels, "chain", wraps=_kernels.chain) as chain:
        chained, prefixes = np.asarray(measure.pairwise(data)), measure.prefixes(data, range(3))
    assert chain.called
    monkeypatch.setattr(matching, "_FEW_RELATED", 0)
    assert (np.asarray(measure.pairwise(data)) == chained).all()
    assert (measure.prefixes(data, range(3)) == prefixes).all()


@pytest.mark.parametrize("method", METHODS)
def test_blocks_and_the_order_of_rows_change_nothing(method, monkeypatch):
    lists = naive.sticky(90, (1, 12), 4)
    data = sm.Sequences.from_lists(lists)
    measure = sm.distances.measure(data, method, normalise="auto")
    whole, prefixes = np.asarray(measure.pairwise(data)), measure.prefixes(data, range(20))
    monkeypatch.setattr(tiles, "_MOST_SEQUENCES", 16)
    monkeypatch.setattr(matching, "_MOST_TOKENS", 8)
    backward = sm.Sequences.from_lists(lists[::-1])
    np.testing.assert_allclose(np.asarray(measure.pairwise(backward))[::-1, ::-1], whole, 2e-7)
    np.testing.assert_allclose(measure.between(data, backward)[:, ::-1], whole, 2e-7)
    assert (measure.prefixes(data, range(20)) == prefixes).all()


@pytest.mark.parametrize("top", [1, 4, 500])
def test_nearest_are_those_of_the_matrix_with_ties_in_order(top, monkeypatch):
    monkeypatch.setattr(tiles, "_MOST_SEQUENCES", 16)
    data = sm.Sequences.from_lists(naive.sticky(120, (3, 6), 3))
    matrix = np.asarray(sm.distances.pairwise(data))
    others = np.where(np.eye(len(data)), np.inf, matrix)
    expected = np.argsort(others, kind="stable")[:, : min(top, len(data) - 1)]
    found = sm.distances.nearest(data, top=top)
    assert (found.positions == expected).all()
    assert (found.distances == np.take_along_axis(matrix, expected, 1)).all()
    assert (sm.distances.nearest(data, ["77", "5"], top=top).positions == expected[[77, 5]]).all()
    outside = sm.distances.nearest(data, [data[77]], top=top).positions
    assert (outside == np.argsort(matrix[77], kind="stable")[:top]).all()


@given(LISTS, st.sampled_from(["om", "om_spell", "hamming"]))
def test_the_costs_of_channels_add_up(lists, method):
    seconds = [["xy"[(i + t // 2) % 2] for t in range(len(each))] for i, each in enumerate(lists)]
    data = sm.Sequences.from_lists(lists, attributes={"second": seconds})
    options = {"costs": ["transition_rates", 0.7], "channel_weights": [1, 3], "channels": "second"}
    first = naive.rate_cost(lists, [1] * len(lists))

    def cost(x, y):
        return first(x[0], y[0]) + 3 * 0.7 * (x[1] != y[1])

    distance = {
        "om": partial(naive.matching, cost=cost, indel=4),
        "om_spell": partial(naive.spell_matching, cost=cost, indel=4, per_step=0.5),
        "hamming": partial(naive.hamming, cost_at=lambda _: cost, gap=(naive.GAP, naive.GAP)),
    }[method]
    pairs = [list(zip(*both, strict=True)) for both in zip(lists, seconds, strict=True)]
    check(sm.distances.pairwise(data, method, **options), pairs, distance)
