import itertools
import math
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqmine_communities import commuters, graph, louvain, nmi, overlap_graph

import seqmine as sm


@given(st.lists(st.text("abcde", min_size=1, max_size=6), min_size=1, max_size=8))
def test_edges_weigh_the_shared_places(travellers):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph, "_BLOCK", 9)
        ids = [f"t{number}" for number in range(len(travellers))]
        found = overlap_graph(sm.Sequences.from_lists(travellers, ids=ids))
    pairs = itertools.combinations(zip(ids, map(set, travellers), strict=True), 2)
    expected = {(a, b, len(x & y)) for (a, x), (b, y) in pairs if x & y}
    assert list(found) == ids
    assert set(found.edges(data="weight")) == expected


def test_louvain_finds_planted_communities():
    data, truth = commuters(150, 3, n_places=500)
    found = louvain(data)
    assert nmi(found.labels, truth["community"]) > 0.9
    assert found.table()["travellers"].is_sorted(descending=True)
    assert found.memberships()["visits"].sum() == data.n_events


def test_strangers_stay_alone():
    assert louvain(sm.Sequences.from_lists(["a", "b"])).labels.tolist() == [0, 1]


def test_a_graph_past_the_limit_is_refused():
    triangle = sm.Sequences.from_lists(["a"] * 3)
    assert louvain(triangle, max_edges=3).n_edges == 3
    with pytest.raises(sm.InputError, match="more than 2 edges"):
        louvain(triangle, max_edges=2)
    with pytest.raises(sm.InputError, match="more than 1,000,000 edges"):
        louvain(commuters(50_000, mean_visits=5).data)


def test_nmi_by_hand():
    first, second = math.log(2), -(0.75 * math.log(0.75) + 0.25 * math.log(0.25))
    shared = 0.5 * math.log(4 / 3) + 0.25 * math.log(2 / 3) + 0.25 * math.log(2)
    assert nmi("aabb", "xxxy") == pytest.approx(2 * shared / (first + second))
    assert (nmi("aa", "bb"), nmi("aa", "xy")) == (1, 0)
    with pytest.raises(sm.InputError):
        nmi("a", "ab")


def test_the_comparison_runs(tmp_path, monkeypatch, capsys):
    picture = tmp_path / "comparison.png"
    monkeypatch.setattr("sys.argv", ["", "--travellers", "60", "--plot", str(picture)])
    runpy.run_path(Path(__file__).parents[1] / "examples/compare_methods.py", run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    agreement = {(float(overlap), method): float(value) for overlap, method, value, _ in rows}
    assert agreement[1, "stlda"] > 0.9 > 0.3 > agreement[1, "louvain"]
    assert picture.exists()
