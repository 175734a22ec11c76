import pickle
import warnings
from datetime import timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import seqmine as sm
from seqmine.datasets.tickets import FIRST_DAY, Planted, tickets
from seqmine.differences.quantiles import quantiles
from seqmine.runtime import Parts


def confirmed(found):
    return found.table().filter(verdict="confirmed")


@pytest.fixture(scope="module")
def west():
    return tickets(900, planted=Planted("step", team="west"))


def arms(paths, labels, **options):
    return sm.Sequences.from_lists(paths, attributes={"arm": labels}, **options)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.floats(0, 1e6, width=32).map(abs))),
    st.sampled_from([0.5, 0.99]),
)
def test_quantiles_are_numpys(pairs, share):
    keys, values = np.array([k for k, _ in pairs], int), np.array([v for _, v in pairs])
    found = quantiles([Parts.of([(keys[::2], values[::2]), (keys[1::2], values[1::2])])], 4, share)
    expected = [np.quantile(values[keys == k], share) if k in keys else np.nan for k in range(4)]
    np.testing.assert_allclose(found, expected)


def test_rates_are_plain_counts():
    rng = np.random.default_rng(0)
    odds = [[0.6, 0.3, 0.1]] * 200 + [[0.2, 0.3, 0.5]] * 300
    paths = ["".join(rng.choice(list("abc"), rng.integers(1, 7), p=p)) for p in odds]
    table = sm.contrast(arms(paths, ["A"] * 200 + ["B"] * 300), by="arm").table()
    assert set(table["kind"]) == {"step", "stop", "reach"}
    for row in table.iter_rows(named=True):
        for own, rate, n in ((paths[200:], "rate", "n"), (paths[:200], "other_rate", "other_n")):
            pairs = [b for path in own for a, b in pairwise(path + "$") if a == row["source"]]
            trials = {
                "step": [b == row["target"] for b in pairs if b != "$"],
                "stop": [b == "$" for b in pairs],
                "reach": [str(row["target"]) in path for path in own],
            }[row["kind"]]
            assert (row[rate], row[n]) == (pytest.approx(np.mean(trials)), len(trials))
        assert row["low"] < row["difference"] < row["high"]
        assert row["sentence"].startswith("Not confirmed") == (row["verdict"] != "confirmed")


def test_a_planted_step_is_told_once(west):
    steps = confirmed(sm.contrast(west, by="team")).filter(kind="step")
    assert steps.select("source", "target", "group").rows() == [("triage", "escalate", "west")]
    assert "It is less often “work”" in steps["sentence"][0]


@pytest.mark.parametrize("what", ["stop", "wait"])
def test_two_data_sets(what):
    found = sm.contrast(tickets(400), tickets(400, planted=Planted(what), seed=1))
    row = confirmed(found).filter(kind=what).row(0, named=True)
    assert (row["source"], row["group"]) == ("triage", "second")
    assert row["difference"] > 0


def test_medians_are_exact():
    waits = np.random.default_rng(0).exponential([1] * 80 + [5] * 70).round(3)
    data = arms(["ab"] * 150, ["A"] * 80 + ["B"] * 70, times=[[0.0, w] for w in waits])
    [row] = confirmed(sm.contrast(data.with_stops(False), by="arm")).iter_rows(named=True)
    assert row["median"] == pytest.approx(np.median(waits[80:]))
    assert row["other_median"] == pytest.approx(np.median(waits[:80]))


def test_states_that_one_data_set_lacks():
    a, b = (sm.Sequences.from_lists([path] * 40) for path in ("mz", "ma"))
    row = confirmed(sm.contrast(a, b)).filter(kind="step").row(0, named=True)
    assert (row["source"], row["target"], row["rate"], row["other_rate"]) == ("m", "a", 1, 0)


@pytest.mark.parametrize("cut_start", [False, True])
def test_open_cases_make_no_later_period_differ(cut_start):
    assert confirmed(sm.contrast(tickets(2500, 90, cut_start=cut_start), by="period")).is_empty()


def test_one_heavy_unit_confirms_nothing():
    paths, units = ["ab"] * 500 + ["ac", "ab"] * 40, [0] * 500 + list(range(1, 81))
    data = arms(paths, ["A"] * 540 + ["B"] * 40, units=units)
    assert confirmed(sm.contrast(data, by="arm")).is_empty()


def test_units_in_both_groups_and_missing_values():
    labels = ["A"] * 30 + ["B"] * 30 + [None] * 5
    data = arms(["ab"] * 30 + ["ac"] * 35, labels, units=[n % 30 for n in range(65)])
    found = sm.contrast(data, by="arm")
    assert confirmed(found).filter(kind="step")["n"].to_list() == [30]
    assert "no arm: 10 events" in found.notes()[0]
    assert "themselves: 30 units" in found.notes()[2]


def test_an_attribute_of_events():
    data = arms(["abab", "acac"] * 40, [list("xxyy"), list("yyyy")] * 40)
    assert set(sm.contrast(data, by="arm").table()["kind"]) == {"step"}


def test_nothing_to_compare():
    found = sm.contrast(arms(["a", "b"], ["A", "B"]), by="arm")
    assert found.table().is_empty()
    assert found.summary().startswith("No difference")
    found.plot()


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["A"] * 10, {"by": "arm"}, "one group only: arm is always A"),
        (["A", None] * 5, {"by": "arm"}, "one group only"),
        (list(range(33)), {"by": "arm"}, "ranges"),
        (["A", "B"] * 5, {"by": "army"}, "Did you mean 'arm'"),
        (["A", "B"] * 5, {}, "or a second data set"),
        (["A", "B"] * 5, {"other": "arm"}, "by='arm'"),
    ],
)
def test_refusals(labels, options, message):
    with pytest.raises(sm.InputError, match=message):
        sm.contrast(arms(["ab"] * len(labels), labels), **options)


def test_small_groups_are_pooled():
    found = sm.contrast(arms(["ab"] * 136, [f"g{n:02}" for n in range(34)] * 4), by="arm")
    assert found.groups[-1] == "(others)"
    assert found.n_units[-1] == 12
    assert "'g31', 'g32', 'g33'" in found.notes()[0]


def test_a_dozen_groups_are_each_compared():
    rng, offices = np.random.default_rng(0), np.arange(6000) % 12
    rejects = rng.random(6000) < np.select([offices == 10, offices == 11], [0.38, 0.02], 0.2)
    paths = np.where(rejects, "ar", "ab").tolist()
    found = sm.contrast(arms(paths, [f"office {n:02}" for n in offices]), by="arm")
    assert set(confirmed(found)["group"]) in ({"office 10"}, {"office 11"})
    assert found.summary().startswith("The 12 groups differ in ")
    assert found.plot().get_yticklabels()[0].get_text().startswith("office 1")


def test_partitions_and_pickles(west):
    found = pickle.loads(pickle.dumps(sm.contrast(west, by="team")))
    parted = sm.contrast(sm.data.partition(west, 3), by="team")
    assert_frame_equal(parted.table(), found.table())
    assert_frame_equal(parted.rates(), found.rates())
    assert len(found.plot(3).get_yticks()) == 3


def test_a_cluster(west, client):
    other = tickets(300, seed=1)
    assert_frame_equal(
        sm.contrast(west, other, client=client).table(), sm.contrast(west, other).table()
    )


def test_the_command(cli, tmp_path):
    for name, last in (("old", "pay"), ("new", "quit")):
        rows = [(f"{name}{n}", state, name) for n in range(30) for state in ("cart", last)]
        pl.DataFrame(rows, ["who", "what", "arm"], orient="row").write_csv(tmp_path / f"{name}.csv")
    roles = "--sequence", "who", "--state", "what"
    two = cli.json("contrast", tmp_path / "old.csv", tmp_path / "new.csv", *roles)
    one = cli.json("contrast", tmp_path / "*.csv", "--by", "arm", *roles)
    assert two["table"][0]["verdict"] == one["table"][0]["verdict"] == "confirmed"
    cli("contrast", tmp_path / "old.csv", *roles, status=2)


def rerouted(early, late, own_effect=0.0):
    """All go from a to b for 200 days, and then to c. Arm B has these shares of the two periods."""
    rng, is_late = np.random.default_rng(0), np.arange(2000) >= 1000
    is_b = rng.random(2000) < np.where(is_late, late, early)
    ends = np.where(rng.random(2000) < 0.2 + own_effect * is_b, "x", "y")
    paths = [f"a{'bc'[int(new)]}m{end}" for new, end in zip(is_late, ends, strict=True)]
    times = [[FIRST_DAY + timedelta(n / 5, 60 * i) for i in range(4)] for n in range(2000)]
    return arms(paths, np.where(is_b, "B", "A").tolist(), times=times)


def test_what_the_dates_explain_is_told_as_such_and_comes_later(tmp_path):
    data = rerouted(0.8, 0.2, own_effect=0.15)
    found = sm.contrast(data, by="arm")
    assert set(confirmed(found)["target"]) == {"x", "y"}
    assert found.table()["verdict"][0] == "confirmed"
    [row] = found.table().filter(source="a", kind="step").to_dicts()
    assert row["verdict"] == "explained by dates"
    assert abs(row["difference"]) == pytest.approx(0.6, abs=0.05)
    assert row["difference_at_same_dates"] == pytest.approx(0, abs=0.01)
    assert row["sentence"].startswith("Mostly explained by dates")
    assert "different dates" in found.summary()
    assert_frame_equal(sm.contrast(sm.data.partition(data, 3), by="arm").table(), found.table())
    found.report(tmp_path / "page.html")
    assert "3 explained by dates" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("early", [0, 0.01])
def test_groups_that_are_periods_keep_their_differences(early):
    found = sm.contrast(rerouted(early, 1), by="arm")
    assert confirmed(found).filter(kind="step")["source"].to_list() == ["a"]
    assert found.table()["difference_at_same_dates"].count() == 0
    assert "hardly overlap in time" in " ".join(found.notes())


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([0] * 40 + [1] * 60, [0] * 85 + [1] * 15, (0, 0.15, 0.6)),
        ([1] * 50 + [5] * 50, [1] * 5 + [5] * 95, (1, 0.95, 0.5)),  # None exceeds the median.
    ],
)
def test_a_tied_wait_is_slow_or_not(first, second, expected):
    data = arms(["ab"] * 200, ["A"] * 100 + ["B"] * 100, times=[[0, w] for w in first + second])
    found = sm.contrast(data.with_stops(False), by="arm")
    assert confirmed(found)["usual_wait", "rate", "other_rate"].rows() == [expected]
    assert f"takes over {expected[0]}" in found.plot().get_yticklabels()[0].get_text()


def test_leaving_is_the_news_and_not_staying():
    def first(exits):
        paths = ["s" * n + exits[i % len(exits)] for n in (50, 25) for i in range(120)]
        data = arms(paths, ["A"] * 120 + ["B"] * 120).with_stops(False)
        return sm.contrast(data, by="arm")

    assert (
        "“s” is more often followed by “x”: 4% of 3,000 steps, against 2%" in first("x").summary()
    )
    assert "“s” is more often left: 4% of 3,000 steps, against 2%" in first("uvwxyz").summary()
    assert "4% of 3,000 steps (" in first("uvwxyz")._repr_html_()


def test_finished_sequences_have_all_their_time_to_reach_a_state():
    paths = ["ab"] * 150 + ["ac"] * 50 + ["ab"] * 50 + ["ac"] * 150
    times = [[n, n + (500 if n % 150 == 0 else 1)] for n in range(400)]
    data = arms(paths, ["old"] * 200 + ["new"] * 200, times=times).finished()
    with warnings.catch_warnings(action="error"):
        found = sm.contrast(data, by="arm")
    [rates] = found.table().filter(kind="reach", target="b").select("rate", "other_rate").rows()
    assert sorted(rates) == [0.25, 0.75]
    assert not any("younger" in note for note in found.notes())


def test_waits_are_compared_where_each_group_has_next_states_of_its_own():
    rng = np.random.default_rng(0)
    waits = rng.exponential(np.repeat([20.0, 1.0], 200)).round(3)
    times = [[0, wait, wait + 1] for wait in waits]
    paths = ["abz"] * 200 + ["acz", "adz"] * 100
    data = arms(paths, ["north"] * 200 + ["south"] * 200, times=times).finished()
    found = sm.contrast(data, by="arm")
    [row] = confirmed(found).filter(kind="wait", source="a").to_dicts()
    assert "the next step after “a” is quicker" in row["sentence"]
    assert (row["target"], row["n"], row["other_n"]) == (None, 200, 200)
    assert row["median"] == pytest.approx(np.median(waits[200:]))
    assert row["other_median"] == pytest.approx(np.median(waits[:200]))
    assert any("a → any" in label.get_text() for label in found.plot().get_yticklabels())


def test_a_large_group_of_short_sequences_is_not_pooled():
    groups = [f"g{number % 40}" for number in range(200)] + ["brief"] * 50
    paths = ["abababab"] * 200 + ["a"] * 50
    found = sm.contrast(sm.Sequences.from_lists(paths, attributes={"group": groups}), by="group")
    assert (found.groups[0], found.n_units[0]) == ("brief", 50)
    assert set(confirmed(found)["group"]) == {"brief"}
