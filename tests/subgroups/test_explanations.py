"""Explanations, the command, and real data."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency
from subgroup_helpers import tables

import seqmine as sm
from seqmine.subgroups import discover

PLANTED = "plan = pro and age > 55"


@pytest.fixture(scope="module")
def shop():
    return discover(sm.datasets.load("shop"), permutations=19)


def confirmed(data, seed=0):
    table = sm.explore(data, ["subgroups"], seed=seed).table().filter(verdict="confirmed")
    return dict(table.select("hypothesis", "log_bayes_factor").rows())


def test_shop(shop):
    assert shop.table().row(0)[::3] == (PLANTED, 0.05)
    assert shop[0].sentence().startswith("after cart, help is ")
    clear = " ".join(shop.table().filter(pl.col("p_value") <= 0.05)["description"])
    assert not any(noise in clear for noise in ("browser", "newsletter", "region"))
    assert next(iter(confirmed(sm.datasets.load("shop")))) == f"{PLANTED}, only after cart"


def test_differences_have_both_probabilities_and_counts(shop):
    data, row = sm.datasets.load("shop"), shop[0].table().row(0, named=True)
    inside, whole = tables(data, shop[0].description.covers(data))
    cart, help_ = data.states.index("cart"), data.states.index("help")
    counts = [[n[cart, help_], n[cart].sum() - n[cart, help_]] for n in (inside, whole - inside)]
    assert row == {
        "source": "cart",
        "target": "help",
        "probability": counts[0][0] / sum(counts[0]),
        "rest_probability": counts[1][0] / sum(counts[1]),
        "count": counts[0][0],
        "rest_count": counts[1][0],
        "deviance": pytest.approx(chi2_contingency(counts, False, "log-likelihood").statistic),
    }


def steps_by_plan(pro, free):
    """As many steps from "a" to each target as these counts say, each in a sequence of its own."""
    targets = np.concatenate([np.repeat(np.arange(len(own)), own) for own in (pro, free)])
    plans = ["pro"] * sum(pro) + [f"free {i % 4}" for i in range(sum(free))]
    rows = [("a", f"t{target}") for target in targets]
    data = sm.Sequences.from_lists(rows, attributes={"plan": plans})
    found = discover(data, depth=1)
    assert found[0].p_value <= 0.05
    return found[0]


def test_a_step_that_is_rarer_is_told_rather_than_noise_in_a_commoner_one():
    best = steps_by_plan([10] + [20] * 20, [300] + [60] * 20)
    assert str(best.description) == "plan = pro"
    assert best.sentence() == "after a, t0 is less likely (2.4% against 20%)"


def test_a_difference_that_is_spread_thinly_is_not_pinned_on_one_step():
    best = steps_by_plan([14, 4] * 30, [4, 14] * 30)
    assert best.sentence().startswith("no single transition differs beyond chance, but for")


def test_plots_show_the_difference(shop):
    _, _, inside, outside, *_ = shop[0].table().row(0)
    ax = shop.plot()
    assert ax.get_title() == PLANTED
    assert ax.images[0].get_array().max() == pytest.approx(inside - outside)
    labels = {text.get_text() for text in shop[0].plot("graph").texts}
    assert {"help", f"{inside - outside:+.2f}"} <= labels
    with pytest.raises(sm.InputError, match="kind of plot"):
        shop.plot("pie")


def test_command(cli, tmp_path):
    picture, table = tmp_path / "best.png", tmp_path / "found.csv"
    printed = cli("subgroups", "shop", "--permutations", 0, "--plot", picture, "-o", table).out
    assert PLANTED in printed
    assert "after cart, help is" in printed
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert pl.read_csv(table)["description"][0] == PLANTED

    options = ("--quality", "distance", "--search", "exhaustive", "--by", "plan", "--by", "age")
    graph = tmp_path / "graph.svg"
    drawing = ("--picture", "graph", "--plot", graph)
    found = cli.json("subgroups", "shop", *options, *drawing, "--top", 2, "--permutations", 9)
    assert "<image" not in graph.read_text("utf-8")  # A heat map would be one.
    assert [list(row) for row in found["table"]] == [
        ["description", "size", "quality", "p_value"]
    ] * 2
    assert found["table"][0]["description"] == PLANTED
    assert found["differences"][0][0]["target"] == "help"
    assert "no quality measure" in cli("subgroups", "shop", "--quality", "x", status=2).err


def test_command_says_why_there_is_nothing(cli, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("case,activity\n" + "".join(f"{i // 3},{'ab'[i % 2]}\n" for i in range(30)))
    printed = cli("subgroups", log, "--plot", tmp_path / "none.png").out
    assert "the data has no attributes" in printed
    assert not (tmp_path / "none.png").exists()


def test_sepsis(real_data):
    data = sm.read(real_data / "sepsis.csv.gz")
    result = discover(data, top_k=30, permutations=0)
    assert {result.set_aside[name] for name in ("Variant", "Variant index")} == {
        "it follows from the whole path of the sequence"
    }
    found = confirmed(data)
    names = " ".join([*result.table()["description"], *found])
    assert "Variant" not in names
    assert "missing" not in names
    clinical = [gain for name, gain in found.items() if name.split()[0] in data.attributes]
    assert 30 < max(clinical) < 100


def test_mvad(real_data):
    data = sm.read(real_data / "mvad.csv.gz")
    assert "gcse5eq = yes" in discover(data, permutations=0).table()["description"]
    gains = [confirmed(data, seed)["gcse5eq = yes"] for seed in range(5)]
    assert sum(gains) / 5 == pytest.approx(60, abs=15)


def test_bike_trips(real_data):
    data = sm.read(real_data / "bikeshare" / "trips.csv.gz")
    best = discover(data, permutations=0)[0].description
    assert {str(condition.feature) for condition in best.conditions} == {
        "subscription_type",
        "hour",
    }
    found = confirmed(data)
    assert found["by hour"] > 13_000
    assert found["subscription_type = Customer"] > 9_000
