"""Conditions, what is set aside, awkward columns and bad arguments."""

import json
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from subgroup_helpers import random_chain, sequences, two_conditions, walk

import seqmine as sm
from seqmine.evidence.kinds import dump, restore
from seqmine.mining.causality import FutureProbe
from seqmine.subgroups import Description, Distance, Feature, OneOf, Range, VaryingOrder, discover
from seqmine.subgroups.conditions import SearchSpace
from seqmine.subgroups.cuts import cut_points
from seqmine.subgroups.descriptions import Split
from seqmine.subgroups.miner import SubgroupsMiner
from seqmine.subgroups.value_counts import ValueCounts

MONDAY = datetime(2025, 1, 6)


def adding(data, **columns):
    table = pl.DataFrame(data.sequence_attributes.to_dict() | columns)
    return replace(data, sequence_attributes=table)


def mine(data, miner=None, **budget):
    miner = miner or SubgroupsMiner()
    return list(miner.mine(data, rng=np.random.default_rng(0), budget=sm.Budget(**budget)))


def timed(is_member, n=1500):
    """Sequences without attributes, whose chain depends on when they start."""
    rng = np.random.default_rng(0)
    starts = [MONDAY + timedelta(hours=int(hours)) for hours in rng.integers(24 * 364, size=n)]
    group = np.array([is_member(start) for start in starts], int)
    paths = walk([random_chain(rng, 4), random_chain(rng, 4)], group, 6, rng)
    times = [[start + timedelta(minutes=5 * step) for step in range(6)] for start in starts]
    return sm.Sequences.from_lists(paths, times=times), starts


@pytest.mark.parametrize(
    ("is_member", "expected"),
    [
        (lambda start: start.weekday() >= 5, "weekday = Saturday or Sunday"),
        (lambda start: start.month == 3, "month = March"),
        (lambda start: 6 <= start.hour <= 9, "hour = 6:00 to 9:59"),
        (lambda start: 11 <= start.hour <= 18, "hour = 11:00 to 18:59"),
    ],
)
def test_parts_of_the_time(is_member, expected):
    assert str(discover(timed(is_member)[0], permutations=0)[0].description) == expected


def test_parts_of_an_attribute_that_holds_dates():
    data, starts = timed(lambda start: start.month == 3)
    data = replace(adding(data, joined=[start.date() for start in starts]), times=None)
    assert str(discover(data, permutations=0)[0].description) == "month of joined = March"


def test_the_time_elapsed_prints_as_a_duration():
    data = timed(lambda start: False, n=1)[0]
    early = Description((Range(Feature(None, "elapsed"), high=600, seconds=True),))
    assert str(early) == "elapsed ≤ 10 min"
    assert early.covers(data).tolist() == [True, True, True, False, False]


def test_a_transition_sees_its_source_and_never_its_target():
    rng = np.random.default_rng(0)
    paths = walk([random_chain(rng, 4)], np.zeros(500, int), 8, rng)
    data = sm.Sequences.from_lists(paths, attributes={"desk": (paths % 2).tolist()})
    odd = Description((OneOf(Feature("desk"), ("1",)),))
    assert np.array_equal(odd.covers(data), data.transitions.source % 2 == 1)
    assert not discover(data, attributes=["desk"])


def test_descriptions_apply_to_new_data():
    description = discover(two_conditions(0), permutations=0)[0].description
    assert str(description) == "plan = pro and age > 55"
    attributes = {"plan": ["pro", "gold", "pro", None, "pro"], "age": [55.5, 70, None, 70, 55]}
    new = sm.Sequences.from_lists(["xy"] * 5, attributes=attributes)
    saved = restore(json.loads(json.dumps(dump(description), allow_nan=False)))
    assert saved == description
    assert saved.covers(new).tolist() == [True, False, False, False, False]
    with pytest.raises(sm.InputError, match="no attribute 'age'"):
        saved.covers(new.without_attributes(["age"]))
    with pytest.raises(sm.InputError, match="'age' must hold numbers"):
        saved.covers(adding(new, age=["old"] * 5))


def surveyed(values):
    attributes = {"x": pl.Series(values, dtype=pl.Float64)}
    data = sequences(np.zeros((len(values), 2), int), attributes)
    return ValueCounts.of(sm.data.partition(data, 3), [Feature("x")])


def cuts_of(values, most):
    return cut_points(surveyed(values), [Feature("x")], most)[Feature("x")]


NUMBERS = st.lists(st.floats() | st.integers(-5, 5).map(float) | st.none(), min_size=1)


@given(NUMBERS)
def test_quantiles_of_partitions_are_exact(values):
    finite = sorted(value for value in values if value is not None and np.isfinite(value))
    found = surveyed(values).at_ranks({Feature("x"): np.arange(len(finite))})
    assert found[Feature("x")].tolist() == finite


@given(NUMBERS, st.integers(1, 20))
def test_cut_points_rise_and_each_divides_the_values_anew(values, most):
    cuts, numbers = cuts_of(values, most), np.array(values, float)
    finite = numbers[np.isfinite(numbers)]
    below = [0, *((finite <= cut).sum() for cut in cuts), max(len(finite), 1)]
    assert len(cuts) <= most
    assert (np.diff(below) > 0).all()


def test_cut_points_are_round():
    values = np.random.default_rng(0).uniform(0, 1000, 5000)
    assert cuts_of(values, 4) == [200, 400, 600, 800]


def test_identifiers_and_what_knows_the_future_are_set_aside():
    data = timed(lambda start: start.month == 3)[0]
    data = data.take_events(np.flatnonzero(data.positions < 3 + data.sequence_index % 4))
    paths, n = data.to_lists(), len(data)
    number = {path: i for i, path in enumerate(sorted(set(map(tuple, paths))))}
    data = adding(
        data,
        ticket=[f"t{i}" for i in range(n)],
        row=range(n),
        customer_id=np.arange(n) % 50,
        route=[number[tuple(path)] for path in paths],
        steps=data.lengths,
        outcome=[path[-1] for path in paths],
        closed=data.times.gather(data.offsets[1:] - 1),
        opened=data.times.gather(data.offsets[:-1]),
        income=np.random.default_rng(0).choice(10**6, n, replace=False),
        variant=np.arange(n) % 7 < 3,
    )
    following = pl.DataFrame({"then": np.roll(data.codes, -1)})
    result = discover(data := replace(data, event_attributes=following), permutations=0)
    assert result.set_aside == {
        **dict.fromkeys(["ticket", "row"], "it is an identifier"),
        "route": "it follows from the whole path of the sequence",
        "steps": "it says how many events the sequence has",
        "outcome": "it gives the last state of the sequence",
        "then": "it gives the next state",
        "closed": "it holds times that lie ahead",
    }
    assert "Set aside: closed (it holds times that lie ahead)." in repr(result)
    chosen = discover(data, attributes=["outcome"], permutations=0)
    assert "outcome" in str(chosen[0].description)


def test_an_attribute_that_decides_the_path_is_a_finding():
    plan = ["free"] * 60 + ["pro"] * 40
    data = sm.Sequences.from_lists(["abca"] * 60 + ["acba"] * 40, attributes={"plan": plan})
    assert str(discover(data, depth=1)[0].description) == "plan = pro"


def test_ignore_and_attributes():
    data = two_conditions(0)
    assert "age" not in str(discover(data, ignore="age", permutations=0).table()["description"])
    only = discover(data, attributes=["age"], permutations=0)
    assert {str(c.feature) for s in only for c in s.description.conditions} == {"age"}
    assert "no attribute is left" in discover(data, ignore=data.attributes).reason
    assert not any("age" in found.name for found in mine(data, SubgroupsMiner(ignore=("age",))))


def test_no_attributes_give_an_empty_result_that_says_why():
    data = sm.Sequences.from_lists(["abcab", "cab"] * 20)
    result = discover(data)
    assert result.table().columns == ["description", "size", "quality", "p_value"]
    assert len(result) == result.table().height == 0
    assert "the data has no attributes" in repr(result)
    with pytest.raises(sm.InputError, match="nothing to draw"):
        result.plot()
    with pytest.raises(sm.NotApplicable, match="no attributes"):
        mine(data)


def test_awkward_columns_neither_break_nor_stall():
    rng, n = np.random.default_rng(0), 300_000
    pro = rng.random(n) < 0.3
    paths = walk([random_chain(rng, 4), random_chain(rng, 4)], pro.astype(int), 3, rng)
    columns = {
        "constant": np.ones(n),
        "empty": pl.Series([None] * n),
        "not a number": np.full(n, np.nan),
        "street": "s" + pl.Series(np.arange(n) % 100_000).cast(pl.String),
        "lists": pl.Series(np.zeros((n, 2))),
        "extreme": rng.choice([-np.inf, -1e308, 0, 1e-320, 1e308, np.inf], n),
        "pro": pro,
    }
    result = discover(data := sequences(paths, columns), permutations=0)
    assert str(result[0].description) == "pro = true"
    assert list(result.set_aside) == ["constant", "empty", "not a number", "lists", "street"]
    assert discover(data.without_attributes(["pro", "extreme"])).reason.startswith("every attr")
    assert mine(data, effort=0.1)[0].name == "pro = true"


def test_with_few_units_their_attributes_are_set_aside():
    data = two_conditions(0, n=300)
    data = replace(adding(data, team=np.arange(300) % 3), units=pl.Series(np.arange(300) % 3))
    assert list(discover(data, permutations=0).set_aside) == ["team"]


@pytest.mark.parametrize("quality", ["evidence", "distance", "aicc"])
@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from(["a", "b", {"a", "b"}]), max_size=6), max_size=12))
def test_any_small_data_gives_a_table(quality, paths):
    paths = [*paths, ["a", "b"] * 6]
    data = sm.Sequences.from_lists(paths, attributes={"x": [i % 3 for i in range(len(paths))]})
    result = discover(data, quality=quality, min_size=1, permutations=3)
    assert bool(result) != bool(result.reason)
    for subgroup in result:
        assert subgroup.size == subgroup.description.covers(data).sum()
        assert np.isfinite(subgroup.quality)
        assert str(subgroup.description) in subgroup.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 0}, "depth must be"),
        ({"depth": 7}, "at most 6"),
        ({"top_k": 1.5}, "top_k must be"),
        ({"quality": "evidance"}, "Did you mean 'evidence'"),
        ({"search": "greedy"}, "no search 'greedy'"),
        ({"min_size": -1}, "min_size must be"),
        ({"ignore": ["agee"]}, "Did you mean 'age'"),
        ({"attributes": ["hour"]}, "no attribute 'hour'"),
        ({"depth": 6, "search": "exhaustive"}, "the limit is 20,000,000"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(sm.InputError, match=message):
        discover(two_conditions(0, n=200), **options)


def test_bad_measures_and_data():
    with pytest.raises(sm.InputError, match="Give a belief"):
        Distance(match=True)
    with pytest.raises(sm.InputError, match="no criterion"):
        VaryingOrder("dic")
    with pytest.raises(sm.InputError, match="must be Sequences"):
        discover([["a", "b"]])
    with pytest.raises(sm.InputError, match="needs transitions"):
        discover(sm.Sequences.from_lists(["a", "b"]))
    many = sm.Sequences.from_lists(np.arange(200).reshape(20, 10), attributes={"x": [0, 1] * 10})
    wide = sequences(np.eye(6000, 2, dtype=int), {"x": np.arange(6000) ** 2})
    with pytest.raises(sm.InputError, match="more than 10,000 conditions"):
        discover(wide, cuts=6000)
    with pytest.raises(sm.InputError, match="more parameters"):
        discover(many, quality="bic")


def test_mined_groupings_are_plain_causal_and_few():
    data = sm.datasets.load("shop")
    found = mine(data)
    probe = FutureProbe(data, np.random.default_rng(0))
    assert len({hypothesis.name for hypothesis in found}) == len(found) > 3
    assert any(hypothesis.name.startswith("by ") for hypothesis in found)
    for hypothesis in found:
        saved = restore(json.loads(json.dumps(dump(hypothesis.groups), allow_nan=False)))
        assert np.array_equal(saved.assign(data), hypothesis.groups.assign(data))
        assert not probe.is_seen_by(saved)
    assert [h.name for h in mine(data, max_hypotheses=2)] == [h.name for h in found[:2]]


@pytest.mark.parametrize(
    ("condition", "name", "clause"),
    [
        (OneOf(Feature("plan"), ("pro",)), "plan = pro", "“plan” is “pro”"),
        (Range(Feature("age"), low=55), "age > 55", "“age” is over 55"),
        (Range(Feature("x"), 0, 1, whole=True), "x = 1", "“x” is 1"),
        (Range(Feature("x"), 0, 3, whole=True), "x = 1 to 3", "“x” is from 1 to 3"),
        (Range(Feature("x"), 0, 1), "x over 0 up to 1", "“x” is over 0 and at most 1"),
        (Range(Feature(None, "hour"), 7, 8), "hour = 8:00 to 8:59", "it is between 8:00 and 8:59"),
        (Range(Feature(None, "hour"), high=5), "hour = 0:00 to 5:59", "it is before 6:00"),
        (Range(Feature(None, "position"), low=2), "position > 2", "it is step 4 or later"),
        (
            Range(Feature("day", "year"), low=2019),
            "year of day > 2019",
            "“day” is in 2020 or later",
        ),
        (OneOf(Feature(None, "weekday"), ("Monday",)), "weekday = Monday", "it is a Monday"),
        (
            Range(Feature(None, "elapsed"), high=86_400, seconds=True),
            "elapsed ≤ 1 d",
            "the time since the start is 1 day or less",
        ),
    ],
)
def test_conditions_in_words(condition, name, clause):
    description = Description((condition,))
    assert (str(description), description.describe(1)) == (name, clause)


def test_the_rest_in_words():
    late = Description((Range(Feature("age"), low=55), Range(Feature(None, "hour"), low=19)))
    assert late.describe(0) == "“age” is not over 55 or it is before 20:00"


@pytest.mark.parametrize(
    ("condition", "clause"),
    [
        (Range(Feature("x"), high=7), "“x” is over 7 or missing"),
        (Range(Feature("x"), high=7, is_complete=True), "“x” is over 7"),
        (Range(Feature("x"), low=7, is_complete=True), "“x” is 7 or less"),
        (Range(Feature("x"), 1, 7, is_complete=True), "“x” is 1 or less, or over 7"),
        (Range(Feature("x"), 1, 7, whole=True), "“x” is not from 2 to 7"),
        (Range(Feature(None, "hour"), 5, 9), "it is not between 6:00 and 9:59"),
    ],
)
def test_the_outside_of_a_range_in_words(condition, clause):
    assert restore(dump(Description((condition,)))).describe(0) == clause


def test_a_denial_names_the_other_side_only_if_no_value_is_missing():
    def denials(sex, score):
        columns = {"sex": sex * 30, "score": score * 30}
        space = SearchSpace.of(sm.Sequences.from_lists(["ab"] * 120, attributes=columns))
        return {str(c): Description((c,)).describe(0) for c in space.conditions}

    words = denials([0, 1, 0, 1], [6, 7, 8, 9])
    assert (words["sex = 0"], words["score ≤ 7"]) == ("“sex” is “1”", "“score” is over 7")
    words = denials([0, 1, 0, None], [6, 7, 8, None])
    assert words["sex = 0"] == "“sex” is not “0”"
    assert words["score ≤ 7"] == "“score” is over 7 or missing"


def test_the_rest_of_a_split_names_the_values_that_it_lacks():
    def rest(values):
        return Split(tuple(OneOf(Feature("x"), (value,)) for value in values)).describe(0)

    assert rest("ab") == "“x” is neither “a” nor “b”"
    assert rest("abcde") == "“x” is none of “a”, “b”, “c”, “d” and “e”"
    assert rest("abcdefg") == "“x” is none of “a”, “b”, “c”, “d” and 3 other common values"


def test_a_range_of_one_count_is_named_by_it():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=2000)
    paths = walk([random_chain(rng, 4), random_chain(rng, 4)], (x == 1).astype(int), 6, rng)
    for values in (x, x * 1.0):
        best = discover(sequences(paths, {"x": values}), permutations=0)[0]
        assert str(restore(dump(best.description))) == str(best.description) == "x = 1"
