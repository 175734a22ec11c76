"""Which attributes may explain an outcome."""

from datetime import datetime, timedelta

import numpy as np
import pytest

import seqmine as sm
from seqmine.mining import screen_attributes


def outcome(data, name="passed"):
    return sm.targets.outcome(name).watching(data).fitted(data)


def test_a_users_attributes_restate_nothing_by_recurring_in_sessions():
    rng = np.random.default_rng(0)
    exam, user = rng.integers(100, size=100), np.arange(100).repeat(40)
    columns = {"passed": exam > 49, "exam": exam, "noise": rng.integers(40, size=100)}
    columns |= {"quiz": exam + rng.normal(0, 20, 100), "word": np.where(exam > 49, "ok", "no")}
    attributes = {name: values[user] for name, values in columns.items()}
    data = sm.Sequences.from_lists(["ab"] * len(user), units=user, attributes=attributes)
    assert set(outcome(data).forbidden(data)) == {"passed", "exam", "word"}


def test_an_amount_that_a_few_related_cases_share_is_a_cause():
    rng = np.random.default_rng(0)
    budget = rng.uniform(0, 4000, 2000).round(2)
    is_high = rng.random(2000) < (budget / 4000) ** 3
    case = np.append(np.arange(2000), np.arange(300))  # These have two claims on one budget.
    paths = [["ask", "director" if high else "pay"] for high in is_high[case]]
    data = sm.Sequences.from_lists(paths, attributes={"budget": budget[case]})
    found = sm.explain(data, sm.targets.reaches("director"), miners=["history"])
    assert "“budget”" in found.told[1].condition


def test_what_belongs_to_the_first_state_is_no_hindsight():
    rng = np.random.default_rng(0)
    kind = rng.choice(3, 2000, p=[0.8, 0.1, 0.1])
    paths = [["permit", "go", "back"], ["go", "back", "permit", "pay"], ["go", "back", "pay"]]
    budget = np.where(kind < 2, rng.uniform(1, 900, 2000), 0)
    data = sm.Sequences.from_lists([paths[k] for k in kind], attributes={"budget": budget})
    assert screen_attributes(data) == {}


@pytest.mark.parametrize(
    "run", [sm.explain, lambda *a, **k: sm.explore(*a, **k).explanations["next"]]
)
def test_a_known_attribute_comes_back(run):
    paths = [["home", "cart", "pay"], ["home", "cart", "home"]] * 100
    data = sm.Sequences.from_lists(paths, attributes={"voucher": [1, 0] * 100})
    assert not run(data, miners=["history"]).told
    assert "“voucher”" in run(data, miners=["history"], known="voucher").told[1].condition
    with pytest.raises(sm.InputError, match="voucher"):
        run(data, known="vouchers")


def test_in_a_panel_less_time_left_is_no_finding():
    rng = np.random.default_rng(0)
    paths = np.where(rng.random((3000, 40)) < 0.03, "x", rng.choice(["a", "b"], (3000, 40)))
    found = sm.explain(
        sm.Sequences.from_lists(paths.tolist()), sm.targets.reaches("x"), miners=["history"]
    )
    assert any("step" in row.condition for row in found.rows)
    assert not found.told


def test_only_rates_above_that_of_all_are_named_as_highest():
    paths = ["sax"] * 60 + ["sa"] * 40 + ["sbx"] * 10 + ["sb"] * 90
    found = sm.explain(sm.Sequences.from_lists(paths), sm.targets.reaches("x"), miners=["history"])
    assert found.prospects[:2] == [
        "Among all sequences, the rate is 35%.",
        "The rate is highest in sequences that have had “a” (60% of 100).",
    ]


def test_the_cut_of_an_amount_has_no_more_digits_than_it_needs():
    amounts = [12.25, 510.721525970442, 530.1, 900.0]
    data = sm.Sequences.from_lists(["ab"] * 4, attributes={"amount": amounts})
    assert outcome(data, "amount").labels.texts == ["511 or less", "above 511"]


def test_sequences_that_begin_in_the_state_are_said_to_be_left_out():
    paths = ["xax"] * 100 + ["sax"] * 20 + ["sa"] * 80
    found = sm.explain(sm.Sequences.from_lists(paths), sm.targets.reaches("x"), miners=["history"])
    assert found.prospects[0] == "Among the sequences that don't begin in “x”, the rate is 20%."
    assert "Left out, since they begin in “x”: 100 sequences." in found.notes()


@pytest.mark.parametrize(
    ("values", "words"),
    [(["won", "lost", "lost", "lost"], "“won” is 25%"), ([1, 2, 3, 4], "“o” being above 2 is 50%")],
)
def test_the_overall_rate_names_its_value(values, words):
    data = sm.Sequences.from_lists(["ab"] * 400, attributes={"o": values * 100})
    found = sm.explain(data, sm.targets.outcome("o"), miners=["history"])
    assert found.prospects[0] == f"Among all sequences, the rate of {words}."


def test_a_date_in_every_sequence_is_no_outcome():
    starts = [datetime(2024, 1, 1) + timedelta(n) for n in range(200)]
    due = [start + timedelta(30) for start in starts]
    data = sm.Sequences.from_lists(
        ["abc"] * 200,
        times=[[start + timedelta(hours=n) for n in range(3)] for start in starts],
        attributes={"due": due, "paid": [day if day.day % 2 else None for day in due]},
    )
    assert sm.explore(data, miners=["history"]).run.outcomes == ("paid",)
    with pytest.raises(sm.InputError, match="“due” is a date in every sequence"):
        sm.explain(data, sm.targets.outcome("due"), miners=["history"])
