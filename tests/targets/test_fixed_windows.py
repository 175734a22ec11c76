"""Where time runs out, or passes in whole months, that is no finding."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import seqmine as sm
from seqmine import targets

HISTORY = {"miners": ["history"]}


def test_less_time_left_is_not_confirmed():
    """The chance to buy is the same at every step."""
    rng, first = np.random.default_rng(0), datetime(2024, 1, 1)
    paths = rng.choice(["look", "ask", "buy"], (3000, 25), p=[0.5, 0.46, 0.04])
    paths[:, 0] = "look"
    days = rng.exponential(8, paths.shape).cumsum(axis=1) + 400 * rng.random((3000, 1))
    times = [[first + timedelta(day) for day in row] for row in days.tolist()]
    data = sm.Sequences.from_lists(paths.tolist(), times=times).finished()
    found = sm.explain(data, targets.reaches("buy", within="100d"), **HISTORY)
    assert found.rows[0].measured.is_time_left
    assert "confirmed" not in found.table()["verdict"]


def test_the_time_left_in_a_panel_hides_no_small_effect():
    rng = np.random.default_rng(0)
    is_keen = rng.random(12_000) < 0.5
    states = np.where(rng.random((12_000, 8)) < 0.5, "fair", "good")
    states[rng.random(states.shape) < np.where(is_keen, 0.095, 0.08)[:, None]] = "best"
    frame = pl.DataFrame({f"t{wave}": states[:, wave] for wave in range(8)} | {"keen": is_keen})
    found = sm.explain(sm.Sequences.from_frame(frame), targets.reaches("best"), **HISTORY)
    [told] = found.told.values()
    assert "keen" in told.condition
    assert "(only the time that is left)" in found.summary()


def test_a_state_that_opens_every_sequence_is_not_said_never_to_recur():
    with pytest.raises(sm.InputError, match="Every sequence begins in “a”"):
        sm.explain(sm.Sequences.from_lists(["aba", "ab"] * 20), targets.reaches("a"))
    with pytest.raises(sm.InputError, match="No sequence that begins elsewhere reaches “a”"):
        sm.explain(sm.Sequences.from_lists(["aba", "bc"] * 20), targets.reaches("a"))


def dated_panel(months, n=600):
    """Those who start late meet other months and years."""
    rng = np.random.default_rng(0)
    days = [date(1992 + m * months // 12, 1 + m * months % 12, 1) for m in range(9)]
    is_late = np.arange(n) % 2 == 1
    times = [days[1:8] if late else days[:6] for late in is_late]
    paths = [rng.choice(["a", "b"], len(own)).tolist() for own in times]
    return sm.Sequences.from_lists(paths, times=times, attributes={"late": is_late}).finished()


@pytest.mark.parametrize("months", [1, 3, 12, 24])
def test_long_months_and_leap_years_are_not_slow(months):
    data = dated_panel(months)
    for found in (sm.drift(data), sm.contrast(data, by="late")):
        assert "wait" not in found.table()["kind"]
    with pytest.raises(sm.InputError, match="only as months and years do"):
        sm.explain(data, targets.wait())


@pytest.mark.parametrize("months", [1, 12])
def test_a_few_late_records_do_not_bring_the_calendar_back(months):
    rng = np.random.default_rng(0)
    days = [date(2015 + m * months // 12, 1 + m * months % 12, 1) for m in range(12)]
    late = rng.integers(1, 4, (1500, 12)) * (rng.random((1500, 12)) < 0.08)
    times = [[d + timedelta(n) for d, n in zip(days, row, strict=True)] for row in late.tolist()]
    data = sm.Sequences.from_lists(rng.choice(["a", "b"], late.shape).tolist(), times=times)
    found = sm.explain(data.finished(), targets.wait(), **HISTORY)
    assert not any("February" in row.condition for row in found.told.values())
    assert sm.drift(data).table().filter(kind="wait", verdict="confirmed").is_empty()


def test_a_skipped_month_is_slow():
    days = [date(2024, month, 1) for month in (1, 2, 3, 4, 6)]
    data = sm.Sequences.from_lists(["aaaaa"] * 10, times=[days] * 10)
    assert targets.wait().fitted(data).codes(data)[:5].tolist() == [0, 0, 0, 1, -1]
