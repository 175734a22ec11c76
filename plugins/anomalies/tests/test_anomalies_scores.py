"""Scores against exact arithmetic, a dense fit, SciPy and the authors' code."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from seqmine_anomalies import find
from seqmine_anomalies.ensemble import score

import seqmine as sm

WALKS = {"axcya": 30, "bxdyb": 22, "axdya": 4, "bxcyb": 9, "exc": 6, "cybxd": 7, "aaxe": 3}
# Count, Ξ and score from HypaNX in tlarock/hypa at d2b3f03. Its HypaPP gives the same scores.
AUTHORS = {
    2: {
        "aax": (3, 684, 0.647242),
        "axc": (30, 4687, 0.985881),
        "axd": (4, 3437, 0.000593986),
        "axe": (3, 312, 0.950695),
        "bxc": (9, 4813, 0.00176814),
        "bxd": (29, 3530, 0.999597),
        "bxe": (0, 321, 0.242838),
        "cya": (30, 4953, 0.971947),
        "cyb": (16, 5535, 0.0414086),
        "dya": (4, 2799, 0.00524529),
        "dyb": (22, 3129, 0.989046),
        "exc": (6, 760, 0.948526),
        "exd": (0, 557, 0.0853007),
        "exe": (0, 51, 0.799088),
        "xcy": (39, 8892, 0.542662),
        "xdy": (26, 5928, 0.55202),
        "ybx": (7, 1596, 0.598736),
    },
    3: {
        "aaxe": (3, 441, 0.647256),
        "axcy": (30, 4410, 0.548724),
        "axdy": (4, 588, 0.628868),
        "bxcy": (9, 1323, 0.587481),
        "bxdy": (22, 3234, 0.556608),
        "cybx": (7, 1029, 0.598769),
        "xcya": (30, 4410, 0.548724),
        "xcyb": (9, 1323, 0.587481),
        "xdya": (4, 588, 0.628868),
        "xdyb": (22, 3234, 0.556608),
        "ybxd": (7, 1029, 0.598769),
    },
}


def by_path(table):
    return {tuple(row["path"]): row for row in table.iter_rows(named=True)}


def count_paths(lists, k):
    return Counter(tuple(s[i : i + k + 1]) for s in lists for i in range(len(s) - k))


@pytest.mark.parametrize("k", [2, 3])
def test_scores_agree_with_the_authors_code(k):
    data = sm.Sequences.from_lists([list(walk) for walk, n in WALKS.items() for _ in range(n)])
    rows = by_path(find(data, k).table("possible"))
    draws = sum(row["observed"] for row in rows.values())
    assert set(rows) == set(map(tuple, AUTHORS[k]))
    for path, (count, balls, theirs) in AUTHORS[k].items():
        row = rows[tuple(path)]
        assert (row["observed"], round(draws * row["expected"])) == (count, balls)
        assert row["score"] == pytest.approx(theirs, rel=1e-5)


def fitted_by_iteration(counts):
    """The paper's way: out · in on the possible edges, rescaled in turn by row and by column."""
    heads, tails = sorted({p[:-1] for p in counts}), sorted({p[1:] for p in counts})
    possible = np.array([[h[1:] == t[:-1] for t in tails] for h in heads])
    weights = np.array([[counts[h + t[-1:]] for t in tails] for h in heads]) * possible
    out, into = weights.sum(axis=1), weights.sum(axis=0)
    fit = np.outer(out, into) * possible * 1.0
    for _ in range(20):
        fit *= (out / fit.sum(axis=1))[:, None]
        fit *= into / fit.sum(axis=0)
    return {heads[i] + tails[j][-1:]: fit[i, j] for i, j in np.argwhere(possible)}


def exact_tails(x, balls, draws):
    ways = [math.comb(balls, i) * math.comb(draws**2 - balls, draws - i) for i in range(draws + 1)]
    return Fraction(sum(ways[: x + 1]), sum(ways)), Fraction(sum(ways[x:]), sum(ways))


@given(
    st.lists(st.tuples(st.text("abcd", max_size=7), st.integers(1, 9)), min_size=1, max_size=6),
    st.integers(1, 4),
)
def test_every_possible_path_agrees_with_brute_force(walks, k):
    lists = [list(walk) for walk, n in walks for _ in range(n)]
    counts = count_paths(lists, k)
    assume(counts)
    found = find(sm.Sequences.from_lists(lists, states=list("abcde")), k, fdr=0.3)
    table, fit, draws = found.table("possible"), fitted_by_iteration(counts), counts.total()
    rows = by_path(table)
    assert set(rows) == set(fit)
    assert found.n_possible == table.height == len(fit)
    for path, row in rows.items():
        lower, upper = exact_tails(counts[path], round(draws * row["expected"]), draws)
        assert (row["observed"], row["expected"]) == (counts[path], pytest.approx(fit[path]))
        assert row["score"] == pytest.approx(float(lower), rel=1e-9)
        assert row["p_value"] == pytest.approx(float(min(1, 2 * lower, 2 * upper)), rel=1e-9)
    for path in list(rows)[:: max(len(rows) // 3, 1)]:
        assert found.row(path) == rows[path]
    assert np.allclose(table["q_value"], stats.false_discovery_control(table["p_value"]))
    assert (np.diff(table["p_value"]) > -1e-12).all()
    assert found.table().equals(table.filter(table["q_value"] <= 0.3))
    assert found.table("observed").equals(table.filter(table["observed"] > 0))
    assert (found.n_over, found.n_under) == tuple(
        (table["anomaly"] == side).sum() for side in ("over", "under")
    )


@pytest.mark.parametrize("balls", [1, 700_000, 40_000_000, 3_000_000_000])
def test_an_urn_of_a_trillion_balls_keeps_its_digits(balls):
    draws = 10**6
    urn, x = float(draws**2), np.arange(min(balls, 9000) + 1)
    none = math.fsum(np.log1p(-balls / (urn - np.arange(draws))))
    steps = (balls - x[:-1]) / (x[:-1] + 1) * (draws - x[:-1]) / (urn - balls - draws + x[:-1] + 1)
    mass = none + np.append(0, np.cumsum(np.log(steps)))
    lower, upper = np.logaddexp.accumulate(mass), np.logaddexp.accumulate(mass[::-1])[::-1]
    found = score(x[:6000], np.full(len(x[:6000]), balls / draws), draws)
    two_sided = np.minimum(np.minimum(lower, upper) + math.log(2), 0)
    assert np.allclose(found.log_lower, lower[:6000], rtol=0, atol=1e-8)
    assert np.allclose(found.log_p, two_sided[:6000], rtol=0, atol=1e-8)


def test_long_paths_over_many_states_are_counted_apart():
    rng = np.random.default_rng(0)
    stems = rng.integers(5000, size=(40, 12)).astype(str).tolist()
    lists = [[f"first {rng.integers(2)}", *stems[i]] for i in rng.integers(40, size=300)]
    rows = by_path(find(sm.Sequences.from_lists(lists), 11).table("observed"))
    assert {path: row["observed"] for path, row in rows.items()} == count_paths(lists, 11)


def test_one_path_alone_is_certain():
    row = find(sm.Sequences.from_lists([list("abc"), [], ["a"]])).row(list("abc"))
    assert (row["expected"], row["score"], row["p_value"], row["anomaly"]) == (1, 1, 1, None)


def test_p_values_too_small_for_a_float_still_rank():
    data = sm.Sequences.from_lists(
        [list(walk) for walk in ["axc", "bxd"] * 5000 + ["eyg", "fyh"] * 9000]
    )
    table = find(data).table()
    assert (table["p_value"] == 0).all()
    assert table["log10_p"].is_finite().all()
    assert [path[1] for path in table["path"][:2]] == ["y", "y"]


def test_wikispeedia(real_data):
    data = sm.read(real_data / "wikispeedia/paths_finished.ngram.gz")
    counts, found = count_paths(data.to_lists(), 2), find(data)
    heads = Counter(head[1] for head in {path[:2] for path in counts})
    tails = Counter(tail[0] for tail in {path[1:] for path in counts})
    assert found.n_possible == sum(n * tails[middle] for middle, n in heads.items())
    assert found.n_observed == len(counts)
    rows = by_path(found.table())
    assert all(row["observed"] == counts[path] for path, row in rows.items())
    assert rows["Asteroid", "Earth", "Europe"]["anomaly"] == "over"
    assert rows["England", "Europe", "United_Kingdom"]["anomaly"] == "under"
    assert any(row["observed"] == 0 for row in rows.values())
