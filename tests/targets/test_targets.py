import pickle
import re
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from effects_helpers import confirmed_rows
from pages_helpers import words_of
from scipy.stats import mannwhitneyu

import seqmine as sm
from seqmine import targets
from seqmine.data.partitions import partition
from seqmine.datasets.noise import noise
from seqmine.effects.outcomes import entries
from seqmine.errors import capitalised
from seqmine.evidence.steps import Steps
from seqmine.evidence.steps import Target as Base

HISTORY = {"miners": ["history"]}
DAY = np.timedelta64(86_400, "s")


def orders(n=2000, seed=0, days=100, effect=True):
    """The pro plan orders more often, the old take thrice as long to pay, and the log is cut.

    Without `effect`, all are alike. Payments come soon, and cancellations late.
    """
    rng = np.random.default_rng(seed)
    pro, age = rng.random(n) < 0.4, rng.integers(20, 80, n)
    paths, times = [], []
    for i, start in enumerate(rng.uniform(0, days, n)):
        path, waits = ["visit"], [0.0]
        if rng.random() < (0.8 if pro[i] and effect else 0.5):
            pays = rng.random() < 0.6
            slowness = 3 if age[i] >= 60 and effect else 1
            path += ["order", "pay" if pays else "cancel"]
            waits += [rng.gamma(4, 0.25), rng.gamma(4, 0.5 * slowness if pays else 3)]
        moments = start + np.cumsum(waits)
        paths.append(path[: np.count_nonzero(moments <= days)])
        times.append(np.datetime64("2025-01-01") + moments[moments <= days] * DAY)
    attributes = {"plan": np.where(pro, "pro", "free"), "age": age}
    return sm.Sequences.from_lists(paths, times=times, attributes=attributes)


def with_columns(data, **columns):
    added = [pl.Series(name, values) for name, values in columns.items()]
    return replace(data, sequence_attributes=data.sequence_attributes.with_columns(added))


@pytest.fixture(scope="module")
def data():
    data = orders()
    paid = np.array(["pay" in path for path in data])
    receipt = [float(i) if has else None for i, has in enumerate(paid)]
    return with_columns(data, paid=paid, receipt=receipt)


@pytest.fixture(scope="module")
def run(data):
    return sm.explore(data, ["history"])


def test_explore_says_why_sequences_stop_and_what_is_slow(run):
    assert list(run.explanations) == ["next", "stop", "wait"]
    [stop] = confirmed_rows(run.explanations["stop"])
    assert re.match(
        "After “visit”, when “plan” is “(pro”.* less|free”.* more) often stops",
        stop["sentence"],
    )
    assert stop["observed"] == pytest.approx(0.2 if "“pro”" in stop["condition"] else 0.5, abs=0.05)
    wait = confirmed_rows(run.explanations["wait"])[0]
    assert re.match("After “order”, when “age” is .* the median wait is", wait["sentence"])
    for sentence in (stop["sentence"], wait["sentence"]):
        assert sentence in run.summary()
        assert sentence.partition(": ")[0] in words_of(run._repr_html_())
    assert "--target paid" in " ".join(run.notes())


def test_the_medians_can_be_recounted(data, run):
    found, test = run.explanations["wait"], data.split(0.5, seed=0)[1]
    steps = Steps.labelled(test, found.target.watching(data))
    inside = np.isin(np.array(test.ids)[steps.sequence], found.cases(0))
    events = steps.event[inside & (steps.source == test.alphabet.encode(["order"])[0])]
    measured = found.rows[0].measured
    assert measured.steps == len(events)
    assert measured.medians.observed == pytest.approx(np.median(np.diff(test.seconds)[events]))


def test_a_panel_and_plain_lists_are_asked_only_what_they_can_tell():
    panel = sm.Sequences.from_lists(np.random.default_rng(0).integers(3, size=(60, 6)))
    assert list(sm.explore(panel, ["history"]).explanations) == ["next"]
    lists = sm.Sequences.from_lists(["ab", "abc", "a"] * 20)
    assert list(sm.explore(lists, ["history"]).explanations) == ["next", "stop"]


def test_an_outcomes_figures_are_counts_of_sequences(data):
    found = sm.explain(data, targets.reaches("pay", within="10d"), **HISTORY)
    row, test = confirmed_rows(found)[0], data.split(0.5, seed=0)[1]
    assert "reaches “pay” within 10d" in row["sentence"]
    counts = {"pro": [], "free": []}
    for i, path in enumerate(test):
        times = test.seconds[test.offsets[i] : test.offsets[i + 1]]
        if data.seconds.max() - times[0] >= 10 * 86_400:
            has_paid = "pay" in path and times[-1] - times[0] <= 10 * 86_400
            counts[test.sequence_attributes["plan"][i]].append(has_paid)
    inside, others = (
        counts[plan] for plan in sorted(counts, key=lambda p: p not in row["condition"])
    )
    assert row["units"] == len(inside)
    assert (row["observed"], row["expected"]) == pytest.approx((np.mean(inside), np.mean(others)))
    assert re.search(r"too young to tell.*10 days before", " ".join(found.notes()))


def test_neither_the_outcome_nor_what_restates_it_is_a_term(data):
    found = sm.explain(data, targets.outcome("paid"), **HISTORY)
    [row] = confirmed_rows(found)
    assert "“plan” is" in row["condition"]
    assert re.search("“paid” is (more|less) often “true”", row["sentence"])
    assert set(found.target.telling) == {"pay", "cancel"}
    assert set(found.risks()["state"]) == {"visit", "order"}


def test_a_restatement_that_no_state_shows_is_no_term_either():
    data, rng = orders(1000), np.random.default_rng(1)
    score = rng.normal(size=1000) + (data.sequence_attributes["age"].to_numpy() > 50)
    lost = score > 0.5
    data = with_columns(data, lost=lost, score=score, status=np.where(lost, "gone", "here"))
    for name in ("lost", "status"):
        rows = confirmed_rows(sm.explain(data, targets.outcome(name), **HISTORY))
        assert [row["condition"][:5] for row in rows] == ["“age”"]
    [row] = confirmed_rows(
        sm.explain(data.without_attributes("lost"), targets.outcome("score"), **HISTORY)
    )[:1]
    assert re.search("“age”.*“score” is (more|less) often above", row["sentence"])


def test_risks_and_aucs_agree_with_plain_counts(data):
    plain = replace(data, times=None)
    found = sm.explain(plain, targets.reaches("pay"), **HISTORY)
    ordered = ["pay" in path for path in plain if "order" in path]
    assert found.risks().row(0) == ("order", "yes", len(ordered), pytest.approx(np.mean(ordered)))
    steps = Steps.labelled(plain.split(0.5, seed=0)[1], found.target)
    p, first = found.hypothesis.beliefs.at_steps(steps), steps.data.positions[steps.event] == 0
    p, yes = np.where(steps.label, p, 1 - p)[first].round(5), steps.label[first] == 1
    area = mannwhitneyu(p[yes], p[~yes]).statistic / (yes.sum() * (~yes).sum())
    assert found.auc_by_step().row(0) == (1, "yes", first.sum(), pytest.approx(area))
    assert area > 0.55


def walks(seed, n=3000):
    """A first-order chain. Its long walks have more chances both to meet "b" and to reach "x"."""
    rng, paths = np.random.default_rng(seed), []
    for _ in range(n):
        paths.append([*rng.choice(list("abc"), rng.geometric(0.2)), *"x" * (rng.random() < 0.3)])
    return paths


def test_the_length_of_a_sequence_foretells_nothing():
    data = sm.Sequences.from_lists(walks(0))
    assert not sm.explain(data, targets.reaches("x"), **HISTORY).told


def test_a_long_sequence_gains_nothing_from_its_many_chances():
    rng = np.random.default_rng(0)
    outcome = rng.random(4000) < 0.5
    sequence = np.repeat(np.arange(4000), np.where(outcome, 12, 2))
    inside = rng.random(len(sequence)) < 0.1
    found = entries(inside, outcome[sequence], np.zeros_like(sequence), sequence, sequence)
    assert found.observed > 0.75
    assert found.comparable == pytest.approx(found.observed, abs=0.03)
    assert found.score.p_value(1) > 0.01


def test_a_sequence_without_comparable_ones_is_in_neither_rate():
    above, inside = np.repeat([1, 0, 0], 4), np.repeat([True, True, False], 4)
    came = np.array([1, 1, 1, 1, 1, 1, 0, 0, 1, 0, 0, 0], bool)
    found = entries(inside, came, above, np.arange(12), np.arange(12))
    assert (found.observed, found.comparable, found.n_unmatched) == (0.5, 0.25, 4)


def test_sentences_speak_of_yes_though_it_is_commoner():
    data = sm.Sequences.from_lists(["ab"] * 3, attributes={"won": ["Yes", "No", "Yes"]})
    assert targets.outcome("won").fitted(data).labels.texts == ["No", "Yes"]


def test_the_weights_sum_to_the_sequences():
    data = sm.Sequences.from_lists(walks(1, 200))
    assert Steps.labelled(data, targets.reaches("x").fitted(data)).weight.sum() == pytest.approx(
        200
    )


@pytest.mark.parametrize(
    "target", [None, targets.stop(), targets.wait(), targets.reaches("cancel")], ids=repr
)
def test_open_cases_mislead_nobody(target):
    assert not sm.explain(orders(12_000, days=60, effect=False), target, **HISTORY).told


@pytest.mark.parametrize("n_partitions", [1, 3])
def test_the_ranking_takes_the_logs_end_for_no_change(n_partitions):
    data = partition(orders(12_000, days=60, effect=False), n_partitions)
    findings = sm.explore(data, ["history"]).findings
    assert "near the log's end" in findings["by the date"].reason
    assert "confirmed" not in {finding.verdict for finding in findings.values()}


def test_a_true_change_over_time_is_still_told():
    before, after = orders(3000, 1), orders(3000, 2, effect=False)
    paths = [["visit", "help"] if i % 2 else path for i, path in enumerate(after)]
    times = [
        np.datetime64("2025-01-01") + (d + np.arange(len(p)) / 24) * DAY
        for d, p in zip(np.linspace(0, 100, 6000), [*before, *paths], strict=True)
    ]
    data = sm.Sequences.from_lists([*before, *paths], times=times)
    assert "the date is" in confirmed_rows(sm.explain(data, **HISTORY))[0]["condition"]


@pytest.mark.parametrize(
    "target", [None, targets.reaches("pay", timedelta(10)), targets.outcome("paid")], ids=repr
)
def test_a_run_is_saved_pickled_and_tested_again(data, target, tmp_path):
    result = sm.explore(data, ["history"], target=target)
    result.save(tmp_path / "run.json")
    result.report(tmp_path / "run.html")
    saved, page = sm.load(tmp_path / "run.json"), (tmp_path / "run.html").read_text("utf-8")
    assert saved.summary() == result.summary()
    new = orders(seed=5, effect=False)
    new = with_columns(new, paid=["pay" in path for path in new])
    new = replace(new, id_column=new.id_column + 10_000)
    again = sm.compare(new, saved.hypotheses)
    for key in ["stop", "wait"] if target is None else [target.key]:
        found = result.explanations[key]
        claim, _, figures = found.rows[0].sentence.partition(": ")
        assert f"{claim}. {capitalised(figures)}" in words_of(page)
        assert saved.explanations[key].cases(0, data) == found.cases(0) != []
        assert pickle.loads(pickle.dumps(found)).cases(0) == found.cases(0)
        assert again.explanations[key].rows[0].fate == "gone"


def test_a_retest_says_which_question_the_new_data_cant_answer():
    result = sm.explore(orders(), ["history"], target=targets.reaches("cancel"))
    new = orders(500, 7)
    new = new.take([i for i, path in enumerate(new) if "cancel" not in path])
    assert "Not tested again, whether a sequence reaches “cancel”" in repr(
        sm.compare(new, result.hypotheses)
    )


def test_a_target_of_ones_own_is_explained_and_saved(data, tmp_path):
    class Ends(Base):
        labels = sm.data.Alphabet(("on", "off"))

        def codes(self, data):
            return targets.stop().codes(data)

    result = sm.explore(data, ["history"], target=Ends())
    assert re.search("the label is (more|less) often “off”", result.summary())
    result.save(tmp_path / "run.json")
    assert sm.load(tmp_path / "run.json").summary() == result.summary()


@pytest.mark.parametrize(
    "target",
    [targets.stop(), targets.wait(), targets.reaches("pay"), targets.outcome("paid")],
    ids=repr,
)
def test_a_cluster_changes_nothing(data, target, client):
    here = sm.explain(data, target, **HISTORY)
    there = sm.explain(data, target, client=client, **HISTORY)
    assert there.summary() == here.summary()
    assert there.cases(0) == here.cases(0)


def test_other_test_data_has_its_own_end():
    found = sm.explain(orders(days=300), targets.stop(), test=orders(seed=3, days=20), **HISTORY)
    row = confirmed_rows(found)[0]
    assert row["observed"] == pytest.approx(0.2 if "“pro”" in row["condition"] else 0.5, abs=0.04)


def test_the_explanation_is_a_hypothesis_for_its_target(data):
    found = sm.explain(data, targets.stop(), **HISTORY)
    new = orders(seed=9)
    chain = sm.estimate(data, target=found.target)
    result = sm.compare(new, [found.hypothesis], baseline=chain, target=found.target)
    assert result.findings["explanation"].gain.bits == pytest.approx(found.gain_bits, abs=0.02)
    with pytest.raises(sm.InputError, match="target"):
        sm.compare(new, [found.hypothesis]).table()


LISTS = sm.Sequences.from_lists(
    ["ab", "acb", "ab"] * 10,
    attributes={"one": ["x"] * 30, "each": [[1, 2], [3, 1, 2], [2, 2]] * 10},
    states="abcz",
)


@pytest.mark.parametrize(
    ("data", "target", "words"),
    [
        (LISTS, targets.reaches("B"), "state.*'B'"),
        (LISTS, targets.reaches("z"), "No sequence reaches “z”.*another state"),
        (LISTS, targets.reaches("b"), "Every sequence reaches “b”"),
        (LISTS, targets.reaches("c", "3d"), "needs times.*time column"),
        (LISTS, targets.wait(), "needs times.*time column"),
        (LISTS, targets.outcome("onee"), "attribute.*'one'"),
        (LISTS, targets.outcome("one"), "is “x” in every sequence.*two values"),
        (LISTS, targets.outcome("each"), "belongs to events"),
        (LISTS.with_stops(False), targets.stop(), "with_stops"),
        (LISTS, "stop", r"targets\.stop\(\)"),
        (orders(50), targets.reaches("pay", "300d"), "watched for 300d.*shorter"),
        (orders(50), targets.reaches("pay", 3), "with its unit"),
        (sm.Sequences.from_lists(["ab"] * 9, times=[[1, 2]] * 9), targets.wait(), "equally long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_gives_the_cause_and_the_fix(data, target, words):
    with pytest.raises(sm.InputError, match=words):
        sm.explain(data, target, **HISTORY)


def test_the_commands_take_a_target(cli, data, tmp_path):
    data.write(log := tmp_path / "log.csv")
    options = "--target", "reaches:pay", "--within", "10d", "-m", "history"
    assert {"risks", "auc_by_step"} <= set(cli.json("explain", log, *options))
    assert cli("explore", log, *options).out.startswith("Whether a sequence reaches “pay”")
    assert "often stops" in cli("explain", log, "--target", "stop", "-m", "history").out
    assert "reaches:STATE" in cli("explain", log, "--within", "3d", status=2).err


def test_good_exams_lead_to_higher_education(real_data):
    found = sm.explain(sm.read(real_data / "mvad.csv.gz"), targets.reaches("HE"), **HISTORY)
    row = confirmed_rows(found)[0]
    assert row["condition"] == "“gcse5eq” is “yes”"
    assert (row["observed"], row["expected"]) == pytest.approx((0.56, 0.08), abs=0.03)


def test_what_builds_up_along_a_sequence_is_not_blamed_for_its_length():
    """Lengths are drawn apart from the states, so the step alone tells of a stop."""
    found = sm.explore(noise("a chain with a long tail", 8), seed=8).explanations["stop"]
    effects = found.hypothesis.beliefs.stage.effects
    confirmed = [
        e for e, row in zip(effects, found.rows, strict=False) if row.verdict == "confirmed"
    ]
    assert {term.feature.name for effect in confirmed for term in effect.terms} == {"the step"}
    assert len(confirmed) > 1
    assert list(found.told) == [1]


@pytest.mark.parametrize(
    ("codes", "words"),
    [
        (lambda data: data.transitions.target % 2, "each of the .* events"),
        (lambda data: data.lengths % 2, "each of the .* events"),
        (lambda data: data.codes, "whole numbers below 2"),
        (lambda data: data.codes / 10, "whole numbers below 2"),
        (lambda data: ["no"] * data.n_events, "whole numbers below 2"),
    ],
)
def test_codes_that_are_not_a_label_per_event_are_refused(codes, words):
    class Own(Base):
        labels = sm.data.Alphabet(["no", "yes"])

        def codes(self, data):
            return codes(data)

    with pytest.raises(sm.InputError, match=f"Own.codes must give .*{words}"):
        sm.explain(sm.Sequences.from_lists(["abcab", "cabc"] * 30), Own(), **HISTORY)


@pytest.mark.parametrize(("n_matched", "verdict"), [(1, "inconclusive"), (20, "confirmed")])
def test_an_outcome_is_not_confirmed_by_a_few_sequences_that_have_comparable_ones(
    n_matched, verdict
):
    def log(cells, first_id):
        rows = [(plan, flag, i < hits) for plan, flag, hits, n in cells for i in range(n)]
        plan, flag, wins = map(list, zip(*rows, strict=True))
        return sm.Sequences.from_lists(
            ["abw" if won else "abl" for won in wins],
            attributes={"plan": plan, "flag": flag},
            ids=range(first_id, first_id + len(rows)),
        )

    mined = [("p", "n", 250, 500), ("p", "y", 80, 100), ("q", "n", 20, 1000), ("q", "y", 25, 100)]
    held = [("p", "y", 200, 200), ("q", "n", 20, 1000), ("q", "y", n_matched, n_matched)]
    found = sm.explain(log(mined, 0), targets.reaches("w"), test=log(held, 5000), **HISTORY)
    row = found.rows[1]
    assert f"100% of {n_matched} sequence" in row.figures
    assert "(leaving out 200 with no comparable one)" in row.figures
    assert row.verdict == verdict
