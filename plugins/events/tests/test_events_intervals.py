from collections import Counter
from datetime import datetime, timedelta
from itertools import permutations, product
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqmine_events import arrangements
from seqmine_events.intervals import growth, pairs

import seqmine as sm


def interval_data(sequences, **attributes):
    """From a list of (label, start, end) per sequence."""
    rows = [(i, *row) for i, some in enumerate(sequences) for row in some]
    frame = pl.DataFrame(rows, ["sequence", "event", "start", "end"], orient="row")
    return sm.Sequences.from_frame(frame.with_columns(**attributes))


def allen(a, b, tolerance):
    """By the signs of the differences between end points. None for the six inverse relations."""

    def sign(x, y):
        return 0 if abs(x - y) <= tolerance else -1 if x < y else 1

    signs = sign(a[1], b[1]), sign(a[2], b[2])
    if signs == (-1, -1):
        return {-1: "before", 0: "meets", 1: "overlaps"}[sign(a[2], b[1])]
    return {(0, 0): "equals", (0, -1): "starts", (-1, 0): "finished by", (-1, 1): "contains"}.get(
        signs
    )


def brute_force(sequences, min_count, tolerance=0, max_time_gap=None, longest=9, parents=None):
    supports, parents = Counter(), parents or {}
    for rows in sequences:
        found = set()
        for k in range(1, min(len(rows), longest) + 1):
            pairs = [(i, j) for j in range(k) for i in range(j)]
            for chosen in permutations([(*row, i) for i, row in enumerate(rows)], k):
                relations = tuple(allen(chosen[i], chosen[j], tolerance) for i, j in pairs)
                named = list(zip(pairs, relations, strict=True))
                gaps = [chosen[j][1] - chosen[i][2] for (i, j), r in named if r == "before"]
                if None in relations or (
                    max_time_gap is not None and max(gaps, default=0) > max_time_gap
                ):
                    continue
                for labels in product(*({row[0], parents.get(row[0], row[0])} for row in chosen)):
                    keys = [(label, *row[1:]) for label, row in zip(labels, chosen, strict=True)]
                    if all(keys[i] < keys[j] for (i, j), r in named if r == "equals"):
                        found.add((labels, relations))
        supports.update(found)
    return {key: n for key, n in supports.items() if n >= min_count}


def supports(found):
    result = {(a.labels, a.relations): a.support for a in found}
    assert len(result) == len(found)
    return result


def databases(most):
    row = st.tuples(st.sampled_from("abc"), st.integers(0, 14), st.sampled_from([0, 0, 1, 2, 3, 9]))
    interval = row.map(lambda r: (r[0], r[1], r[1] + r[2]))
    return st.lists(st.lists(interval, min_size=1, max_size=most), min_size=1, max_size=5)


@settings(max_examples=80)
@given(
    databases(6),
    st.integers(1, 2),
    st.sampled_from([0, 0, 1, 2]),
    st.sampled_from([None, None, 0, 4]),
)
def test_equals_brute_force_with_intervals_of_no_length(sequences, least, tolerance, max_time_gap):
    data = interval_data(sequences)
    found = arrangements(data, least, tolerance=tolerance, max_time_gap=max_time_gap, min_length=1)
    assert supports(found) == brute_force(sequences, least, tolerance, max_time_gap)


@given(databases(4), st.integers(0, 1))
def test_equals_brute_force_at_all_levels(sequences, tolerance):
    parents, sequences = {"a": "z", "b": "z"}, [[("a", 0, 1)], *sequences]
    data = interval_data(sequences)
    found = arrangements(data, 1, tolerance=tolerance, hierarchy=parents, min_length=1)
    assert supports(found) == brute_force(sequences, 1, tolerance, parents=parents)


@pytest.mark.parametrize("tolerance", [0, 1])
def test_equals_brute_force_on_long_sequences_in_small_batches(monkeypatch, tolerance):
    monkeypatch.setattr(growth, "_BATCH", 7)
    rng = np.random.default_rng(0)
    starts, lengths = rng.integers(60, size=(3, 22)), rng.choice([0, 1, 3, 25], (3, 22))
    rows = zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
    sequences = [[("ab"[a % 2], a, b) for a, b in zip(*row, strict=True)] for row in rows]
    found = arrangements(
        interval_data(sequences), 2, tolerance=tolerance, min_length=1, max_length=3
    )
    assert supports(found) == brute_force(sequences, 2, tolerance, longest=3)


@given(databases(5), st.integers(0, 2))
def test_each_example_is_an_occurrence(sequences, tolerance):
    data = interval_data(sequences)
    for found in arrangements(data, 1, tolerance=tolerance):
        events = found.example.events
        rows = [(data.states[data.items[e]], data.times[e], data.ends[e]) for e in events]
        relations = [allen(a, b, tolerance) for j, b in enumerate(rows) for a in rows[:j]]
        assert [row[0] for row in rows] == list(found.labels)
        assert relations == list(found.relations)
        assert {data.ids[data.sequence_index[e]] for e in events} == {found.example.sequence}


@pytest.mark.parametrize(
    ("name", "min_count", "expected"),
    [
        ("blocks.csv", 1, 18_686),
        ("sign_language.csv.gz", 44, 345),
        ("sign_language.csv.gz", 9, 6512),
        ("sign_language.csv.gz", 4, 34_467),
    ],
)
def test_the_command_finds_as_many_as_z_miner(cli, real_data, name, min_count, expected):
    table = cli.json("intervals", real_data / "intervals" / name, "--min-count", min_count)["table"]
    assert len({row["pattern"] for row in table}) == len(table) == expected
    assert [row["support"] for row in table] == sorted((r["support"] for r in table), reverse=True)


def test_the_command_needs_no_option(cli, real_data, tmp_path):
    printed = cli("intervals", real_data / "intervals/blocks.csv", "--plot", tmp_path / "bars.png")
    assert "1#1 before 6; 6 before 1#2" in printed.out
    assert (tmp_path / "bars.png").stat().st_size > 0


def test_jitter_within_the_tolerance_does_not_split_the_support():
    data = interval_data([[("a", 0, 10), ("b", 1, 5)], [("a", 1, 10), ("b", 0, 5)]])
    assert len(arrangements(data, 2)) == 0
    assert [str(a) for a in arrangements(data, 2, tolerance=1)] == ["b starts a"]


def test_a_tolerance_holds_for_decimals_dates_and_nanoseconds():
    def at(minutes):
        return datetime(2024, 5, 1) + timedelta(minutes=minutes)

    decimals = interval_data([[("a", 0.0, 1.0), ("b", 1.1, 2.0)]])
    dates = interval_data([[("a", at(0), at(10)), ("b", at(15), at(30))]])
    assert str(arrangements(decimals, 1, tolerance=0.1)[0]) == "a meets b"
    assert str(arrangements(dates, 1, tolerance="5m")[0]) == "a meets b"
    assert str(arrangements(dates, 1, tolerance="299s")[0]) == "a before b"
    large = sm.Sequences.from_lists([["a", "b"]], times=[[2**60, 2**60 + 1]])
    assert str(arrangements(large, 1)[0]) == "a before b"


def test_places_and_times_have_levels_too():
    def stay(label, day):
        return label, datetime(2024, 6, day, 9), datetime(2024, 6, day, 10)

    sequences = [[stay("eat/lunch", 1), stay("walk", 3)], [stay("eat/snack", 2), stay("walk", 4)]]
    data = interval_data(sequences, site=pl.Series(["bar", "park", "cafe", "wood"]))
    found = arrangements(
        data,
        2,
        hierarchy="/",
        place="site",
        place_hierarchy={"bar": "town", "cafe": "town"},
        calendar="day",
    )
    firsts = ["eat", "eat (weekend)", "eat @ town", "eat @ town (weekend)"]
    assert [a.labels for a in found] == list(product(firsts, ["walk", "walk (weekday)"]))


@pytest.mark.parametrize("most_words", [0, 40, 10**6])
def test_equals_brute_force_on_many_sequences_with_or_without_bit_sets(monkeypatch, most_words):
    monkeypatch.setattr(pairs, "_MAX_WORDS", most_words)
    monkeypatch.setattr(pairs, "_WORK", 50)
    monkeypatch.setattr(growth, "_BATCH", 70)
    rows = np.random.default_rng(0).integers([4, 9, 3], size=(150, 5, 3)).tolist()
    sequences = [[("abcd"[c], start, start + n) for c, start, n in some] for some in rows]
    found = supports(arrangements(interval_data(sequences), 6, min_length=1))
    assert found == brute_force(sequences, 6, 0)
    assert max(len(labels) for labels, _ in found) > 2


def test_pairs_that_form_no_triple_are_not_searched_further():
    # In random orders, each pair has half of the sequences, and each triple a sixth.
    rng = np.random.default_rng(0)
    sequences = [[(f"s{c}", t, t) for t, c in enumerate(rng.permutation(30))] for _ in range(300)]
    assert len(arrangements(interval_data(sequences), 100, max_work=10**6)) == 30 * 29


def test_repeated_labels_do_not_multiply_the_work():
    data = interval_data([[("a", 2 * i, 2 * i + 1) for i in range(60)]] * 2)
    assert [len(a.labels) for a in arrangements(data, 2, max_work=10**6)] == list(range(2, 61))


@given(
    st.lists(
        st.tuples(st.sampled_from("aab"), st.integers(0, 2), st.integers(2, 3)),
        min_size=2,
        max_size=5,
    ),
    st.integers(0, 1),
    st.sampled_from([None, {"a": "z", "b": "z"}, {"a": "A", "b": "A"}]),
    st.integers(1, 2),
)
def test_equals_brute_force_where_intervals_coincide(rows, tolerance, parents, least):
    sequences = [rows, [("a", 0, 2), ("a", 0, 2), ("a", 1, 3)]]
    found = arrangements(
        interval_data(sequences), least, tolerance=tolerance, hierarchy=parents, min_length=1
    )
    assert supports(found) == brute_force(sequences, least, tolerance, parents=parents)


def test_coinciding_intervals_do_not_multiply_the_work():
    data = interval_data([[("a", 0, 1)] * 60] * 2)
    assert [len(a.labels) for a in arrangements(data, 2, max_work=10**6)] == list(range(2, 61))
    data = interval_data([[(f"a/{i}-{j}", 0, 1) for j in range(60)] for i in range(2)])
    assert len(arrangements(data, 2, hierarchy="/", max_work=10**6)) == 59


def test_the_command_says_when_paths_have_one_time(cli, real_data):
    path = real_data / "wikispeedia/paths_unfinished.tsv.gz"
    found = cli.json("intervals", path, "--max-work", 10**7)
    assert len(found["table"]) >= 50
    assert found["table"][0]["support"] == 2371  # games that go back twice or more
    assert "have one time" in found["notes"][-1]


def test_the_table_follows_slices_and_may_be_empty():
    data = interval_data([[("a", 0, 2), ("b", 1, 3), ("c", 5, 5)], [("a", 0, 2), ("b", 1, 3)]])
    found = arrangements(data, 1, min_length=1)
    assert found[::-2].table().equals(found.table()[::-2])
    assert found.table()["pattern"][-1] == "a overlaps b; a before c; b before c"
    assert arrangements(data, 3).table().schema == found.table().schema


def test_bars_keep_the_relations():
    found = arrangements(interval_data([[("$a$", 0, 100), ("b", 99, 101)]]), 1)
    ax = found[0].plot()
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(0, 2), (1, 2)]
    assert ax.get_yticklabels()[0].get_text() == r"\$a\$"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_patterns": 3}, "more than 3 arrangements"),
        ({"max_work": 5}, "more than 5 steps"),
        ({"tolerance": -1}, "tolerance is 0 or more"),
        ({"max_length": 1}, "max_length"),
        ({"place": "nowhere"}, "no attribute"),
        ({"calendar": "day"}, "no dates"),
        ({"hierarchy": {"a": "b", "b": "a"}}, "cycle"),
    ],
)
def test_bad_input_is_named(options, message):
    data = interval_data([[(label, i, i + 2) for i, label in enumerate("abcdef")]])
    with pytest.raises(sm.InputError, match=message):
        arrangements(data, 1, **options)


def test_times_are_needed():
    with pytest.raises(sm.InputError, match="needs times"):
        arrangements(sm.Sequences.from_lists([["a", "b"]]), 1)


def test_the_hierarchy_is_read_and_not_overwritten(cli, tmp_path):
    data, tree = tmp_path / "data.csv", tmp_path / "tree.csv"
    data.write_text("sequence,event,start,end\n1,a,0,2\n1,c,1,3\n2,b,0,2\n2,c,1,3\n")
    tree.write_text("child,parent\na,x\nb,x\n")
    command = "intervals", data, "--min-count", 2, "--parents", tree
    assert [row["pattern"] for row in cli.json(*command)["table"]] == ["x overlaps c"]
    assert "is an input" in cli(*command, "-o", tree, status=2).err


def test_a_hopeless_search_is_refused_from_its_first_intervals(monkeypatch):
    data = interval_data([[("abcde"[i * i % 5], 2 * i, 2 * i + 1) for i in range(1100)]])
    whole = arrangements(data, max_length=3).table()
    monkeypatch.setattr(growth, "_START", 10)
    assert arrangements(data, max_length=3).table().equals(whole)
    with (
        patch.object(growth, "_with_twins", wraps=growth._with_twins) as searched,
        pytest.raises(sm.InputError, match=r"more than 20 arrangements.*into sessions"),
    ):
        arrangements(data, max_patterns=20)
    assert [len(call.args[0].label) for call in searched.call_args_list] == [10]
