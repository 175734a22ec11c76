import json
import random
from collections import Counter
from itertools import pairwise, product

import numpy as np
import polars as pl
import pytest
from patterns_helpers import all_matches, as_sets, contains, random_case

import seqmine as sm
from seqmine.patterns import closed, frequent, rules

lists = sm.Sequences.from_lists


def cases(n):
    for seed in range(n):
        data, sequences, times, support, options = random_case(random.Random(seed), seed % 2)
        yield data, support, options, all_matches(sequences, times, **options)


def test_sequences_matches_and_features_equal_brute_force():
    for data, support, options, truth in cases(80):
        patterns = frequent(data, support, **options)[::-7]
        matrix = patterns.features().toarray()
        assert matrix.shape == (len(data), len(patterns))
        for column, pattern in enumerate(patterns[:12]):
            where = truth[as_sets(pattern.items)]
            assert pattern.sequence_indices.tolist() == list(where)
            assert np.flatnonzero(matrix[:, column]).tolist() == list(where)
            assert pattern.matches().rows() == [(s, s, list(min(m))) for s, m in where.items()]
            every = [
                (s, s, list(min(match for match in matches if match[0] == start)))
                for s, matches in where.items()
                for start in sorted({match[0] for match in matches})
            ]
            assert pattern.matches(every=True).rows() == every


def test_rules_equal_brute_force():
    for data, support, options, truth in cases(60):
        patterns, expected = closed(data, support, **options), {}
        for pattern in patterns:
            events = as_sets(pattern.items)
            for cut in range(1, len(events)):
                confidence = pattern.support / len(truth[events[:cut]])
                lift = confidence * len(data) / len(truth[events[cut:]])
                if confidence >= 0.7:
                    measures = pytest.approx((pattern.support, confidence, lift))
                    expected[events[:cut], events[cut:]] = measures
        found = patterns.rules(0.7)
        assert {(as_sets(rule[0]), as_sets(rule[1])): rule[2:] for rule in found} == expected
        assert found.table()["lift"].round(9).is_sorted(descending=True)


def test_patterns_apply_to_other_labels_by_text():
    patterns = frequent(lists([[1, 2, 3], [1, 2, 3]]), 2, max_gap=1, min_length=2)
    other = lists([["0", "1", "2"], ["1", "0", "2"], []])
    assert list(map(str, patterns)) == ["1 → 2", "2 → 3", "1 → 2 → 3"]
    assert patterns.features(other).toarray().tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0]]
    assert patterns.supports_in(other).tolist() == [1, 0, 0]


def test_selections_and_ids():
    patterns = frequent(lists(["ab", "b", "ab"], ids=["x", "y", "z"]), 2)
    assert patterns.table().rows() == [("b", 1, 3, 1.0), ("a", 1, 2, 2 / 3), ("a → b", 2, 2, 2 / 3)]
    assert patterns[-1].sequence_ids == ["x", "z"]
    assert list(patterns[patterns.lengths == 2]) == [patterns[2]]
    assert patterns[2:].matches().rows() == [("a → b", "x", 0, [0, 1]), ("a → b", "z", 2, [0, 1])]
    with pytest.raises(IndexError):
        patterns[3]


@pytest.mark.parametrize("ending", ["csv", "json", "parquet", "spmf", "dot"])
def test_an_empty_result_can_do_everything(tmp_path, ending):
    patterns = closed(lists(["ab", "c"]), 2)
    assert patterns.features().shape == (2, 0)
    assert patterns.matches().height == 0
    assert patterns.table().schema == closed(lists(["ab"]), 1).table().schema
    for result in (patterns, patterns.by_surprise(), patterns.rules()):
        assert repr(result).startswith("0 ")
        assert not result.plot().patches
        result.save(tmp_path / f"empty.{ending}")


def expected_by_enumeration(sequences, pattern, contiguous):
    """Weigh every walk of each sequence's length by the chain with a start and an end."""
    counts = Counter(pair for events in sequences for pair in pairwise(["^", *events, "$"]))
    visits = Counter(source for source, _ in counts.elements())
    total = 0
    for length, n in Counter(map(len, sequences)).items():
        walks = list(product(sorted(set(visits) - {"^"}, key=str), repeat=length))
        weights = [
            np.prod([counts[a, b] / visits[a] for a, b in pairwise(["^", *walk, "$"])])
            for walk in walks
        ]
        holds = [contains(as_sets(walk), as_sets(pattern), contiguous) for walk in walks]
        total += n * np.average(holds, weights=weights)
    return total


PLAIN = ["abac", "aab", "bac", "c", "abbc", "ab", ""]
BASKETS = [[frozenset(event) for event in s.split()] for s in ["ab a b", "a ab", "b ab a", "ab"]]


@pytest.mark.parametrize(
    ("sequences", "options", "error"),
    [(PLAIN, {}, 1e-9), (PLAIN, {"max_gap": 1}, 0.12), (BASKETS, {}, 0.12)],
)
def test_expected_supports_equal_enumeration(sequences, options, error):
    ranked = frequent(lists(sequences), 2, **options).by_surprise()
    truth = [expected_by_enumeration(sequences, p.items, bool(options)) for p in ranked]
    assert ranked.table()["expected"].to_list() == pytest.approx(truth, abs=error)
    assert (ranked.simulated_copies == 0) == (error < 0.01)


def test_simulated_supports_among_many_states_agree_with_the_exact_ones():
    """Rows of over 64 targets are drawn by rejection. A gap of 9 limits nothing here."""
    rng = np.random.default_rng(0)
    paths = [
        [*rng.zipf(1.3, n) % 150, rng.choice([1, 200, 201])] for n in rng.integers(6, size=4000)
    ]
    data = lists([list(map(str, path)) for path in paths])
    exact, simulated = (
        frequent(data, 100, **limits).by_surprise() for limits in ({}, {"max_gap": 9})
    )
    assert (exact.simulated_copies, simulated.simulated_copies > 50) == (0, True)
    both = exact.table().join(simulated.table(), on="pattern")
    assert both.height == len(exact) > 20
    assert both["expected_right"].to_numpy() == pytest.approx(both["expected"], rel=0.05)


def test_surprise_finds_a_planted_pattern_and_nothing_in_a_chain():
    rng = np.random.default_rng(0)
    steps = rng.choice([1, 2, 3], p=[0.6, 0.3, 0.1], size=(2000, 12))
    walks = (rng.integers(8, size=(2000, 1)) + steps.cumsum(axis=1)) % 8
    assert frequent(lists(walks), 100, max_length=3).by_surprise().table()["surprise_bits"][0] < 15
    walks[:150, [2, 8]] = 8, 9
    walks[150:, 1:-1][rng.random((1850, 10)) < 0.002] = 9
    ranked = closed(lists(walks), 100, max_length=2).by_surprise()
    assert ranked[0].items == (8, 9)
    assert ranked.table()["surprise_bits"][0] > 100


def test_surprise_survives_one_very_long_sequence():
    data = lists(["ab"] * 3000 + ["ab" * 700])
    table = frequent(data, 2).by_surprise().table()
    assert table["expected"].to_list() == pytest.approx([3001] * 3)


def test_spmf_and_json_keep_the_structure(tmp_path):
    patterns = closed(lists([[{10, 7}, 3]] * 2), 2)
    patterns.save(tmp_path / "p.spmf")
    assert (tmp_path / "p.spmf").read_text() == "10 7 -1 3 -1 #SUP: 2\n"
    patterns.save(tmp_path / "p.json")
    (row,) = json.loads((tmp_path / "p.json").read_text())
    assert (row["pattern"], row["items"]) == ("{10, 7} → 3", [["10", "7"], ["3"]])
    rules(lists(["ab", "ab"]), 2).save(tmp_path / "r.spmf")
    assert (tmp_path / "r.spmf").read_text().splitlines() == [
        "@CONVERTED_FROM_TEXT",
        "@ITEM=1=a",
        "@ITEM=2=b",
        "1 -1 ==> 2 -1 #SUP: 2 #CONF: 1.0 #LIFT: 1.0",
    ]


def test_labels_stay_text(tmp_path):
    patterns = closed(lists([["=1+1", 'a"\\N &lt;', r"$\frac$"]]), 1)
    patterns.save(tmp_path / "p.csv")
    assert pl.read_csv(tmp_path / "p.csv")["pattern"][0].startswith("'=1+1")
    for result in (patterns, patterns.rules()):
        result.save(tmp_path / "p.dot")
        assert r"a\"\\N &amp;lt;" in (tmp_path / "p.dot").read_text()
        result.plot().figure.canvas.draw()


def test_dot_shares_prefixes(tmp_path):
    closed(lists(["ab", "ac"]), 1).save(tmp_path / "p.dot")
    lines = [line.strip() for line in (tmp_path / "p.dot").read_text().splitlines()]
    assert lines[3:-1] == [
        r'0 [label="a\nsupport 2"];',
        r'1 [label="b\nsupport 1"];',
        r'2 [label="c\nsupport 1"];',
        "0 -> 1;",
        "0 -> 2;",
    ]
