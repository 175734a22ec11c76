"""Searches on partitions and on a cluster give what they give in memory."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from patterns_helpers import brute_force, found, random_case

import seqmine as sm
from seqmine.data import Partitioned, partition
from seqmine.patterns import TooManyPatterns, closed, frequent, levels, maximal, top_k
from seqmine.runtime import Parts

KINDS = {"frequent": frequent, "closed": closed, "maximal": maximal}
lists = sm.Sequences.from_lists


def dealt(data, n):
    """Up to `n` interleaved partitions, however little each of them holds."""
    whole = partition(data, 1).parts.only()
    parts = [whole.take(range(first, len(data), n)) for first in range(min(n, len(data)))]
    return Partitioned.of(Parts.of(parts), regroup=False)


@pytest.fixture(scope="module")
def noise():
    return lists(np.random.default_rng(0).integers(8, size=(300, 15)))


@pytest.mark.parametrize("itemsets", [False, True])
def test_equals_brute_force_and_keeps_the_order(itemsets):
    for seed in range(120):
        data, sequences, times, support, options = random_case(random.Random(seed), itemsets)
        parts = dealt(data, 2 + seed % 4)
        for kind, mine in KINDS.items():
            patterns = mine(parts, support, **options)
            assert found(patterns) == brute_force(sequences, kind, support, times, **options), seed
            assert list(patterns) == list(mine(data, support, **options)), (seed, kind)


@given(
    st.lists(st.lists(st.sampled_from("abc"), max_size=7), min_size=1, max_size=7).filter(any),
    st.integers(1, 3),
    st.integers(1, 7),
    st.integers(1, 12),
    st.sampled_from(["frequent", "closed"]),
)
def test_top_k_with_empty_sequences_and_repeats(sequences, support, n, k, kind):
    data = lists(sequences)
    there, here = (top_k(d, k, kind=kind, min_count=support) for d in (dealt(data, n), data))
    assert (list(there), there.min_count) == (list(here), here.min_count)


def test_a_closed_pattern_of_the_whole_is_closed_in_no_partition():
    (pattern,) = closed(dealt(lists(["axb", "ayb"] * 3), 2), 4)
    assert (pattern.items, pattern.support) == (("a", "b"), 6)


def test_a_partition_of_long_and_equal_sequences_costs_nothing():
    """At a support in proportion to its size, that partition would have 2^60 patterns."""
    data = lists([range(60) if i % 8 == 0 else [i % 3, 3] for i in range(40)])
    assert list(frequent(dealt(data, 8), 6, max_work=10**6)) == list(frequent(data, 6)) != []


@pytest.mark.parametrize("options", [{}, {"max_gap": 3}, {"max_length": 60}, {"max_span": 59}])
@pytest.mark.parametrize("mine", [closed, maximal])
def test_prunes_where_the_frequent_set_explodes(mine, options):
    (pattern,) = mine(dealt(lists([range(60)] * 30), 7), 2, max_patterns=1, **options)
    assert (pattern.items, pattern.support) == (tuple(range(60)), 30)


def test_top_k_takes_the_shortest_of_very_many_ties():
    data = lists([range(60)] * 30)
    for k, shortest in ((100, 1), (5, 20)):
        there, here = (top_k(d, k, min_length=shortest) for d in (dealt(data, 3), data))
        assert list(there) == list(here)


@pytest.mark.parametrize("mine", KINDS.values())
def test_wide_levels_are_cut_up_and_many_partitions_are_summed(noise, mine, monkeypatch):
    monkeypatch.setattr(levels, "_WIDTH", 2**10)
    assert mine(dealt(noise, 20), 25).table().equals(mine(noise, 25).table())


def test_many_items():
    data = lists(np.random.default_rng(0).zipf(1.2, (1500, 5)) % 400)
    assert closed(dealt(data, 3), 3).table().equals(closed(data, 3).table())


@pytest.mark.parametrize("mine", KINDS.values())
def test_the_budget(noise, mine):
    parts, n = dealt(noise, 3), len(mine(noise, 40))
    assert len(mine(parts, 40, max_patterns=n)) == n
    for budget in ({"max_patterns": n - 1}, {"max_work": 10**5}):
        with pytest.raises(TooManyPatterns, match="Try min_count=") as caught:
            mine(parts, 40, **budget)
        assert len(mine(parts, caught.value.suggested_min_count, **budget))


def test_rules_supports_and_surprise(noise):
    there, here = (closed(data, 60) for data in (dealt(noise, 3), noise))
    assert there.rules(0.3).table().equals(here.rules(0.3).table())
    assert there.by_surprise().table().equals(here.by_surprise().table())
    other = lists(np.random.default_rng(1).integers(3, 10, size=(50, 9)))
    assert there.supports_in(dealt(other, 4)).tolist() == here.supports_in(other).tolist()


def test_simulated_surprise_of_itemsets_that_a_partition_lacks():
    data = lists([[{"a", "b"}, "c", "d"], ["c", {"d", "e"}, "c"]] * 50)
    there, here = (
        frequent(d, 50).by_surprise().table().sort("pattern") for d in (dealt(data, 2), data)
    )
    assert there["expected"].to_list() == pytest.approx(here["expected"].to_list(), abs=1)


def test_what_lists_sequences_asks_for_them_in_memory(noise):
    patterns = closed(dealt(noise, 2), 200)
    for call in (patterns.features, patterns.matches, lambda: patterns[0].sequence_ids):
        with pytest.raises(sm.InputError, match="needs sequences in memory"):
            call()
    assert patterns.features(noise).sum(axis=0).tolist() == patterns.supports.tolist()


@pytest.mark.parametrize(("n_states", "shape", "support"), [(6, (300, 6), 40), (60, (1000, 4), 3)])
def test_orders_and_their_lattice(n_states, shape, support):
    data = lists(np.random.default_rng(0).integers(n_states, size=shape))
    there, here = (sm.patterns.partial_orders(d, support) for d in (dealt(data, 17), data))
    assert there.table().equals(here.table())
    assert there.edges.tolist() == here.edges.tolist()


def test_orders_of_small_data():
    for seed in range(40):
        data, _, _, support, _ = random_case(random.Random(seed), itemsets=seed % 2)
        parts = dealt(data, 2 + seed % 4)
        orders = sm.patterns.partial_orders(data, support)
        assert list(sm.patterns.partial_orders(parts, support)) == list(orders), seed
        assert list(sm.patterns.top_orders(parts, 9999)) == list(sm.patterns.top_orders(data, 9999))
        for order in orders[-1:]:
            assert sm.patterns.closure(parts, order.paths) == order


@pytest.mark.parametrize("in_partitions", [False, True])
def test_on_a_cluster(noise, client, in_partitions):
    data = sm.data.placed(noise, client) if in_partitions else noise
    calls = [
        lambda d, **c: closed(d, 30, max_length=3, **c),
        lambda d, **c: maximal(d, 30, required=[1], **c),
        lambda d, **c: top_k(d, 20, **c).by_surprise(),
        lambda d, **c: sm.patterns.rules(d, 100, **c),
        lambda d, **c: sm.patterns.partial_orders(d, 220, **c),
    ]
    for call in calls:
        assert call(data, client=client).table().equals(call(noise).table())
    patterns = frequent(noise, 100)
    assert patterns.supports_in(data, client=client).tolist() == patterns.supports.tolist()
    with pytest.raises(TooManyPatterns, match="Try min_count="):
        frequent(data, 20, max_patterns=100, client=client)


@pytest.mark.parametrize("mine", [frequent, closed])
def test_samples_of_the_tree_tell_a_hopeless_search_from_one_that_fits(noise, mine, monkeypatch):
    verdicts = []

    def search(data, _, plan, allowed):
        for candidates in (n, n // 30):
            budget = allowed._replace(candidates=candidates)
            verdicts.append(levels.is_hopeless(Parts.of([data]), plan, budget))
        raise StopIteration

    n = len(mine(noise, 8))
    monkeypatch.setattr("seqmine.patterns.query.by_prefix", search)
    with pytest.raises(StopIteration):
        mine(noise, 8)
    assert verdicts == [False, True]


def test_a_scan_whose_sequences_span_files(noise, client, tmp_path):
    events = noise.event_table(["sequence", "position", "state"])
    for half, rows in events.group_by(events["position"] % 2):
        rows.write_parquet(tmp_path / f"{half[0]}.parquet")
    scan = sm.scan(tmp_path, sequence="sequence", state="state", time="position")
    expected = closed(noise, 60, max_gap=4).table()
    assert closed(scan, 60, max_time_gap=4, client=client).table().equals(expected)
    assert closed(scan, min_fraction=0.2, max_time_gap=4).table().equals(expected)
