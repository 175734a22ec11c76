"""Forecasts: planted truth is predicted, figures can be recounted, and none sees the future."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
import seqmine_events as events
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import sparse
from seqmine_events.forecasts.learners import Cases, Mixture
from seqmine_events.forecasts.moments import Moments

import seqmine as sm

MONDAY = datetime(2024, 1, 1)


def frame_of(rows):
    return pl.DataFrame(rows, ["case", "event", "start", "end"], orient="row")


def intervals(rows):
    roles = {"sequence": "case", "state": "event", "time": "start", "end": "end"}
    return sm.Sequences.from_frame(frame_of(rows), **roles)


def one_label(times):
    return sm.Sequences.from_lists([["a"] * len(times)], times=[list(times)])


def hours(n):
    return MONDAY + timedelta(hours=float(n))


def random_rows(seed, n=300):
    """Dated intervals of four cases, with ties, moments and a daily rhythm."""
    rng = np.random.default_rng(seed)
    starts = 24 * rng.integers(40, size=n) + rng.choice([8, 9, 10, 17], n)
    labels = rng.choice(list("abc"), n)
    columns = rng.integers(4, size=n), labels, starts, rng.integers(1, 9, n) * 4 * (labels != "c")
    return [(int(c), str(e), hours(s), hours(s + d)) for c, e, s, d in zip(*columns, strict=True)]


def changed_from(rows, time, seed):
    """Other labels, starts and ends for all that happens from this time on."""
    rng = np.random.default_rng(seed)

    def moved(value):
        return value if value < time else value + timedelta(minutes=int(rng.integers(3000)))

    found = []
    for case, label, start, end in rows:
        label, start = label if start < time else str(rng.choice(list("0abz"))), moved(start)
        found.append((case, label, start, max(start, moved(end))))
    return found


def figures(backtest):
    return {name: (ours, plain) for name, _, ours, plain in backtest.table().rows()}


def relation_rows(n):
    """If a overlaps b, x follows after 2 and lasts 3. If a contains b, y after 9 lasts 20."""
    endings = [(4, 6, "x", 8, 11), (6, 4, "y", 15, 35)]
    rows = []
    for case in range(n):
        a, b, label, start, end = endings[case % 2]
        rows += [(case, "a", 0, a), (case, "b", 2, b), (case, "c", 5, 6), (case, label, start, end)]
    return rows


def test_the_relation_of_earlier_intervals_tells_the_next_with_its_times():
    asked = intervals([row for row in relation_rows(2) if row[1] in "abc"])
    table = events.next_intervals(asked, intervals(relation_rows(200))).table()
    assert table.select("after", "label", "start", "end").rows() == [
        (6, "x", 8, 11),
        (6, "y", 15, 35),
    ]
    assert table["probability"].min() > 0.9
    ours, plain = figures(events.backtest_intervals(intervals(relation_rows(200))))[
        "label, share of hits"
    ]
    assert ours == 1 > plain


def test_the_hour_tells_the_next_interval():
    rng = np.random.default_rng(0)
    rows = []
    for day in range(200):
        hour, label = ((8, "coffee"), (20, "wine"))[rng.integers(2)]
        start = 24 * day + hour + rng.random() / 2
        rows += [(day, e, hours(start + i), None) for i, e in enumerate(("door", label))]
    data = sm.Sequences.from_frame(frame_of(rows).drop("end"), sequence="case", time="start")
    found = events.backtest_intervals(data)
    ours, plain = figures(found)["label, share of hits"]
    assert (ours, plain < 0.7) == (1, True)
    assert found.predictions()["context"].str.contains("phase of").all()


def test_on_noise_nothing_is_gained_and_the_probabilities_are_true():
    rng = np.random.default_rng(0)
    labels = rng.choice(list("abc"), (500, 20), p=[0.5, 0.3, 0.2]).tolist()
    data = sm.Sequences.from_lists(labels, times=rng.exponential(1, (500, 20)).cumsum(axis=1))
    found = figures(events.backtest_intervals(data))
    assert found["label, share of hits"] == pytest.approx((0.5, 0.5), abs=0.03)
    assert found["label, mean probability"] == pytest.approx((0.5, 0.5), abs=0.02)
    # An exponential wait is ln 2 from its median on average.
    assert found["start, mean error"] == pytest.approx((np.log(2),) * 2, rel=0.08)


def as_it_stood(rows, time, *, inclusive):
    def is_past(value):
        return value <= time if inclusive else value < time

    return [(c, e, s, end if is_past(end) else None) for c, e, s, end in rows if is_past(s)]


@pytest.mark.parametrize("seed", range(2))
def test_a_backtest_is_the_forecast_from_the_log_as_it_stood(seed):
    rows = random_rows(seed)
    found = events.backtest_intervals(intervals(rows))
    told, cuts = found.predictions(), sorted(row[2] for row in rows)[240::12]
    assert told["after"].min() == cuts[0]
    stood, hits = defaultdict(list), []
    for i, (case, time, label) in enumerate(told.select("sequence", "after", "label").rows()):
        own, cut = [row for row in rows if row[0] == case], max(c for c in cuts if c <= time)
        stood[cut] += [(i, *row[1:]) for row in as_it_stood(own, time, inclusive=True)]
        start = min(row[2] for row in own if row[2] > time)
        hits.append(any(row[1:3] == (label, start) for row in own))
    assert len(stood) == 5
    expected = pl.concat(
        events.next_intervals(
            intervals(asked), intervals(as_it_stood(rows, cut, inclusive=False)), as_of="last"
        ).table()
        for cut, asked in stood.items()
    ).sort("sequence")
    assert_frame_equal(told.drop("sequence", "hit", "new"), expected.drop("sequence"))
    assert told["hit"].to_list() == hits
    assert figures(found)["label, share of hits"][0] == pytest.approx(np.mean(hits))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("backtest", "moment", "outcome"),
    [
        (events.backtest_intervals, "after", ["hit", "new"]),
        (events.backtest_occurrences, "last", "actual"),
    ],
)
def test_changing_later_events_changes_no_earlier_prediction(backtest, moment, outcome, seed):
    rows, time = random_rows(seed), hours(24 * 36)
    # Each label comes once more, so that all earlier moments are scored in both.
    final = [(case, label, hours(2000), hours(2001)) for case in range(4) for label in "abc"]
    old, new = (
        backtest(intervals(own + final)).predictions().drop(outcome)
        for own in (rows, changed_from(rows, time, seed))
    )
    assert not old.equals(new)
    old, new = (table.filter(pl.col(moment) < time) for table in (old, new))
    assert old.height > 10
    assert_frame_equal(old, new, check_row_order=False)


SPANS = st.tuples(st.integers(0, 2), st.sampled_from("ab"), st.integers(0, 6), st.integers(0, 4))


@settings(max_examples=30)
@given(st.lists(SPANS, min_size=1, max_size=14))
def test_moments_have_equal_keys_where_their_pasts_agree(spans):
    rows = [(case, label, start, start + length) for case, label, start, length in spans]
    data = intervals(rows)
    line = Moments.of(data, sm.data.Alphabet(data.states), np.full(2, -1))
    moments = [(data.ids[s], t) for s, t in zip(line.sequence, line.time, strict=True)]
    assert sorted(moments) == sorted({(row[0], t) for row in rows for t in row[2:]})
    plain = defaultdict(list)
    for case, now in moments:
        begun = sorted((s, e, end) for c, e, s, end in rows if c == case and s <= now)
        going_on = tuple(sorted(label for _, label, end in begun if end > now))
        plain["intervals going on"].append(going_on)
        plain["labels so far"].append((going_on, frozenset(row[1] for row in begun)))
        # Ranks among the times that are known fix Allen's relation, and what is going on.
        known = [(s, label, end if end <= now else 99) for s, label, end in begun[-2:]]
        ranks = sorted({t for s, _, end in known for t in (s, end)} | {now, 99})
        plain["last 2 intervals"].append(
            tuple((ranks.index(s), e, ranks.index(end), ranks.index(now)) for s, e, end in known)
        )
    found = line.contexts(np.arange(len(moments)), [])
    for kind, values in plain.items():
        pairs = set(zip(values, found[kind].tolist(), strict=True))
        assert len(pairs) == len(set(values))
        assert kind == "last 2 intervals" or len(pairs) == len(set(found[kind].tolist()))


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=30), st.integers(1, 4))
def test_the_mixture_follows_its_formula(rows, top):
    first, second, labels = np.array(rows).T
    keys = [np.zeros_like(labels), first, second]
    came = sparse.csr_array(np.eye(4)[labels])
    cases = Cases(keys, [np.ones(len(rows))] * 3, came)
    mixture = replace(Mixture.fit(cases, np.arange(len(rows)) % 3 == 2), line=(1, 0))
    asked = [np.array([key]) for key in (0, 1, 9)]
    scores = Counter()
    for weight, own, key in zip(mixture.weights, keys, asked, strict=True):
        for label in labels[own == key].tolist():
            scores[label] += weight / ((own == key).sum() + 4)
    _, best, probability, _ = mixture.forecast(asked, top)
    shares = {label: score / scores.total() for label, score in scores.items()}
    assert probability == pytest.approx([shares[label] for label in best], abs=1e-5)
    assert probability == pytest.approx(sorted(shares.values())[::-1][:top], abs=1e-5)


def daily_cases(n, labels_of):
    """A case every six hours, with an event each hour."""
    rows = [(c, e, hours(6 * c + i), None) for c in range(n) for i, e in enumerate(labels_of(c))]
    return sm.Sequences.from_frame(frame_of(rows).drop("end"), sequence="case", time="start")


def hits_and_stated(backtest):
    return [
        figures(backtest)[f"label, {name}"][0] for name in ("share of hits", "mean probability")
    ]


def test_labels_that_begin_together_do_not_share_their_probability():
    rows = [(case, e, int(e != "a"), 5) for case in range(200) for e in "abc"]
    found = events.next_intervals(intervals([(0, "a", 0, None)]), intervals(rows), top=2)
    assert found.table()["probability"].min() > 0.9


def test_the_probabilities_follow_a_process_that_has_changed():
    rng = np.random.default_rng(0)
    data = daily_cases(
        16_000, lambda c: ["a", "bc"[int(rng.random() < (0.1 if c < 10_400 else 0.8))]]
    )
    hits, stated = hits_and_stated(events.backtest_intervals(data))
    assert hits == pytest.approx(0.8, abs=0.03)
    assert stated == pytest.approx(hits, abs=0.02)
    assert "too " not in events.next_intervals(data).summary()


def test_a_forecast_says_where_its_backtest_finds_the_probabilities_too_high():
    data = daily_cases(1000, lambda c: ["a", "b" if c < 800 or c % 2 else f"new {c // 40}"])
    hits, stated = hits_and_stated(tested := events.backtest_intervals(data))
    assert stated > hits + 0.05
    for found in (tested, events.next_intervals(data)):
        assert f"{hits:.1%}" in found.summary()
        assert f"{stated:.1%} on average, which is too high" in found.summary()
        assert "had never been seen" in found.summary()
    assert "too little data" in events.next_intervals(one_label([0, 1])).summary()


def test_a_backtest_tells_and_draws_its_errors_in_words():
    rows = [
        (c, e, hours(c + i * (30 + 6 * (c >= 96))), None)
        for c in range(100)
        for i, e in enumerate("ab")
    ]
    rows = [(c, e, time + timedelta(days=9 * c), end) for c, e, time, end in rows]
    found = events.backtest_intervals(intervals([(*row[:3], row[2]) for row in rows]))
    assert "off by 72 minutes on average" in found.summary()  # 6 hours, in 4 cases of 20
    assert "72 minutes" in [text.get_text() for text in found.plot().texts]


def test_a_forecast_says_where_its_backtest_finds_the_ranges_too_narrow():
    waits = np.random.default_rng(0).uniform(1, 2, 1000)
    steady, slower = (one_label((waits * f).cumsum()) for f in (1, 1 + (np.arange(1000) > 900)))
    for job in (events.next_occurrences, events.backtest_occurrences):
        assert "which is too few" in job(slower).summary()
        assert "which is too few" not in job(steady).summary()


def test_an_interval_with_a_blank_end_is_going_on_and_new_labels_are_fine():
    rows = []
    for case in range(0, 100, 2):
        rows += [(case, "a", 0, 9), (case, "b", 3, 4), (case, "during", 6, 7)]
        rows += [(case + 1, "a", 0, 1), (case + 1, "b", 3, 4), (case + 1, "after", 6, 7)]
    asked = [(0, "a", 0, None), (0, "b", 3, 4), (1, "a", 0, 1), (1, "b", 3, 4), (2, "new", 0, 1)]
    asked += [(3, "a", 0, None), (3, "b", 30, 31)]  # No a has lasted so long.
    found = events.next_intervals(intervals(asked), intervals(rows), top=9)
    assert "Took 1 interval with no length" in found.summary()
    table = found.table()
    assert table.unique("sequence", keep="first").sort("sequence")["label"][:2].to_list() == [
        "during",
        "after",
    ]
    totals = table.group_by("sequence").agg(pl.col("probability").sum())["probability"]
    assert totals.to_list() == pytest.approx([1] * 4)


def test_a_forecast_keeps_to_the_local_clock_and_whole_days():
    rng, start = np.random.default_rng(0), MONDAY.replace(tzinfo=ZoneInfo("Asia/Tokyo"))
    days = rng.integers(1, 9, (30, 4)).cumsum(axis=1).tolist()
    times = [[start + timedelta(day) for day in row] for row in days]
    data = sm.Sequences.from_lists(["abab"] * 30, times=times)
    table = events.next_intervals(data, as_of="last").table()
    assert table["after"].to_list() == [row[-1].replace(tzinfo=None) for row in times]
    assert (table["start"] > table["after"]).all()
    assert table["start"].dt.time().unique().to_list() == [start.time()]


def test_a_forecast_knows_how_long_each_sequence_has_been_silent():
    """After a, four in five cases have the quick b within the hour, and the rest c in ten days."""
    rng, rows = np.random.default_rng(0), []
    for case in range(4000):
        label, wait = ("b", 1) if rng.random() < 0.8 else ("c", 240 + case % 7)
        rows += [(case, "a", case), (case, label, case + wait)]
    data = intervals([(c, e, hours(t), None) for c, e, t in rows if t < 4000])
    found = events.next_intervals(data)
    table, waiting = found.table(), [c for c, e, t in rows if e == "c" and t >= 4000 and c < 3998]
    own = table.filter(pl.col("sequence").is_in(waiting))
    assert own["label"].to_list() == ["c"] * len(waiting)
    assert own["probability"].min() > 0.95
    assert (own["start"] - own["after"]).dt.total_hours().is_between(240, 246).all()
    assert table["start"].min() > hours(3999)
    assert table.height <= len(waiting) + 3
    assert f"Left out {4000 - table.height:,} sequences" in found.summary()
    assert "from earlier ends of the log, the likeliest label was right in 9" in found.summary()
    assert "over half the log's length" not in found.summary()
    right_after = events.next_intervals(data, as_of="last").table()
    assert set(right_after.filter(pl.col("sequence").is_in(waiting))["label"]) == {"b"}
    with pytest.raises(sm.InputError, match="as_of"):
        events.next_intervals(data, as_of="now")


def test_open_cases_at_a_slow_and_hard_step_are_not_promised_the_backtests_hits():
    """A third of the cases wait at s for up to the log's length, and then toss a coin."""
    rng, rows = np.random.default_rng(0), []
    for case in range(3000):
        first, then = ("s", "xy"[rng.integers(2)]) if case % 3 == 0 else ("q", "r")
        wait = int(rng.exponential(3000 if first == "s" else 300)) + 1
        rows += [(case, first, case), (case, then, case + wait)]
    data = intervals([(c, e, hours(t), None) for c, e, t in rows if t < 3000])
    found = events.next_intervals(data)
    stated = found.table()["probability"].mean()
    assert f"state {stated:.1%} on average, so they may be right less often" in found.summary()
    assert "those tested" not in events.next_intervals(data, as_of="last").summary()


def stays(n=3000):
    """A case begins each hour. After a, two in three have the slow c, the rest the quick b."""
    rng, rows = np.random.default_rng(0), []
    for case in range(n):
        label, length = ("b", 2) if rng.random() < 1 / 3 else ("c", 400)
        rows += [(case, "a", case, case + 5), (case, label, case + 6, case + 6 + length)]
        rows += [(case, "z", case + 7 + length, case + 8 + length)]
    return rows


def in_hours(rows):
    return intervals([(case, label, hours(start), hours(end)) for case, label, start, end in rows])


def test_a_planned_end_is_not_the_end_of_the_log():
    found = events.next_intervals(in_hours([row for row in stays() if row[2] < 2000]))
    assert f"after {hours(1999):%Y-%m-%d %H:%M} in" in found.summary()
    assert found.table().filter(label="z").height > 230


def test_one_late_return_holds_no_finished_case_open():
    """Cases end with b, an hour after a. Of 2,000, only the first came back, after 1,500 hours."""
    rows = [(case, label, case + wait) for case in range(2000) for wait, label in enumerate("ab")]
    rows += [(0, "c", 1501), (2000, "a", 2000)]
    found = events.next_intervals(intervals([(c, e, hours(t), None) for c, e, t in rows]))
    assert found.table()["sequence"].to_list() == [1999, 2000]


def test_open_cases_have_been_silent_until_the_end_of_the_history():
    known, asked = in_hours(stays(500)), in_hours([(0, "a", 0, 5)])
    assert events.next_intervals(asked, known, as_of="last").table().height == 1
    found = events.next_intervals(asked, known)
    assert found.table().is_empty()
    assert "Left out 1 sequence," in found.summary()


def test_the_last_steps_of_finished_cases_are_no_drift():
    rows = stays()
    over = {case for case, label, _, end in rows if label == "z" and end < 3000}
    known = in_hours([row for row in rows if row[0] in over])
    [p] = events.next_intervals(in_hours([(0, "a", 0, 5)]), known, as_of="last").table()[
        "probability"
    ]
    assert p == pytest.approx(3 * (known.to_frame()["state"] == "c").mean(), abs=0.05)


def test_a_job_of_weekdays_is_next_due_on_monday():
    times = [hours(24 * day + 9) for day in range(7 * 30) if day % 7 < 5]
    ((start, every),) = events.next_occurrences(one_label(times)).table()["start", "every"].rows()
    assert (start, every) == (hours(24 * 7 * 30 + 9), "1w")
    ours, plain = figures(events.backtest_occurrences(one_label(times)))[
        "next time, mean error (s)"
    ]
    assert (ours, plain) == (0, pytest.approx(2 * 86_400 / 5, rel=0.2))


@pytest.mark.parametrize("drift", [0, 0.08])
def test_a_beat_is_predicted_nearly_as_well_as_its_jitter_allows(drift):
    rng = np.random.default_rng(0)
    times = 7.3 * np.arange(3000) + rng.normal(0, 0.3, 3000) + rng.normal(0, drift, 3000).cumsum()
    found = figures(events.backtest_occurrences(one_label(times)))
    ours, plain = found["next time, mean error"]
    least = 0.3 * np.sqrt(2 / np.pi)
    assert 0.9 * least < ours < (1.25 if drift else 1.1) * least < plain
    assert found["share within the 80% range"][0] == pytest.approx(0.8, abs=0.05)


@given(st.lists(st.integers(1, 50), min_size=7, max_size=11), st.integers(0, 55))
def test_without_a_period_the_waits_longer_than_the_pause_decide(waits, pause):
    times = np.cumsum([0, *waits]).tolist()
    data = sm.Sequences.from_lists(
        [["a"] * len(times) + ["b"]], times=[[*times, times[-1] + pause]]
    )
    found, longer = events.next_occurrences(data), sorted(w for w in waits if w > pause)
    if not longer:
        assert found.table().is_empty()
        assert "Left out 1 " in found.summary()
        return
    low, high = (longer[0], times[-1] + longer[-1]) if len(longer) >= 9 else (pause, None)
    expected = times[-1] + low, times[-1] + longer[len(longer) // 2], high, None
    assert found.table()["earliest", "start", "latest", "every"].rows() == [expected]


def test_the_range_holds_80_percent_after_few_waits():
    times = np.random.default_rng(0).exponential(1, (400, 11)).cumsum(axis=1)
    past = sm.Sequences.from_lists([[f"e{i}"] * 10 for i in range(400)], times=times[:, :10])
    table = events.next_occurrences(past).table().sort("sequence")
    inside = (table["earliest"] <= times[:, 10]) & (table["latest"] >= times[:, 10])
    assert inside.mean() == pytest.approx(0.8, abs=0.05)


def test_labels_are_pooled_if_they_seldom_recur_within_a_dated_sequence():
    lists = [["in", "tick", "tick", "tick"]] * 20
    numbers = [[24 * case + i for i in range(4)] for case in range(20)]
    dated = sm.Sequences.from_lists(lists, times=[list(map(hours, row)) for row in numbers])

    def named(data, **options):
        told = events.backtest_occurrences(data, **options).predictions()
        return {label: sequence is not None for label, sequence in told["label", "sequence"].rows()}

    assert named(dated) == {"in": False, "tick": True}
    assert named(dated, pooled=True) == {"in": False, "tick": False}
    assert named(dated, pooled=False) == {"tick": True}
    assert named(sm.Sequences.from_lists(lists, times=numbers)) == {"tick": True}


def test_held_out_units_teach_nothing():
    times = np.random.default_rng(0).integers(1, 9, (50, 6)).cumsum(axis=1)
    data = sm.Sequences.from_lists(["ababab"] * 50, times=times)
    held = list(data.split(0.8, seed=3)[1].ids)
    times[held, -1] += 1000
    other = sm.Sequences.from_lists(["ababab"] * 50, times=times)
    for backtest in (events.backtest_intervals, events.backtest_occurrences):
        old, new = (backtest(own, seed=3).predictions() for own in (data, other))
        assert set(old["sequence"]) == set(held)
        assert old["start"].equals(new["start"])


JOBS = [
    events.next_intervals,
    events.backtest_intervals,
    events.next_occurrences,
    events.backtest_occurrences,
]


@pytest.mark.parametrize("job", JOBS)
def test_data_that_cannot_be_used_is_refused(job):
    data = one_label(range(50))
    lone = sm.Sequences.from_lists(["a"] * 20, times=[[0]] * 20)
    for bad, words in (
        (sm.Sequences.from_lists(["abab"]), "times"),
        (data.with_weights([2.0]), "weights"),
        (lone, "follows|transition|recurs"),
        (data[:0], "follows|transition|none"),
    ):
        with pytest.raises(sm.InputError, match=words):
            job(bad)


def test_dates_are_not_predicted_from_plain_numbers():
    with pytest.raises(sm.InputError, match="dates and the other plain"):
        events.next_intervals(one_label([MONDAY]), one_label(range(9)))


@settings(max_examples=20)
@given(st.lists(SPANS, min_size=1, max_size=25))
def test_any_small_data_is_predicted_or_refused(spans):
    data = intervals([(c, e, start, start + length) for c, e, start, length in spans])
    for job in JOBS:
        try:
            table = job(data, **{"min_count": 2} if "occ" in job.__name__ else {}).table()
        except sm.InputError:
            continue
        assert not any(column.is_nan().any() for column in table if column.dtype.is_float())


def test_real_intervals_are_predicted_better_than_by_the_last_change(real_data):
    found = figures(events.backtest_intervals(sm.read(real_data / "intervals/blocks.csv")))
    ours, plain = found.pop("label, share of hits")
    assert ours > plain + 0.2
    assert all(ours < plain for name, (ours, plain) in found.items() if "mean error" in name)


def test_the_commands(cli, tmp_path):
    past, asked, plot = (tmp_path / name for name in ("past.csv", "open.csv", "plot.png"))
    frame_of(relation_rows(60)).write_csv(past)
    asked.write_text("case,event,start,end\nnew,a,100,\n")
    (row,) = cli.json("next-interval", past, asked, "--plot", plot)["table"]
    assert (row["sequence"], row["label"], row["start"]) == ("new", "b", 102)
    assert "began next in 100.0%" in cli("next-interval", past, "--backtest", "--plot", plot).out
    assert "second file" in cli("next-interval", past, asked, "--backtest", status=2).err
    assert "--pooled" in cli("next-occurrence", past, status=2).err
    frame_of([(0, "job", hours(24 * day), None) for day in range(9)]).drop("end").write_csv(past)
    (row,) = cli.json("next-occurrence", past, "--plot", plot)["table"]
    assert (row["start"][:10], row["latest"]) == ("2024-01-10", None)
    found = cli.json("next-occurrence", past, "--backtest", "--min-count", 3, "--pooled")
    assert found["table"][0]["forecast"] == 0
