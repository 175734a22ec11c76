"""The partitioning changes no split, no sample and no ranking."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import seqmine as sm
from seqmine.data import Partitioned, partition
from seqmine.data.thresholds import median_length
from seqmine.evidence import overlap
from seqmine.runtime import Parts
from seqmine.workbench.holdout import Holdout


@st.composite
def sequences(draw):
    """Some with itemsets, units or times, and many too short to have a transition."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, longest = draw(st.integers(2, 30)), draw(st.sampled_from([3, 12]))
    labels = [*"abc", *([{"a", "b"}, {"b", "d"}] if draw(st.booleans()) else [])]
    lengths = [12, *rng.integers(longest, size=n - 1)]
    timed = draw(st.booleans())
    return sm.Sequences.from_lists(
        [[labels[i] for i in rng.integers(len(labels), size=k)] for k in lengths],
        units=rng.integers(draw(st.integers(1, n)), size=n) if draw(st.booleans()) else None,
        times=[np.sort(rng.integers(-3, 9, k)).tolist() for k in lengths] if timed else None,
        attributes={"plan": rng.choice([*"pqrs", None], n).tolist()},
    )


def scattered(data, n, seed):
    """Units dealt out at random, which may leave a partition with none."""
    home = np.random.default_rng(seed).integers(n, size=data.n_units)[data.unit_index]
    keyed = replace(data, order_keys=np.arange(len(data), dtype=np.uint64))
    return Partitioned.of(Parts.of(keyed.take(home == i) for i in range(n)))


def content(data):
    data = data.load() if isinstance(data, Partitioned) else data
    return data.ids, data.to_lists(), data.codes.tolist(), data.sequence_attributes.to_dicts()


def outcome(function, data):
    try:
        return function(data)
    except sm.InputError as error:
        return str(error)


def assert_same_run(found, expected):
    assert_frame_equal(found.table(), expected.table(), rel_tol=1e-7, abs_tol=1e-9)
    assert_frame_equal(found.curves(), expected.curves(), rel_tol=1e-7, abs_tol=1e-9)
    assert found.notes() == expected.notes()
    assert (found.details.data, found.details.folded) == (
        expected.details.data,
        expected.details.folded,
    )


partitionings = st.tuples(st.integers(1, 20), st.integers(0, 99))


@given(sequences(), partitionings)
def test_partitions_hold_the_data_in_whole_units(data, how):
    for found in (scattered(data, *how), partition(data, how[0])):
        parts = found.parts.collect()
        assert content(found) == content(data)
        assert sum(part.n_units for part in parts) == found.n_units == data.n_units
        assert all(part.n_transitions for part in parts)
        assert len(parts) == 1 or data.n_active_units >= 4
        assert median_length(found) == np.median(data.lengths)


@given(sequences(), partitionings, st.sampled_from(["unit", "time"]), st.floats(0.05, 0.95))
def test_a_split_is_the_same(data, how, by, fraction):
    def split(some):
        return list(map(content, some.split(fraction, by=by, seed=how[1])))

    assert outcome(split, scattered(data, *how)) == outcome(split, data)


@given(sequences(), partitionings)
def test_the_held_out_part_is_the_same(data, how):
    def halves(some):
        holdout = Holdout.of(some, None, how[1])
        sides = holdout.mining, holdout.test
        return [content(sm.mining.sample(side, 10**6, None)) for side in sides], holdout.set_aside

    assert outcome(halves, scattered(data, *how)) == outcome(halves, data)


@given(sequences(), partitionings, st.integers(1, 100))
def test_a_sample_is_the_same(data, how, size):
    found, expected = (
        sm.mining.sample(some, size, np.random.default_rng(0))
        for some in (scattered(data, *how), data)
    )
    assert content(found) == content(expected)
    assert found.n_events == min(size, data.n_events)


def stated(data):
    shares = np.random.default_rng(0).dirichlet([1, 1], data.n_transitions)
    pair = [sm.beliefs.uniform(), sm.beliefs.self_transitions()]
    return [
        sm.Hypothesis("stay", pair[1]),
        sm.Hypothesis("by plan", sm.estimate(data, "plan"), "plan"),
        sm.Hypothesis("either", pair, shares),
        sm.Hypothesis("late", pair, sm.groups.expression(pl.col("position") > 1)),
    ]


@settings(max_examples=25)
@given(sequences(), partitionings, st.sampled_from(["compare", "explore", "given"]))
def test_stated_hypotheses_rank_the_same(data, how, job):
    def run(some):
        if job == "compare":
            return sm.compare(some, stated(data), kappas=[0, 10])
        return sm.explore(some, [], stated(data), test=some if job == "given" else None)

    found, expected = outcome(run, scattered(data, *how)), outcome(run, data)
    if isinstance(expected, str):
        assert found == expected
    else:
        assert_same_run(found, expected)


def test_a_fingerprint_can_arrive_in_ranges(monkeypatch):
    data = sm.datasets.load("shop")
    whole = overlap.fingerprint(data)
    monkeypatch.setattr(overlap, "_AT_ONCE", 500)
    assert overlap.fingerprint(partition(data, 3)) == whole


@pytest.mark.parametrize("n", [2, 19])
def test_all_miners_find_the_same_in_partitions(shop_run, n):
    found = sm.explore(scattered(sm.datasets.load("shop"), n, 0))
    assert_same_run(found, shop_run)
    examples = [{k: c.examples for k, c in r.details.cards.items()} for r in (found, shop_run)]
    assert examples[0] == examples[1]


def test_built_in_miners_need_no_data_in_memory():
    result = sm.explore(partition(sm.datasets.load("shop"), 3), budget=sm.Budget(max_events=2))
    built_in = {"markov", "hmm", "closed", "orders", "subgroups"}
    assert {m.name for m in result.run.miners if m.n_hypotheses and not m.message} >= built_in


def test_a_cluster_finds_the_same(shop_run, client):
    assert_same_run(sm.explore(sm.datasets.load("shop"), client=client), shop_run)


class Recording:
    name = "recording"

    def mine(self, data, *, rng, budget):
        self.seen = data
        return sm.mining.propose(data, "by plan", sm.groups.attribute("plan"))


def test_another_miner_gets_the_whole_mining_part_or_a_sample_that_the_result_names(client):
    data, here, there = sm.datasets.load("shop"), Recording(), Recording()
    assert_same_run(sm.explore(data, [there], client=client), sm.explore(data, [here]))
    assert content(there.seen) == content(here.seen)

    result = sm.explore(data, [there], budget=sm.Budget(max_events=5000), client=client)
    assert there.seen.n_events == 5000
    assert set(there.seen.ids) < set(here.seen.ids)
    assert any(f"sample, 5,000 of the {here.seen.n_events:,}" in note for note in result.notes())
