from collections import Counter
from datetime import datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data_helpers import contents, logs, per_event
from hypothesis import given
from hypothesis import strategies as st

import seqmine as sm
from seqmine.data.counting import find, insertion_points, tally
from seqmine.data.hashing import hash_lists, hash_sets, hash_texts, mix
from seqmine.data.labels import Alphabet, encode_column, text

from_lists = sm.Sequences.from_lists


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=5)).filter(any))
def test_lists_and_transitions_survive_empty_sequences(lists):
    data = from_lists(lists)
    assert data.to_lists() == lists
    event, source, target = data.transitions
    pairs = [(data.states[s], data.states[t]) for s, t in zip(source, target, strict=True)]
    assert pairs == [pair for row in lists for pair in pairwise(row)]
    assert data.n_transitions == len(event)
    assert data.positions.tolist() == [i for row in lists for i in range(len(row))]


def test_each_distinct_itemset_is_one_state_for_transitions():
    data = from_lists([["a", {"b", "a"}], [["a", "b", "a"], {"a"}]], states=["a", "b", "c"])
    assert data.alphabet.texts == ["a", "c", "{a, b}"]
    assert data.codes.tolist() == [0, 2, 2, 0]
    assert not from_lists([[{"a"}, {"b"}]]).has_itemsets


def test_states_are_sorted_as_text_unless_declared():
    assert from_lists([[10, 9, 2]]).states == (10, 2, 9)
    assert from_lists([["a"]], states=["z", "a"]).states == ("z", "a")


def test_times_sort_events_with_their_attributes_and_ties_keep_their_order():
    data = from_lists(["abcd"], times=[[2, 1, 2, 0]], attributes={"x": [[None, 5, 7, None]]})
    assert data.to_lists() == [list("dbac")]
    assert per_event(data, "x") == [[None, 5, None, 7]]
    assert per_event(data, "latest x") == [[None, 5, 5, 7]]


def test_an_attribute_is_not_carried_into_the_next_sequence():
    data = from_lists(["ab", "ab"], attributes={"x": [[1, None], [None, 2]]})
    assert per_event(data, "x") == [[1, 1], [None, 2]]


def test_times_with_offsets_are_ordered_as_instants_and_keep_their_clock():
    times = [datetime.fromisoformat(f"2024-01-05T{at}") for at in ("20:00-08:00", "23:00+01:00")]
    data = from_lists(["ab"], times=[times])
    assert (data.to_lists(), data.clock.dt.hour().to_list()) == ([["b", "a"]], [23, 20])
    with pytest.raises(sm.InputError, match="time zone"):
        from_lists(["ab"], times=[[times[0], datetime(2024, 1, 5)]])


def test_numpy_dates_stay_dates():
    times = np.array(["2024-01-01", "2024-01-02"], "datetime64[ns]")
    assert from_lists(["ab"], times=[times]).times[1] == datetime(2024, 1, 2)


@pytest.mark.parametrize(
    ("lists", "options", "message"),
    [
        ([[]], {}, "no events"),
        ([1, 2], {}, "a list for each sequence"),
        ([["a", None]], {}, "None or NaN"),
        ([[7, "7"]], {}, "differ as text"),
        ([["a", set()]], {}, "itemset is empty"),
        (["ab"], {"states": ["a"]}, "states lacks 'b'"),
        (["ab"], {"states": ["a", "b", "a"]}, "'a' repeat"),
        (["a", "b"], {"ids": [1, 1]}, "id of its own"),
        (["a", "b"], {"units": ["u", None]}, "none may be missing"),
        (["a", "b"], {"attributes": {"x": [1]}}, "one for each of 2"),
        (["ab"], {"times": [[1]]}, "a value for each event"),
        (["ab"], {"times": [[1, None]]}, "none may be missing"),
    ],
)
def test_bad_lists(lists, options, message):
    with pytest.raises(sm.InputError, match=message):
        from_lists(lists, **options)


def test_from_codes_copies_its_arrays():
    codes = np.array([1, 0, 1], np.int32)
    data = sm.Sequences.from_codes(codes, [0, 2, 3], ["x", "y"])
    codes[:] = 0
    assert data.to_lists() == [["y", "x"], ["y"]]


@pytest.mark.parametrize(
    ("codes", "offsets"),
    [
        ([0, 2], [0, 2]),
        ([0, -1], [0, 2]),
        ([0.0, 1.0], [0, 2]),
        ([0, 1], [0, 1]),
        ([0, 1], [1, 2]),
        ([0, 1], [0, 0.5, 2]),
        ([0, 1], np.array([0, 2, 1, 2], np.uint32)),
    ],
)
def test_bad_codes(codes, offsets):
    with pytest.raises(sm.InputError, match="must"):
        sm.Sequences.from_codes(codes, offsets, "xy")


@given(logs(itemsets=True), st.data())
def test_take_keeps_all_that_belongs_to_a_sequence(data, draws):
    chosen = draws.draw(st.lists(st.integers(0, len(data) - 1), unique=True))
    part, whole = data.take(chosen), contents(data)[1]
    assert list(contents(part)[1].items()) == [(data.ids[i], whole[data.ids[i]]) for i in chosen]
    assert part.alphabet.texts == data.alphabet.texts


def test_take_accepts_masks_and_iterators_and_refuses_the_rest():
    data = from_lists(["a", "b", "c"])
    assert data.take([False, False, True]).ids == data.take(iter([-1])).ids == (2,)
    for wrong in ([3], [0.5], [True], [None]):
        with pytest.raises(sm.InputError, match="whole numbers below 3"):
            data.take(wrong)


@given(st.permutations(range(30)), st.integers(0, 5))
def test_a_split_by_unit_keeps_units_whole_and_ignores_the_order_of_rows(order, seed):
    def halves(rows, unit):
        data = from_lists(["ab"] * 30, ids=rows, units=[unit(row // 3) for row in rows])
        return [set(part.ids) for part in data.split(0.3, seed=seed)]

    first, second = halves(order, int)
    assert [first, second] == halves(range(30), str)
    assert (len(first), len(second)) == (9, 21)
    assert {row // 3 for row in first}.isdisjoint(row // 3 for row in second)


def test_the_seed_changes_the_split():
    data = from_lists(["ab"] * 40)
    assert len({data.split(seed=seed)[0].ids for seed in range(5)}) == 5


def test_a_split_by_time_cuts_sequences_and_keeps_ties_together():
    data = from_lists(["abc", "def"], times=[[1, 3, 5], [2, 3, 3]])
    earlier, later = data.split(0.5, by="time")
    assert earlier.to_lists() == [["a"], ["d"]]
    assert later.to_lists() == [["b", "c"], ["e", "f"]]
    assert earlier.states == later.states == data.states


@pytest.mark.parametrize(
    ("lists", "options", "message"),
    [
        (["ab", "ab"], {"fraction": 1}, "between 0 and 1"),
        (["ab", "ab"], {"by": "units"}, "Did you mean 'unit'"),
        (["ab", "ab"], {"by": "time"}, "no times"),
        (["ab"], {}, "only one unit"),
    ],
)
def test_bad_splits(lists, options, message):
    with pytest.raises(sm.InputError, match=message):
        from_lists(lists).split(**options)


@pytest.mark.parametrize("size", [8, 2**20, 2**32, 2**40, 2**63 - 1])
@given(st.lists(st.integers(0, 7)), st.booleans())
def test_tally_agrees_with_a_counter(size, eighths, inverse):
    keys = np.array([(size - 1) // 7 * k for k in eighths], np.int64)
    found = tally(keys, size, inverse=inverse)
    assert list(zip(found.keys, found.counts, strict=True)) == sorted(Counter(keys).items())
    assert not inverse or found.keys[found.inverse].tolist() == keys.tolist()


def test_find():
    assert find(np.array([2, 5]), np.array([5, 1, 9, 2, 3])).tolist() == [1, -1, -1, 0, -1]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("lowest", [0, -50_000])
@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64, np.float64])
def test_insertion_points_are_numpys(dtype, lowest, side):
    rising, values = np.random.default_rng(0).integers(lowest, 50_000, (2, 30_000)).astype(dtype)
    rising.sort()
    for some in (values, np.sort(values), values[:9]):
        assert (insertion_points(rising, some, side) == np.searchsorted(rising, some, side)).all()


def test_mix_gives_the_first_output_of_splitmix64():
    assert mix(np.array([0]))[0] == 0xE220A8397B1DCDAF


def test_only_the_hash_of_lists_depends_on_order():
    values, offsets = np.array([1, 2, 2, 1, 1, 3]), np.array([0, 2, 4, 6])
    assert len(set(hash_sets(values, offsets))) == 2
    assert len(set(hash_lists(values, offsets))) == 3


def test_a_text_has_one_hash_whatever_its_type_and_place():
    numbers = pl.int_range(140_000, eager=True)
    hashes = hash_texts(numbers)
    assert len(np.unique(hashes)) == len(numbers)
    assert hash_texts(pl.Series(["139999", "é", "7"]))[[0, 2]].tolist() == hashes[[-1, 7]].tolist()


def test_labels_match_by_text():
    assert Alphabet(("7", "true", "{a, b}")).encode([{"b", "a"}, 7.0, True, "07"]).tolist() == [
        2,
        0,
        1,
        -1,
    ]
    assert text(np.int64(7)) == text(7) == "7"
    assert text(("pro", True)) == "pro & true"


def test_a_missing_value_gets_the_first_code():
    codes, labels = encode_column(pl.Series([2.5, None, 1.0, float("nan")]))
    assert (codes.tolist(), labels) == ([2, 0, 1, 0], (None, 1.0, 2.5))


def test_the_keys_of_a_dict_of_lists_are_the_ids():
    data = from_lists({"s1": ["a", "b"], "s2": ["c"]})
    assert (list(data.ids), data.to_lists()) == (["s1", "s2"], [["a", "b"], ["c"]])


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_frame_gives_attributes_but_is_no_list_of_sequences(frame):
    columns = {"plan": ["pro", None], "age": [41.0, None]}
    data = from_lists(["ab", "c"], attributes=frame(columns))
    assert data.sequence_attributes.to_dict(as_series=False) == columns
    with pytest.raises(sm.InputError, match="from_frame"):
        from_lists(frame({"first": ["a", "c"], "second": ["b", "d"]}))


@pytest.mark.parametrize("wrong", [[{"a", "b"}], [{"case": 1, "state": "a"}], None])
def test_what_is_no_list_of_lists_is_refused(wrong):
    with pytest.raises(sm.InputError, match="must be a list"):
        from_lists(wrong)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (pd.Series(["pro", np.nan]), ["pro", None]),
        (pd.array([1, None], dtype="Int64"), [1, None]),
        (pd.Series(pd.to_datetime(["2020-01-02", None])), [datetime(2020, 1, 2), None]),
        ([np.int64(1), np.float64(2.5)], [1, 2.5]),
        ([pd.Series([1]), range(2, 3)], [1, 2]),
    ],
)
def test_attributes_from_pandas_and_numpy_keep_their_values_and_gaps(given, expected):
    column = from_lists(["a", "b"], attributes={"x": given}).event_table(["x"])["x"]
    assert column.dtype != pl.Object
    assert column.to_list() == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_lists(["ab"], attributes={"x": 3}), "a list of values"),
        (lambda: from_lists(["ab"], attributes={1: [3]}), "text as its name"),
        (lambda: from_lists(["ab", "ba"]).split("time"), "fraction must"),
        (lambda: from_lists(["ab"]).filter(len), "Write a condition"),
    ],
)
def test_arguments_of_the_wrong_kind_are_explained(call, message):
    with pytest.raises(sm.InputError, match=message):
        call()


itemsets = st.frozensets(st.sampled_from([1, 10, 2, "a", "B", "é", "a, b"]), min_size=1, max_size=3)


@given(st.lists(st.lists(itemsets, max_size=4), min_size=1, max_size=5))
def test_itemsets_are_numbered_by_their_text_and_parts_keep_the_numbers(lists):
    data = sm.Sequences.from_lists([*lists, [{"y", "z"}]])
    texts = [sm.data.text(event) for events in data.to_lists() for event in events]
    assert [data.alphabet.texts[code] for code in data.codes] == texts
    assert data.alphabet.texts == sorted(map(sm.data.text, data.alphabet.labels))
    plain = sm.data.Alphabet(data.alphabet.labels)
    assert plain.set_hashes.tolist() == data.alphabet.set_hashes.tolist()
    part = data.take([0])
    assert part.alphabet is data.alphabet
    assert part.codes.tolist() == data.codes[: part.n_events].tolist()
