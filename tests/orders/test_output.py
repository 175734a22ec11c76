"""Drawings, exports and the command."""

import json
import re
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot

import seqmine as sm
from seqmine.patterns.orders.drawing import layered

PAPER = ["abcd", "bcda", "bcad"]
edges = st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(lambda e: e[0] < e[1]))


@pytest.fixture
def paper(tmp_path):
    path = tmp_path / "paper.ngram"
    path.write_text("".join(",".join(sequence) + "\n" for sequence in PAPER))
    return path


@given(edges, st.integers(0, 100))
def test_a_layout_has_no_overlap_and_runs_forward(edges, seed):
    edges = sorted(edges)
    centres, sizes, routes = layered(np.random.default_rng(seed).uniform(10, 80, (10, 2)), edges)
    for a, b in combinations(range(len(centres)), 2):
        assert (abs(centres[a] - centres[b]) > (sizes[a] + sizes[b]) / 2).any()
    assert [(route[0], route[-1]) for route in routes] == edges
    assert all(centres[a, 0] < centres[b, 0] for route in routes for a, b in pairwise(route))


def test_a_layout_untangles_what_needs_no_crossing():
    centres = layered(np.ones((6, 2)), [(0, 5), (1, 4), (2, 3)]).centres
    assert centres[:3, 1] == pytest.approx(centres[:2:-1, 1])


def test_drawings_show_every_step_and_arrow():
    orders = sm.patterns.partial_orders(sm.Sequences.from_lists(PAPER), 1)
    ax = orders[0].plot()
    assert sorted(text.get_text() for text in ax.texts) == list("abcd")
    assert len(ax.patches) == 4 + 2
    assert len(orders.plot().patches) == 6 + 6
    assert len(orders.plot(3).patches) == 3 + 2
    given = pyplot.subplots(figsize=(1, 1))[1]
    assert sm.patterns.Progress([["$x^", "$"], ["b"]]).plot(ax=given) is given
    given.figure.canvas.draw()


def test_a_drawing_too_large_is_refused():
    (order,) = sm.patterns.partial_orders(sm.Sequences.from_lists([range(401)]), 1)
    with pytest.raises(sm.InputError, match="too many to draw"):
        order.plot()


def test_the_command_lists_orders(cli, paper):
    printed = cli.json("orders", paper, "--min-count", 1)
    assert [row["support"] for row in printed["table"]] == [3, 2, 2, 1, 1, 1]
    assert printed["table"][0]["paths"] == ["b → c → d", "a"]
    assert "(b → c → d) ∥ a" in cli("orders", paper, "--min-fraction", 1).out
    assert cli.json("orders", paper)["min_count"] == 2
    assert cli.json("orders", paper, "--max-orders", 2)["min_count"] == 3
    assert cli.json("orders", paper, "--exclude", "a")["table"][0]["order"] == "b → c → d"


def test_exports(cli, paper, tmp_path):
    def written(name, option="--output"):
        cli("orders", paper, "--min-count", 2, option, tmp_path / name)
        return (tmp_path / name).read_text(encoding="utf-8")

    assert pl.read_csv(written("o.csv").encode())["support"].to_list() == [3, 2, 2]
    first = json.loads(written("o.json"))[0]
    assert (first["nodes"], first["edges"]) == ([["b"], ["c"], ["d"], ["a"]], [[0, 1], [1, 2]])
    assert written("o.spmf").splitlines()[4:8] == [
        "@ITEM=4=d",
        "2 -1 3 -1 4 -1 #SUP: 3 #ORDER: 0 #ORDER_SUP: 3",
        "1 -1 #SUP: 3 #ORDER: 0 #ORDER_SUP: 3",
        "2 -1 3 -1 1 -1 #SUP: 2 #ORDER: 1 #ORDER_SUP: 2",
    ]
    dot = written("o.dot")
    labels = dict(re.findall(r'(n2_\d) \[label="(\w)"', dot))
    graph = nx.relabel_nodes(nx.DiGraph(re.findall(r"(n2_\d) -> (n2_\d)", dot)), labels)
    assert sorted(map("".join, graph.edges)) == ["ad", "bc", "cd"]
    assert re.findall(r"\d -> \d", written("l.dot", "--lattice")) == ["0 -> 1", "0 -> 2"]
    assert "<svg" in written("l.svg", "--lattice")
    assert "in 3 of 3 sequences" in written("o.svg", "--plot")


@pytest.mark.parametrize("ending", ["csv", "json", "parquet", "spmf", "dot"])
def test_no_orders_are_exported_too(cli, paper, tmp_path, ending):
    printed = cli("orders", paper, "--min-count", 4, "-o", tmp_path / f"none.{ending}")
    assert "No closed partial order" in printed.out
    assert (tmp_path / f"none.{ending}").exists()


def test_labels_stay_text(tmp_path):
    orders = sm.patterns.partial_orders(sm.Sequences.from_lists([['=1"]; x -> y \\']]), 1)
    orders.save(tmp_path / "o.dot")
    orders.save(tmp_path / "o.csv")
    assert r'[label="=1\"]; x -> y \\"]' in (tmp_path / "o.dot").read_text()
    assert pl.read_csv(tmp_path / "o.csv")["order"][0].startswith("'=")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--min-count", 1, "--max-orders", 4], "Try --min-count 2"),
        (["--min-count", 1, "--min-fraction", 0.5], "either --min-count"),
        (["--exclude", "x"], "no item 'x'"),
        (["--order", 1], "--plot"),
        (["--order", 7, "--plot", "o.png"], "no order 7"),
        (["--min-count", 4, "--lattice", "l.png"], "no orders to draw"),
        (["-o", "o.xml"], "no format '.xml'"),
    ],
)
def test_errors(cli, paper, arguments, message, monkeypatch):
    monkeypatch.chdir(paper.parent)
    assert message in cli("orders", paper, *arguments, status=2).err
