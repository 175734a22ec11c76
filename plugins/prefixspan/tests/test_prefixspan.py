from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqmine_prefixspan import PrefixSpanMiner, top_k

import seqmine as sm


def supports(sequences):
    return Counter(
        items for row in sequences for n in (1, 2, 3) for items in set(combinations(row, n))
    )


SCORES = [
    (None, None),
    (lambda items, n: n * len(items), lambda items, n: n * 3),
    (lambda items, n: n * (items[-1] == "c") - len(items), lambda items, n: n - len(items)),
    (lambda items, n: -n, None),
]


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text("abc", min_size=1, max_size=6), min_size=1, max_size=6),
    st.integers(1, 6),
    st.sampled_from(SCORES),
)
def test_equals_brute_force(sequences, k, functions):
    score, bound = functions
    scored = [(p, n, score(p, n) if score else n) for p, n in supports(sequences).items() if n > 1]
    expected = sorted(scored, key=lambda row: (-row[2], -row[1], len(row[0]), row[0]))[:k]
    data = sm.Sequences.from_lists(sequences)
    assert list(top_k(data, k, score, bound=bound, max_length=3)) == expected


def test_a_second_search_leaves_the_first_result_alone():
    data = sm.Sequences.from_lists(["abc", "ab", "ac"])
    first = top_k(data, 1)
    top_k(data, 3, lambda items, support: len(items))
    assert first.table().rows() == [("a", 3, 3.0)]


def test_a_search_that_explodes_is_refused():
    data = sm.Sequences.from_lists([range(40)] * 2)
    with pytest.raises(sm.InputError, match="Raise min_count"):
        top_k(data, 1, lambda items, support: len(items), max_length=40, max_patterns=1000)


def test_the_users_score_leads_explore_to_the_planted_pattern():
    data = sm.datasets.generators.gapped(2000, effect=0.6).data
    miner = PrefixSpanMiner(lambda items, support: support * (items == ("s2", "s3")), k=1)
    assert "s2 → s3" in sm.explore(data, [miner]).summary()


def test_the_miner_keeps_the_rules():
    sm.testing.check_miner("prefixspan")


def test_the_miner_proposes_no_pattern_without_a_score():
    data = sm.Sequences.from_lists([["a", f"once {n}"] for n in range(40)])
    with pytest.raises(sm.NotApplicable, match="no pattern with a score"):
        PrefixSpanMiner().mine(data, rng=np.random.default_rng(0), budget=sm.Budget())
