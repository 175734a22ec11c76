"""How data becomes baskets, and time becomes windows."""

from datetime import datetime, timedelta, timezone

import polars as pl
import pytest
import seqmine_rules as sr
from hypothesis import given
from hypothesis import strategies as st
from seqmine_rules import windows

import seqmine as sm


def table(rows, columns, **options):
    return sm.Sequences.from_frame(pl.DataFrame(rows, columns.split(), orient="row"), **options)


def test_what_a_basket_is():
    rows = [("x", "a", 1), ("x", "b", 1), ("x", "c", 2), ("y", "a", 2)]
    timed, whole = table(rows, "id item time"), [["a", "b", "c"], ["a"]]
    assert sr.baskets(timed).to_lists() == [["a", "b"], ["c"], ["a"]]
    assert sr.baskets(timed, per="id").to_lists() == whole
    assert sr.baskets(table(rows, "id item time", time="none")).to_lists() == whole
    assert sr.baskets(table(rows, "invoice item time", sequence="invoice")).to_lists() == whole
    assert sr.baskets(table(rows, "customer item invoice")).to_lists() == [["a", "b"], ["c"], ["a"]]
    clicks = sm.Sequences.from_lists(["abc", "", "a"], times=[[1, 2, 3], [], [7]])
    assert sr.baskets(clicks).to_lists() == whole
    assert sr.baskets(clicks).times.to_list() == [1, 7]


def test_returns_are_no_purchases_and_may_cancel_them():
    rows = [
        ("ann", 1, "a", 5, 2.0),
        ("ann", 1, "b", 1, 3.0),
        ("bob", 2, "a", 4, 2.0),
        ("ann", 3, "a", 2, 1.0),
        ("ann", 4, "a", -3, 1.0),
        ("bob", 5, "b", -1, 3.0),
        ("bob", 6, "b", 1, 3.0),
    ]
    data = table(rows, "customer invoice item quantity price")
    assert sr.baskets(data).to_lists() == [["a", "b"], ["a"], ["a"], ["b"]]
    net = sr.baskets(data, price=True)
    assert (net.to_lists(), net.values.tolist()) == ([["a", "b"], ["a"], ["b"]], [8, 3, 8, 3])
    assert net.notes[1].startswith("1 of them were set against")
    assert sr.baskets(data, price=True, returns="drop").values.sum() == 26
    assert len(sr.baskets(data, quantity="none")) == 6
    assert sr.baskets(data, price={"a": 1, "b": 10}).values.tolist() == [4, 10, 4, 10]


@given(st.lists(st.tuples(st.sampled_from("xy"), st.sampled_from("ab"), st.integers(-4, 4))))
def test_netting_equals_taking_units_off_a_stack(lines):
    lines, stacks = [("x", "a", 1), *lines], {}
    for at, (customer, item, quantity) in enumerate(lines):
        stack = stacks.setdefault((customer, item), [])
        stack += [at] * quantity
        del stack[max(len(stack) + min(quantity, 0), 0) :]
    rows = [(*line, at, at, 1.0) for at, line in enumerate(lines)]
    found = sr.baskets(table(rows, "customer item quantity invoice time price"), price=True)
    left = {at: stack.count(at) for stack in stacks.values() for at in stack}
    assert dict(zip(found.times, found.values, strict=True)) == left


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"price": True}, "needs a price"),
        ({"price": "colour"}, "must hold finite numbers"),
        ({"price": "color"}, "Did you mean 'colour'"),
        ({"price": {"a": 1, "b": "dear"}}, "no number for 'b'"),
        ({"per": "time"}, "needs times"),
        ({"per": "week"}, "no kind of basket"),
        ({"returns": "keep"}, "no way to handle returns"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(sm.InputError, match=words):
        sr.baskets(table([(1, "a", "red"), (1, "b", "tan")], "id item colour"), **options)


def test_hashtags():
    posts = [
        "#Rain, #RAIN and (#rain_2) in #Tromsø!",
        "see https://example.org/#part, C# and a#b &#x27; #1 #",
        None,
        "＃東京 #हिन्दी #2024vote",
        "#Rain, #RAIN and (#rain_2) in #Tromsø!",
    ]
    found = sr.hashtags(pl.DataFrame({"post": posts, "time": range(5), "user": "ann"}), "post")
    first = ["#rain", "#rain_2", "#tromsø"]
    assert found.to_lists() == [first, ["#2024vote", "#हिन्दी", "#東京"], first]
    assert found.times.to_list() == [0, 3, 4]
    with pytest.raises(sm.InputError, match="no hashtag"):
        sr.hashtags({"post": ["plain"]}, "post")


DAYS = pl.Series([datetime(2024, 1, 1) + timedelta(days=n) for n in range(250)])


@pytest.mark.parametrize(
    ("times", "window", "labels"),
    [
        (DAYS, None, [f"2024-0{month}" for month in range(1, 10)]),
        (DAYS, "quarter", ["2024-01", "2024-04", "2024-07"]),
        (DAYS[[8, 6, 30]], "week", ["2024-01-01", "2024-01-08", "2024-01-29"]),
        (DAYS[:2], "6 hours", ["2024-01-01 00:00", "2024-01-02 00:00"]),
        (DAYS, "100 baskets", ["from 1", "from 101", "from 201"]),
        (pl.Series([0.1, 0.29, 0.3]), 0.1, ["0.1", "0.2", "0.3"]),
        (pl.Series([3, 1, 2]), None, ["1", "2", "3"]),
    ],
)
def test_windows(times, window, labels):
    assert list(windows.cut(times, len(times), window).labels) == labels


def test_a_day_is_a_local_one():
    pacific = timezone(timedelta(hours=-8))
    times = [[datetime(2024, 1, day, 23, tzinfo=pacific)] * 2 for day in (1, 2)]
    found = sr.changes(sm.Sequences.from_lists(["ab"] * 2, times=times), 1, window="day")
    assert found.windows == ("2024-01-01", "2024-01-02")


def test_a_barely_covered_last_window_does_not_spoil_consistency():
    rows = [(n, item, day, 1) for n, day in enumerate(DAYS) for item in "ab"]
    data = table(rows, "basket item time price")
    found = sr.paying(data, 55, window="month")
    assert (len(found), found.windows[-1]) == (2, "2024-08")
    assert len(sr.paying(data, 55, window="month", keep_partial=True)) == 0
