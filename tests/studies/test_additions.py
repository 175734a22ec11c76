"""What each miner adds to the explanation that the others give."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from study_helpers import TIMED, Splitter, Trouble, in_process, small  # noqa: F401

import seqmine as sm
from seqmine.mining import load_miner
from seqmine.studies import additions
from seqmine.workbench.holdout import Holdout

here = pytest.mark.usefixtures("in_process")


def planted(name="subgroup"):
    return small(name, 400, effect=1)


def added(study):
    return {m: pair for m, *pair in study.means().select("miner", "added_bits", "added_se").rows()}


@dataclass(frozen=True)
class Logged:
    name: str
    log: str

    def mine(self, data, *, rng, budget):
        with Path(self.log).open("a") as log:
            print(self.name, file=log)
        return load_miner(self.name).mine(data, rng=rng, budget=budget)


@here
def test_only_the_miner_of_what_was_planted_adds():
    datasets = {"subgroup": planted(), "memory": planted("memory")}
    study = sm.study(datasets, ["markov", "subgroups"], repeats=2, adds=True)
    clear = study.means().filter(pl.col("added_bits") > 2 * pl.col("added_se"))
    assert clear.select("dataset", "miner").rows() == [
        ("subgroup", "subgroups"),
        ("memory", "markov"),
    ]
    assert study.ranks().by == "added_bits"
    assert study.ranks().ranks[0].tolist() == [2, 1]
    assert "Adding clearly to the other miners: markov on 1 of 2 datasets" in study.summary()


def test_what_is_within_the_errors_ranks_as_nothing():
    figures = {
        "added_bits": [0.05, 0.003, 0, -0.003, -0.05],
        "added_se": [0.002, 0.002, 0, 0.002, 0.002],
    }
    cells = pl.DataFrame(
        {"dataset": "d", "miner": list("abcde"), "status": "ok"} | figures, strict=False
    )
    assert sm.studies.Ranks.of(cells, "added_bits").ranks.tolist() == [[1, 3, 3, 3, 5]]


@here
def test_it_is_the_paired_difference_of_two_explanations():
    data, miners = planted("memory"), ["history", "markov"]
    table = sm.study(data, miners, repeats=1, seed=3, adds=True).table()
    whole, test = sm.explain(data, seed=3, miners=miners), Holdout.of(data, None, 3).test
    unit = test.unit_index[test.sequence_index[test.transitions.event]]
    steps = sm.evidence.steps.Steps.of(test)
    for row, other in zip(table.to_dicts(), miners[::-1], strict=True):
        lesser = sm.explain(data, seed=3, miners=[other])
        assert row["joint_bits"] == pytest.approx(whole.gain_bits)
        assert row["added_bits"] == pytest.approx(whole.gain_bits - lesser.gain_bits, abs=1e-6)
        one, two = (found.hypothesis.beliefs.at_steps(steps) for found in (whole, lesser))
        residuals = np.bincount(unit, np.log2(one / two) - row["added_bits"])
        assert row["added_se"] == pytest.approx(np.linalg.norm(residuals) / len(unit), rel=0.02)
    assert table["added_se"].max() > 0


class Yardstick:
    name, is_yardstick = "yardstick", True

    def mine(self, data, *, rng, budget):
        return [sm.Hypothesis("chain", sm.estimate(data))]


@here
def test_nothing_is_explained_again_without_a_yardstick(monkeypatch):
    calls = []

    def explain(data, *, miners, **options):
        calls.append([miner.name for miner in miners])
        return sm.explain(data, miners=miners, **options)

    monkeypatch.setattr(additions, "explain", explain)
    table = sm.study(planted(), ["subgroups", Yardstick()], repeats=1, adds=True).table()
    assert calls == [["subgroups", "yardstick"], ["yardstick"]]
    assert table["added_bits"].is_null().to_list() == [False, True]
    assert table["joint_bits"][0] == table["joint_bits"][1] > 0


@here
def test_two_copies_add_nothing_to_each_other():
    def run(miners):
        return added(sm.study(planted(), miners, repeats=1, adds=True))

    alone, error = run(["subgroups"])["subgroups"]
    assert alone > 3 * error > 0
    assert run({"a": "subgroups", "b": "subgroups"}) == {"a": [0, 0], "b": [0, 0]}
    # These differ in their budgets, so the study can't know that they find the same.
    for bits, _ in run(sm.studies.variants("subgroups", max_events=[10**6, 10**7])).values():
        assert abs(bits) < alone / 100


@here
def test_each_miner_runs_once_and_the_journal_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr("seqmine.studies.costs._MOST_LOADING", np.inf)
    monkeypatch.setattr("seqmine.studies.recording._SPLITS_PER_WORKER", 1)
    log = tmp_path / "log"
    miners = {name: Logged(name, str(log)) for name in ("markov", "subgroups")}
    options = {"journal": tmp_path / "cells.journal", "workers": 1, "adds": True}
    first = sm.study(planted(), miners, repeats=2, **options)
    more = sm.study(planted(), miners, repeats=3, **options)
    assert (more.n_reused, log.read_text().split()) == (4, list(miners) * 3)
    assert_frame_equal(more.table().head(4), first.table())
    plain = sm.study(planted(), miners, repeats=3, journal=options["journal"])
    assert (plain.n_reused, plain.table()["added_bits"].count()) == (6, 0)
    # Among other miners, it adds something else.
    twins = sm.study(planted(), miners | {"twin": "subgroups"}, repeats=1, **options)
    assert abs(added(twins)["subgroups"][0]) < added(first)["subgroups"][0] / 10


@here
def test_a_failure_costs_no_other_figures(tmp_path, monkeypatch):
    miners = {"good": "subgroups", "bad": Trouble("raise")}
    options = {"repeats": 1, "adds": True, "journal": tmp_path / "cells.journal"}
    with monkeypatch.context() as patch:
        patch.setattr(additions, "explain", None)
        broken = sm.study(sm.data.partition(planted(), 2), miners, **options)
    assert broken.table()["gain_bits"][0] > 0
    assert "good has no added_bits in 1 cell" in broken.notes()[-1]
    assert sm.study(planted(), miners, **options).n_reused == 2
    again = sm.study(planted(), miners, retry_failed=True, **options)
    assert added(again)["good"][0] > 0
    assert added(again)["bad"] == [None, None]


@here
def test_a_study_that_does_not_ask_explains_nothing(monkeypatch):
    monkeypatch.setattr("seqmine.effects.explaining.Plan.discover", None)
    study = sm.study(planted(), ["markov", "subgroups"], repeats=1)
    assert study.table()["status"].to_list() == ["ok", "ok"]
    for ask in (study.plot_adds, lambda: study.ranks("added_bits")):
        with pytest.raises(sm.InputError, match="adds=True"):
            ask()


def test_a_cluster_and_partitions_give_the_same(client):
    miners, options = ["markov", "subgroups"], {"repeats": 1, "adds": True}
    there = sm.study(planted(), miners, client=client, **options).table().drop(TIMED)
    assert there["added_bits"][1] > 0
    spread = sm.study(sm.data.partition(planted(), 3), miners, **options).table().drop(TIMED)
    assert_frame_equal(spread, there, abs_tol=1e-6)


@here
def test_the_command(cli, tmp_path):
    text = 'miners = ["markov", "subgroups"]\n[datasets.subgroup]\nn_sequences = 400\neffect = 1.0'
    (file := tmp_path / "study.toml").write_text(text)
    found = cli.json("study", file, "--repeats", 1, "--adds-plot", tmp_path / "adds.png")
    assert (tmp_path / "adds.png").stat().st_size
    assert found["table"][1]["added_bits"] > 0
    file.write_text(f"adds = true\n{text}")
    assert cli.json("study", file, "--repeats", 1)["table"] == found["table"]
