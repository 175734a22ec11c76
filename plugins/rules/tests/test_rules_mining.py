"""Rules, their utility and their changes, against brute force and planted truth."""

import gc
import tracemalloc
from collections import Counter
from datetime import datetime, timedelta
from itertools import combinations
from statistics import NormalDist, fmean, stdev

import numpy as np
import polars as pl
import pytest
import seqmine_rules as sr
from hypothesis import given
from hypothesis import strategies as st
from seqmine_rules import lattice, matching

import seqmine as sm

MONDAY = datetime(2024, 1, 1)
BASKET = st.frozensets(st.sampled_from("abcdef"), min_size=1, max_size=4)
ANY_BASKET = st.frozensets(st.sampled_from("abcdef"))
WEEKS = st.lists(st.lists(BASKET, min_size=1, max_size=6), min_size=2, max_size=5)
SHARES = st.sampled_from([0.3, 0.5, 0.6, 1])


def subsets(items):
    return (frozenset(s) for n in range(1, len(items) + 1) for s in combinations(items, n))


def brute_force(baskets, min_count, min_confidence, max_length=9):
    count = Counter(part for basket in baskets for part in subsets(basket))
    return {
        (x, whole - x): (n, n / count[x], n * len(baskets) / (count[x] * count[whole - x]))
        for whole, n in count.items()
        if n >= min_count and len(whole) <= max_length
        for x in subsets(whole)
        if x != whole and n / count[x] >= min_confidence
    }


def by_rule(table, *columns):
    rows = table.select("antecedent", "consequent", *columns).rows()
    found = {(frozenset(x), frozenset(y)): tuple(rest) for x, y, *rest in rows}
    assert len(found) == len(rows)
    return found


def weekly(weeks, price=lambda item, week: 1.0, first=0):
    rows = [
        (f"{week}/{number}", item, MONDAY + timedelta(weeks=week), price(item, week))
        for week, baskets in enumerate(weeks, first)
        for number, basket in enumerate(baskets)
        for item in sorted(basket)
    ]
    frame = pl.DataFrame(rows, ["basket", "item", "time", "price"], orient="row")
    return sm.Sequences.from_frame(frame)


@given(st.lists(ANY_BASKET, max_size=14), st.integers(1, 4), SHARES | st.just(0), st.integers(2, 6))
def test_rules_equal_brute_force(baskets, count, confidence, longest):
    baskets = [*baskets, frozenset("ab"), frozenset()]
    data = sm.Sequences.from_lists([sorted(basket, reverse=True) * 2 for basket in baskets])
    found = sr.rules(data, count, min_confidence=confidence, max_length=longest)
    expected = brute_force(baskets, count, confidence, longest)
    assert by_rule(found.table(), "support", "confidence", "lift") == expected
    assert {rule[:2]: rule[2:] for rule in found} == expected
    ranks = found.table().select("lift", "confidence", "support").rows()
    assert ranks == sorted(ranks, reverse=True)


def test_rules_do_not_depend_on_the_size_of_a_block(monkeypatch):
    monkeypatch.setattr(lattice, "_BLOCK", 7)
    found = sr.rules(sm.Sequences.from_lists(["abcdefg"] * 2), 2)
    assert len({rule[:2] for rule in found}) == len(found) == 3**7 - 2**8 + 1


def test_rules_speak_in_the_users_labels():
    found = sr.rules(sm.Sequences.from_lists([[{1, 2}, 3]] * 2), min_fraction=1)
    assert found[found.index(1, [2, 3])] == (frozenset({1}), frozenset({2, 3}), 2, 1, 1)


def test_too_much_is_refused():
    with pytest.raises(sm.InputError, match="more than 1,000 rules"):
        sr.rules(sm.Sequences.from_lists([range(12)] * 2), 2, max_rules=1000)
    with pytest.raises(sm.patterns.TooManyPatterns, match="max_length"):
        sr.rules(sm.Sequences.from_lists([range(60)] * 2), 2)


def price_of(item, week):
    return "abcdef".index(item) - 1 + week % 2 / 2  # A profit may be negative, and may change.


@given(WEEKS, st.sampled_from([1.1, 4.1, 9.1]), st.sampled_from([0.5, 0.7, 0.95]), SHARES)
def test_paying_rules_equal_brute_force(weeks, least, sure, confidence):
    weeks = [[*weeks[0], frozenset("ef")], *weeks[1:]]
    expected, everything = {}, [basket for week in weeks for basket in week]
    for (x, y), (support, *_) in brute_force(everything, 1, confidence).items():
        utility = [
            sum(price_of(item, at) for basket in week if x | y <= basket for item in x | y)
            for at, week in enumerate(weeks)
        ]
        mean, sd = fmean(utility), stdev(utility)
        p = 1 - NormalDist(mean, sd).cdf(least) if sd else float(mean >= least)
        if p >= sure or support >= 4:
            cleared = sum(value >= least for value in utility)
            numbers = (pytest.approx(value, abs=1e-9) for value in (mean, sd, p))
            expected[x, y] = (support, *numbers, cleared, p >= sure, support >= 4)
    criteria = {"min_probability": sure, "min_confidence": confidence, "min_count": 4}
    found = sr.paying(weekly(weeks, price_of), least, window="week", **criteria)
    columns = found.table().drop("antecedent", "consequent", "confidence", "lift").columns
    assert by_rule(found.table(), *columns) == expected
    assert {rule[:2] for rule in found} == {rule for rule, row in expected.items() if row[-2]}
    assert found.searched_count is None


def spiked():
    weeks = [[{"bread", "butter"}] * (20 + at % 3) + [{"caviar", "vodka"}] * 2 for at in range(12)]
    weeks[5] += [{"roses", "card"}] * 400
    return weekly(weeks, lambda item, _: 40 if item == "caviar" else 2)


def test_a_spike_of_one_week_is_frequent_but_not_consistent():
    found = sr.paying(spiked(), 60, window="week", min_count=100)
    flags = by_rule(found.table(), "frequent", "consistent", "mean_utility")
    flags = {next(iter(x)): row for (x, _), row in flags.items()}
    assert flags["roses"] == (True, False, pytest.approx(1600 / 12))  # A mean alone would pass it.
    assert flags["bread"] == (True, True, 84)
    assert flags["caviar"] == (False, True, 84)
    assert found.table("frequent")["support"].to_list() == [400, 400, 252, 252]
    assert found.table("consistent").height == len(found) == 4
    assert found.table(distinct=True)["support"].to_list() == [24, 252, 400]
    assert found.history("roses", "card")["utility"].to_list() == [0] * 5 + [1600] + [0] * 6
    rows = [label.get_text() for label in found.plot().get_yticklabels()]
    assert len(rows) == 3
    assert "roses" in rows[-1]


def test_it_says_where_the_search_for_rare_rules_ended():
    found = sr.paying(spiked(), 60, window="week", min_count=100, candidates=8)
    assert found.searched_count == 25
    assert "under 25 baskets" in found.notes[-1]
    assert {rule.support for rule in found} == {252}


@given(WEEKS, st.integers(2, 4))
def test_a_stream_equals_mining_its_latest_windows(weeks, horizon):
    weeks = [[*week, frozenset("df")] for week in weeks]
    stream = sr.PayingStream(3, horizon=horizon, min_count=3)
    for at, week in enumerate(weeks):
        stream.add(weekly([week], price_of, at))
    whole = sr.paying(weekly(weeks, price_of), 3, window="week", horizon=horizon, min_count=3)
    assert stream.result().table().equals(whole.table())


def test_a_streams_memory_does_not_grow():
    stream, held = sr.PayingStream(1, horizon=3), []
    tracemalloc.start()
    for at in range(40):
        items = [f"{at}/{item}" for item in range(50)]
        data = sm.Sequences.from_lists([items] * 100)
        stream.add(sr.baskets(data, price=dict.fromkeys(items, 1)))
        if at in (9, 39):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 60_000  # the size of one window


def kind_of(old, new, least):
    p, q = (len(a & b) / max(len(a), len(b)) for a, b in zip(old, new, strict=True))
    if p >= least[0]:
        return (3, p + q, "emerging") if q >= least[1] else (2, p + q, "unexpected consequent")
    return (1, p + q, "unexpected conditional") if q >= least[1] else (0, 0, "new")


@given(WEEKS, SHARES, st.tuples(SHARES, SHARES))
def test_changes_equal_brute_force(weeks, confidence, least):
    similar = {"antecedent_similarity": least[0], "consequent_similarity": least[1]}
    found = sr.changes(weekly(weeks), 2, window="week", min_confidence=confidence, **similar)
    table, before = found.table(), {}
    for label, week, counts in zip(found.windows, weeks, found.counts().to_dicts(), strict=True):
        now = brute_force(week, 2, confidence)
        best = {r: max((kind_of(o, r, least) for o in before), default=(0, 0, "new")) for r in now}
        expected = {rule: (best[rule][2], now[rule][0]) for rule in now}
        for old in before:
            if not any(kind_of(old, rule, least)[0] for rule in now):
                expected[old] = ("dead", None)
        rows = table.filter(window=label)
        assert by_rule(rows, "change", "support") == expected
        assert Counter(rows["change"]) == Counter({n: counts[n] for n in matching.CHANGES})
        for row in rows.drop_nulls().to_dicts():
            rule = frozenset(row["antecedent"]), frozenset(row["consequent"])
            old = frozenset(row["previous_antecedent"]), frozenset(row["previous_consequent"])
            total = row["antecedent_similarity"] + row["consequent_similarity"]
            assert old in before
            assert total == pytest.approx(best[rule][1]) == kind_of(old, rule, least)[1]
        before = now


def story():
    """Each consequent is also common alone, so that a rule holds one way only."""
    pairs = [None, "ab", "ab", "ac", "dc", None, None, "ab"]
    rng = np.random.default_rng(0)
    noise = [[set(map(str, rng.choice(90, 3))) for _ in range(40)] for _ in pairs]
    planted = [[set(pair)] * 10 + [{pair[1]}] * 20 if pair else [] for pair in pairs]
    weeks = [first + second for first, second in zip(planted, noise, strict=True)]
    return sr.changes(weekly(weeks), 8, window="week")


def test_a_story_passes_through_each_class_in_the_right_window():
    found = story()
    columns = "window", "change", "antecedent", "consequent"
    told = [
        ("2024-01-08", "new", ["a"], ["b"]),
        ("2024-01-15", "emerging", ["a"], ["b"]),
        ("2024-01-22", "unexpected consequent", ["a"], ["c"]),
        ("2024-01-29", "unexpected conditional", ["d"], ["c"]),
        ("2024-02-05", "dead", ["d"], ["c"]),
        ("2024-02-19", "new", ["a"], ["b"]),
    ]
    assert found.table().select(columns).rows() == told
    assert found.trace("a", "b").table().select(columns).rows() == told
    own = found.trace("a", "b", follow=False).table().select(columns).rows()
    assert own == [*told[:2], told[-1]]
    with pytest.raises(sm.InputError, match="No window has the rule"):
        found.trace("b", "a")


def test_the_timeline_marks_each_class_where_it_holds():
    found = story()
    for ax in found.plot(), found.trace("a", "b").plot():
        assert [label.get_text() for label in ax.get_yticklabels()] == ["a ⇒ b", "a ⇒ c", "d ⇒ c"]
        marks = [dots.get_offsets().tolist() for dots in ax.collections]
        assert marks == [[[1, 0], [7, 0]], [[2, 0]], [[3, 1]], [[4, 2]], [[5, 2]]]
    heights = [sum(bar.get_height() for bar in bars) for bars in found.plot_counts().containers]
    assert heights == [2, 1, 1, 1, 1]


def test_results_without_rules_can_be_drawn():
    data = weekly([["ab"], ["ab"]])
    for found in sr.rules(data, 9), sr.paying(data, 50, min_count=9), sr.changes(data, 9):
        assert found.table().height == 0
        assert found.plot().get_yticklabels() == []


def test_matching_that_would_take_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(matching, "_MOST_WORK", 100)
    with pytest.raises(sm.InputError, match=r"2024-01-08.*overlap too much"):
        sr.changes(weekly([["abcd"], ["abcd"]]), 1, window="week")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda data: sr.rules([["a", "b"]], 1), "not a list"),
        (lambda data: sr.rules(data, 0.5), "min_fraction"),
        (lambda data: sr.rules(data, 1, min_confidence=60), "min_confidence"),
        (lambda data: sr.rules(data, 1, max_length=1), "max_length"),
        (lambda data: sr.rules(sm.Sequences.from_lists(["a", "b"]), 1), "No basket has two"),
        (lambda data: sr.paying(data, 0), "above 0"),
        (lambda data: sr.paying(data, float("nan")), "min_utility"),
        (lambda data: sr.paying(data, 1, min_probability=0.2), "min_probability"),
        (lambda data: sr.paying(data, 1, window="year"), "two windows"),
        (lambda data: sr.paying(sr.baskets(data), 1), "no prices"),
        (lambda data: sr.PayingStream(1).result(), "empty"),
        (lambda data: sr.changes(data, window="year"), "1 window of 1 year"),
        (lambda data: sr.changes(data, window="fortnight"), "such as month"),
        (lambda data: sr.changes(data, window=7), "such as month"),
        (lambda data: sr.changes(data, consequent_similarity=0), "consequent_similarity"),
        (lambda data: sr.changes(sm.Sequences.from_lists(["ab"])), "need times"),
    ],
)
def test_bad_input_gets_a_clear_error(call, words):
    with pytest.raises(sm.InputError, match=words):
        call(weekly([["ab"], ["ab"]]))
