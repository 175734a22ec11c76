from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqmine_events import periodic
from seqmine_events.periods.spectrum import Spectrum

import seqmine as sm


def timed_data(sequence=0, **series):
    """From each label's times."""
    frames = [pl.DataFrame({"event": name, "t": times}) for name, times in series.items()]
    frame = pl.concat(frames)
    frame = frame.with_columns(s=pl.Series(np.broadcast_to(sequence, frame.height)))
    return sm.Sequences.from_frame(frame, sequence="s", state="event", time="t")


def beats(rng, period, n, jitter=0.0, missed=0.0, phase=0.0):
    times = phase + period * (np.arange(n) + rng.normal(0, jitter, n))
    return times[rng.random(n) >= missed]


def periods_of(found, *labels):
    return sorted(p.period for p in found if p.labels == labels)


@given(
    st.floats(0.01, 1e4),
    st.floats(0, 0.08),
    st.floats(0, 0.4),
    st.integers(0, 400),
    st.integers(0, 99),
)
def test_a_planted_period_is_found_despite_jitter_misses_and_noise(
    period, jitter, missed, noise, seed
):
    rng = np.random.default_rng(seed)
    times = np.append(beats(rng, period, 300, jitter, missed), rng.uniform(0, 300 * period, noise))
    assert periods_of(periodic(timed_data(a=times)), "a") == [pytest.approx(period, rel=1e-3)]


def test_the_phase_the_jitter_and_the_misses_are_measured():
    rng = np.random.default_rng(0)
    [found] = periodic(timed_data(a=beats(rng, 7.3, 1000, 0.04, 0.3, phase=2)))
    assert found.period == 7.3
    assert found.phase == pytest.approx(2, abs=0.15)
    assert found.jitter == pytest.approx(0.6745 * 0.04 * 7.3, rel=0.2)
    assert found.missed == pytest.approx(0.3, abs=0.04)


PLANTED = {
    "exact": (lambda r: 3 + 10 * np.arange(50), [10]),
    "a dozen": (lambda r: beats(r, 5, 12, 0.02), [5]),
    "rounded": (lambda r: np.rint(beats(r, 7.3, 2000, missed=0.2)), [7.3]),
    "two": (lambda r: np.append(beats(r, 7, 300, 0.01), beats(r, 11.3, 186, 0.01)), [7, 11.3]),
    "twice in each": (
        lambda r: np.append(beats(r, 24, 99, 0.01), 9 + beats(r, 24, 99, 0.01)),
        [24],
    ),
    "a stray time": (lambda r: np.r_[beats(r, 7, 200, 0.02), r.uniform(0, 1400, 200), 1e6], [7]),
    "drifting": (lambda r: r.normal(50, 3, 500).cumsum()[r.random(500) > 0.2], [50]),
}


@pytest.mark.parametrize("name", PLANTED)
def test_awkward_periods_are_found_without_their_harmonics(name):
    make, expected = PLANTED[name]
    found = periodic(timed_data(a=make(np.random.default_rng(1))))
    assert periods_of(found, "a") == pytest.approx(expected, rel=0.01)
    assert (found[0].phase is None) == (name == "drifting")


def test_each_sequence_may_have_its_own_phase():
    rng = np.random.default_rng(0)
    times = np.concatenate([beats(rng, 24, 10, 0.02, phase=rng.uniform(0, 999)) for _ in range(30)])
    [found] = periodic(timed_data(np.arange(300) // 10, pill=times))
    assert (found.period, found.peak) == (24, "drifts")
    assert found.plot().get_xlabel() == "periods since the one before"


RANDOM = {
    "uniform": lambda r: r.uniform(0, 1e4, 300),
    "few": lambda r: r.uniform(0, 1e4, 15),
    "whole": lambda r: r.integers(0, 500, 400),
    "dense": lambda r: r.integers(0, 300, 5000),
    "on a grid": lambda r: 5 * r.integers(0, 5000, 400),
    "bursts": lambda r: r.uniform(0, 1e4, 60).repeat(20) + r.exponential(5, 1200),
    "trend": lambda r: r.exponential(1e3, 3000),
    "long pauses": lambda r: r.pareto(1.2, 1000).cumsum(),
    "skewed gaps": lambda r: r.lognormal(0, 0.5, 2000).cumsum(),
}


@pytest.mark.parametrize("name", RANDOM)
def test_no_period_is_found_in_random_times(name):
    rng = np.random.default_rng(0)
    assert list(periodic(timed_data(**{f"e{i}": RANDOM[name](rng) for i in range(20)}))) == []


def test_a_group_is_periodic_where_its_members_hardly_are():
    rng = np.random.default_rng(0)
    together = beats(rng, 1000, 40, 0.01)
    a, b = (np.append(together + lag, rng.uniform(0, 4e4, 600)) for lag in (0, 0.2))
    data = timed_data(a=a, b=b)
    assert [(p.labels, p.period) for p in periodic(data, window=0.3)] == [(("a", "b"), 1000)]
    assert len(periodic(data)) == 0


def test_a_parent_is_periodic_where_its_children_are_too_rare():
    data = timed_data(**{f"job/{i}": 10 * np.arange(i, 60, 12) for i in range(12)}, x=[1, 7])
    assert periods_of(periodic(data, hierarchy="/"), "job") == [10]


def test_a_day_follows_the_local_clock_through_summer_time():
    first = datetime(2024, 3, 1, 9, 30, tzinfo=ZoneInfo("Europe/Berlin"))
    times = [first + timedelta(days=day) for day in range(90)]
    [found] = periodic(sm.Sequences.from_lists([["a"] * 90], times=[times]))
    assert (found.every, found.peak, found.missed) == ("1d", "09:30", 0)


def test_the_spectrum_is_the_periodogram():
    times = np.append([0, 127], np.random.default_rng(0).integers(128, size=200))
    cycles = np.arange(1, 60)
    direct = np.abs(np.exp(2j * np.pi * np.outer(cycles / 128, times)).sum(axis=1)) ** 2
    assert Spectrum.of(times.astype(float), 1.0).at(cycles) == pytest.approx(direct, rel=1e-3)


def test_the_bike_trips_have_a_daily_and_a_weekly_rhythm(cli, real_data, tmp_path):
    trips = real_data / "bikeshare/trips.csv.gz"
    table = cli.json("periods", trips, "--plot", tmp_path / "day.png")["table"]
    for pattern in ("(any event)", "70"):  # the busiest station, at the railway terminus
        day, week = (row for row in table if row["pattern"] == pattern)
        assert (day["period"], week["period"]) == (86_400, 604_800)
        assert day["peak"][:2] in ("07", "08", "17")
        assert week["peak"][:3] not in ("Sat", "Sun")
    assert sum(row["every"] == "1d" for row in table) > 65


@pytest.mark.parametrize("times", [[5] * 20, [1, 2], [0] * 10 + [1] * 10])
def test_degenerate_times_have_no_period(times):
    found = periodic(timed_data(a=times))
    assert found.overview().is_empty()
    with pytest.raises(sm.InputError, match="no row 0"):
        found.plot()


@pytest.mark.parametrize(
    "options", [{"alpha": 0}, {"tolerance": 1}, {"min_count": 1}, {"window": "5m"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(sm.InputError, match=next(iter(options))):
        periodic(timed_data(a=[1, 2]), **options)
