"""Each grouping, against a loop over the sequences."""

from collections import Counter
from datetime import date, datetime, time

import numpy as np
import polars as pl
import pytest
from beliefs_helpers import saved_and_loaded
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import seqmine as sm
from seqmine import groups as g
from seqmine.evidence import assign, paper

lists = st.lists(st.lists(st.sampled_from("abcd"), max_size=8), max_size=5).map(
    lambda drawn: [*drawn, ["a", "b"]]
)
KINDS = {"a": "vowel", "b": "early", "c": "early"}


def leader(seen):
    (first, most), (_, second) = Counter({"vowel": 0, "early": 0} | seen).most_common(2)
    return first if most > second else "tie"


BY_HISTORY = [
    (g.position([1, 3], ["x", "y", "z"]), lambda past: "xyyzzzzz"[len(past) - 1]),
    (g.visited("b"), lambda past: "b" in past),
    (g.visited(["a", "c"], times=2), lambda past: past.count("a") + past.count("c") >= 2),
    (g.previous(2), lambda past: past[-3] if len(past) > 2 else None),
    (g.most_seen(KINDS), lambda past: leader(Counter(KINDS[s] for s in past if s in KINDS))),
    (g.product(g.visited("b"), "state"), lambda past: ("b" in past, past[-1])),
]


@given(lists, st.sampled_from(BY_HISTORY))
def test_groups_follow_from_the_history_alone(sequences, case):
    grouping, rule = case
    data = sm.Sequences.from_lists(sequences)
    expected = [rule(events[:stop]) for events in sequences for stop in range(1, len(events))]
    assert grouping.assign(data).tolist() == expected
    assert saved_and_loaded(grouping).assign(data).tolist() == expected
    assert g.history(rule).assign(data).tolist() == expected
    assert all(map(grouping.describe, expected))


def test_an_item_of_an_itemset_counts_as_visited():
    data = sm.Sequences.from_lists([["a", {"a", "b"}, "c", "a"], [{"a", "c"}, "b"]])
    assert g.visited("b").assign(data).tolist() == [False, True, True, False]


@given(
    st.lists(st.lists(st.frozensets(st.sampled_from("abcd"), min_size=1), max_size=6), max_size=4)
)
def test_each_item_counts_once_for_each_of_its_categories(sequences):
    sequences = [*sequences, [{"a", "b"}, {"d"}]]
    rows = [("a", "vowel"), ("a", "early"), ("b", "early"), ("b", "early"), ("z", "vowel")]
    expected = [
        leader(Counter(kind for event in events[:stop] for s, kind in set(rows) if s in event))
        for events in sequences
        for stop in range(1, len(events))
    ]
    assert g.most_seen(rows).assign(sm.Sequences.from_lists(sequences)).tolist() == expected


@pytest.mark.parametrize("name", ["*", "^a.*$", "group", "position", "literal"])
def test_any_name_of_an_attribute_works(name):
    data = sm.Sequences.from_lists(["ab", "ba"], attributes={name: [0.25, 1.0], "a": [7, 7]})
    name = data.attributes[0]
    assert g.product(name, g.limited(name, ["a", "b"])).assign(data).tolist() == [
        (0.25,) * 2,
        (1, 1),
    ]
    assert g.bins(name, 0.5, ["low", "high"]).assign(data).tolist() == ["low", "high"]
    assert g.expression(pl.col(name) > 0.5).assign(data).tolist() == [False, True]
    assert g.probabilities(name, rest="rest").assign(data).tolist() == [[0.25, 0.75], [1, 0]]
    assert sorted(g.shuffled(name).assign(data)) == [0.25, 1]


def test_history_refuses_a_sequence_that_would_take_hours():
    data = sm.Sequences.from_codes(np.zeros(200_001, int), [0, 200_001], ["a"])
    with pytest.raises(sm.InputError, match="up to 200,000 events"):
        g.history(len).assign(data)


def test_bins():
    data = sm.Sequences.from_lists([["a", "b"]] * 4, attributes={"age": [17, 18, 70, None]})
    expected = ["under 18", "18 to under 65", "65 or more", None]
    assert saved_and_loaded(g.bins("age", [18, 65])).assign(data).tolist() == expected


def at(*moments):
    return sm.Sequences.from_lists([["a", "b"]] * len(moments), times=[[m, m] for m in moments])


def test_time_of_day_has_its_start_and_not_its_end():
    clocks = ["00:00", "05:59:59", "07:00", "09:30", "16:30", "22:00", "23:59"]
    data = at(*(datetime.fromisoformat(f"2024-01-01 {clock}") for clock in clocks))
    periods = g.time_of_day({"rush": [("7:00", 9.5), (time(16, 30), 19)], "night": (22, 6)}, "calm")
    expected = ["night", "night", "rush", "calm", "rush", "night", "night"]
    assert saved_and_loaded(periods).assign(data).tolist() == expected
    assert g.time_of_day().assign(data).tolist()[1:5] == ["night", *["morning"] * 2, "afternoon"]


def test_day_of_week():
    data = at(*(datetime(2024, 1, day, 23) for day in range(1, 8)))  # from a Monday
    assert g.day_of_week().assign(data).tolist() == ["weekday"] * 5 + ["weekend"] * 2
    market = g.day_of_week({"market": ["Wed", "sunday"]}).assign(data)
    assert np.flatnonzero(market == "market").tolist() == [2, 6]


def test_the_clock_is_local(tmp_path):
    late_friday = "2024-01-05T23:00-08:00"  # Saturday morning in UTC
    (tmp_path / "log.csv").write_text(f"case,state,time\n1,a,{late_friday}\n1,b,{late_friday}\n")
    data = sm.read(tmp_path / "log.csv")
    both = g.product(g.day_of_week(), g.time_of_day())
    assert both.assign(data).tolist() == [("weekday", "night")]


SOFT = sm.Sequences.from_lists(
    [["a", "b", "a"], ["b", "a"]],
    ids=["x", "y"],
    attributes={"p": [[0.25, 1, None], [0.5, 0.5]], "q": [0.75, 0.5], "plan": ["free", "pro"]},
)


def test_probabilities_from_columns_multiply_with_other_groups():
    tourist = g.probabilities({"tourist": "p"}, rest="local")
    assert_allclose(tourist.assign(SOFT), [[0.25, 0.75], [1, 0], [0.5, 0.5]])
    found = assign(saved_and_loaded(g.product("plan", tourist)), SOFT)
    assert found.labels[:3] == (("free", "tourist"), ("free", "local"), ("pro", "tourist"))
    assert_allclose(found.values, [[0.25, 0.75, 0, 0], [1, 0, 0, 0], [0, 0, 0.5, 0.5]])


def test_a_list_of_beliefs_for_a_product_numbers_its_groups():
    both = g.product("plan", g.probabilities({"tourist": "p"}, rest="local"))
    stated = sm.Hypothesis("mine", [sm.beliefs.uniform()] * 4, both)
    assert stated.assignments(SOFT)["group"][0] == "the group is 0"


def test_a_product_keeps_pooled_transitions_apart():
    both = g.product(g.limited("plan", ["a"]), g.position(1, ["first", "later"]))
    assert both.assign(SOFT).tolist() == [
        ("free", "first"),
        ("(pooled)", "later"),
        ("(pooled)", "first"),
    ]


def test_a_group_with_no_transitions_is_fine():
    stay, anywhere = sm.beliefs.self_transitions(), sm.beliefs.uniform()
    gamma = np.array([[0.5, 0.5, 0]] * 3)
    hypotheses = [
        sm.Hypothesis("fixed", {"soon": anywhere, "never": stay}, g.position(9, ["soon", "never"])),
        sm.Hypothesis("soft", [anywhere, anywhere, stay], gamma),
    ]
    hypotheses.append(paper.mixed(SOFT, hypotheses[1]))
    curves = sm.compare(SOFT, hypotheses, kappas=[1e9]).curves()
    assert_allclose(curves["log_evidence"], 3 * np.log(0.5), atol=1e-4)


@given(lists, st.booleans())
def test_shuffling_keeps_the_sizes(sequences, within_source):
    data = sm.Sequences.from_lists(sequences)
    strata = data.transitions.source * within_source
    shuffled = saved_and_loaded(g.shuffled("position", within_source=within_source))
    before, after = (
        Counter(zip(strata, grouping.assign(data), strict=True))
        for grouping in (g.attribute("position"), shuffled)
    )
    assert before == after


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: g.probabilities(["p", "q"]), "sequence 'x', at position 1 .* p = 1, q = 0.75"),
        (lambda: g.probabilities(["p", "q"], rest="r"), "sequence 'x', at position 1"),
        (lambda: g.probabilities("plan", rest="r"), "numbers are needed"),
        (lambda: g.probabilities("pp", rest="r"), "Did you mean 'p'"),
        (lambda: [[0.5, 0.5], [0.5, 0.4], [1, 0]], r"row 1 .*\[0.5, 0.4\]"),
        (lambda: [[0.5, 0.5], [1, 0]], "length 2, but the data has 3"),
        (lambda: [[0.5, 0.5], [1, 0], [1]], "row 2 .* has 1 numbers"),
        (lambda: g.position([3, 1]), "numbers that rise"),
        (lambda: g.position(1, ["only"]), "2 different names"),
        (lambda: g.visited("z"), "none of the data's states"),
        (lambda: g.most_seen({"a": "tie"}), "another name for a tie"),
        (lambda: g.time_of_day(), "need dates with times"),
        (lambda: g.time_of_day({"a": (7, 10), "b": (9, 1)}), "'a' and 'b' overlap"),
        (lambda: g.time_of_day({"a": (7, 25)}), "25 is no time of day"),
        (lambda: g.day_of_week({"off": "sundy"}), "Did you mean 'sunday'"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(sm.InputError, match=message):
        sm.compare(SOFT, [sm.Hypothesis("mine", sm.beliefs.uniform(), make())])


def test_dates_have_no_time_of_day():
    with pytest.raises(sm.InputError, match="dates only"):
        g.time_of_day().assign(at(date(2024, 1, 1)))


def test_one_source_needs_no_list():
    data = sm.Sequences.from_lists([["home", "cart", "home"]], attributes={"plan": ["pro"]})
    assert g.limited("plan", "cart").assign(data).tolist() == [None, "pro"]


def test_limiting_twice_keeps_the_sources_of_both():
    twice = g.limited(g.limited("position", ["a", "b"]), ["b", "c"])
    assert twice.assign(sm.Sequences.from_lists(["abcd"])).tolist() == [None, 1, None]


def test_a_list_is_no_group():
    with pytest.raises(sm.InputError, match="plain value"):
        assign(g.history(lambda events: events[-2:]), sm.Sequences.from_lists(["abc"]))
