"""Explanations of data with awkward shapes, and words that could be read wrongly."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from pages_helpers import first_screen, page_of, words_of

import seqmine as sm
from seqmine.effects.clauses import condition
from seqmine.effects.model import Effect, Groups, Source
from seqmine.effects.quoting import labels_in
from seqmine.effects.sentences import claim
from seqmine.history import past, times
from seqmine.history.attributes import Attribute
from seqmine.history.miner import HistoryMiner
from seqmine.mining.features import FIRST_NAMED, Term
from seqmine.mining.phrases import duration, round_durations

N = 400
EVEN = np.arange(N) % 2 == 0


def planted(members, **options):
    """After "a", the members mostly go on to "d"."""
    rng = np.random.default_rng(0)
    paths = rng.choice(list("abcd"), (N, 12))
    for t in range(11):
        paths[members & (paths[:, t] == "a") & (rng.random(N) < 0.7), t + 1] = "d"
    return sm.Sequences.from_lists(paths.tolist(), **options)


def test_a_list_of_one_row_tells_the_effect_and_not_many_small_ways():
    data = planted(EVEN, attributes={"plan": np.where(EVEN, "p", "q").tolist()})
    [row] = sm.explain(data, max_effects=1, miners=["history", "subgroups"]).told.values()
    assert row.claim.startswith("after “a”, when “plan” is")


def test_a_change_in_time_is_told_where_times_are_plain_numbers():
    data = planted(np.arange(N) >= 250, times=100 * np.arange(N)[:, None] + np.arange(12))
    found = sm.explain(data, miners=["history"])
    assert "the time is" in found.told[1].condition
    [term] = found.hypothesis.beliefs.stage.effects[0].conditions
    assert min(abs(term.low), abs(term.high)) == pytest.approx(25_000, abs=600)


def test_a_range_without_an_end_holds_infinity():
    term = Term(Attribute("ratio", "number"), low=4)
    assert term.holds(np.array([3, 4, np.inf, np.nan])).tolist() == [False, True, True, False]


def test_a_negative_duration_has_a_large_unit_too():
    assert duration(float(round_durations(np.array([-541_237.0]))[0])) == "-6.3 days"


def described(words):
    """The term of a miner's group."""
    return Term(Groups(sm.groups.previous(), (0,), "found", "miner", (words,)), (FIRST_NAMED,))


def test_a_count_is_not_joined_to_another_state():
    has_a, has_b = (Term(past.Count(state), low=1) for state in "ab")
    assert condition([has_a, has_b]) == "the sequence has had “a” and “b”"
    assert condition([has_a, Term(past.Count("b"), high=2)]) == (
        "the sequence has had “a” and has had “b” at most once"
    )


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        (
            ["“plan” is “p” and it is before 11:00", Term(times.Hour(), low=8)],
            "“plan” is “p” and it is between 8:00 and 10:59",
        ),
        (
            [Term(times.Hour(), low=15, high=19), "it is not a Saturday or Sunday"],
            "it is between 15:00 and 18:59 on a weekday",
        ),
        (
            [Term(past.Recency("a"), low=1), "it is May", Term(past.Recency("b"), low=1)],
            "the previous state was neither “a” nor “b” and it is May",
        ),
        (
            ["“plan” is not “p” or it is before 9:00", Term(times.Hour(), low=8)],
            "it is 8:00 or later and either “plan” is not “p” or it is before 9:00",
        ),
        (
            ["“note” is “late and it is before 9:00”", Term(times.Hour(), low=8)],
            "“note” is “late and it is before 9:00” and it is 8:00 or later",
        ),
    ],
)
def test_a_condition_says_each_thing_once(terms, words):
    assert condition([described(t) if isinstance(t, str) else t for t in terms]) == words


@pytest.mark.parametrize(
    "label",
    ["late and it is “urgent”", "late or it is „dringend“", "27” and it is new", "x is none of y"],
)
def test_a_label_is_not_read_as_part_of_the_sentence(label):
    hour, words = Term(times.Hour(), low=8), "“note” is “{}” and “plan” is “p”"
    group, plain = described(words.format(label)), described(words.format("x"))
    assert condition([group, hour]) == f"“note” is “{label}”, “plan” is “p” and it is 8:00 or later"
    assert group.feature.plainness == plain.feature.plainness
    assert labels_in(str(group)) == ["note", label, "plan", "p"]


@pytest.mark.parametrize("label", ["a” or “b” is “c", "late and it is “urgent"])
def test_a_term_of_the_past_is_one_clause_whatever_its_label(label):
    words = condition([Term(past.Count(label), low=1), Term(times.Hour(), low=8)])
    assert words == f"the sequence has had “{label}” and it is 8:00 or later"


def test_a_label_is_not_the_subject_of_a_claim():
    effect = Effect((Term(Source(("the sequence editor",)), (FIRST_NAMED,)),), (), 1)
    words = claim(effect, SimpleNamespace(slots={FIRST_NAMED: []}), sm.targets.stop())
    assert words == "after “the sequence editor”, the sequence more often stops"


def test_a_trip_is_not_said_to_have_had_a_station():
    trips = sm.Sequences.from_lists(["ab", "bc", "ca"] * 20)
    assert not [f for f in HistoryMiner().features(trips) if isinstance(f, past.Count)]


def test_a_slight_difference_is_no_finding_of_the_first_screen(tmp_path):
    data = planted(EVEN, attributes={"plan": np.where(EVEN, "p", "q").tolist()})
    found = sm.explain(data, max_effects=1, miners=["history"])
    [row] = found.told.values()
    rates = replace(row.measured.rates, observed=0.2639, expected=0.2608)
    slight = replace(row, measured=replace(row.measured, rates=rates))
    html = page_of(replace(found, rows=(slight,)), tmp_path)
    assert "Nothing was found that says much more about what comes next" in first_screen(html)
    assert "held up" not in first_screen(html)
    assert "1 difference beyond chance, but very small" in words_of(html)
    faded = replace(slight, before=row.measured, fate="changed")
    assert replace(found, rows=(faded,)).told


def test_a_rival_says_which_of_several_terms_it_would_replace():
    plan, is_old = np.where(EVEN, "p", "q").tolist(), np.arange(N) % 4 < 2
    data = planted(EVEN & is_old, attributes={"plan": plan, "twin": plan, "old": is_old.tolist()})
    sentence = sm.explain(data, miners=["history"]).told[1].sentence
    assert "could as well be that “twin” is “p” (in place of: “plan” is “p”)" in sentence


def test_a_row_that_a_rival_beats_is_still_told_with_that_rival(tmp_path):
    plan = np.where(EVEN, "p", "q")
    data = planted(EVEN, attributes={"plan": plan.tolist(), "twin": plan.tolist()})
    parted = np.where(np.arange(N) % 10 == 0, "q", plan).tolist()
    test = planted(EVEN, attributes={"plan": parted, "twin": plan.tolist()}, ids=range(N, 2 * N))
    found = sm.explain(data, test=test, miners=["history"])
    words = "The gap is beyond chance, but another condition fits it better. It is that “twin”"
    assert words in first_screen(html := page_of(found, tmp_path))
    assert 'class="example"' in html.partition("<article")[2].partition("</article>")[0]
    row = found.told[1]
    assert row.verdict == "inconclusive"
    assert "It predicts better to say that “twin”" in row.sentence
    assert row.sentence.startswith("Not the best condition: ")


def test_the_one_time_of_a_path_is_no_tie(tmp_path):
    paths = enumerate(planted(EVEN).to_lists())
    rows = (f"{n},{'pq'[n % 2]},2024-01-01 10:00,{';'.join(path)}\n" for n, path in paths)
    (tmp_path / "paths.csv").write_text("id,plan,timestamp,path\n" + "".join(rows))
    data = sm.read(tmp_path / "paths.csv")
    assert data.has_times
    assert "same time" not in sm.explain(data, miners=["history"]).told[1].sentence


def test_test_data_without_a_needed_attribute_is_named_as_the_cause():
    data = planted(EVEN, attributes={"plan": EVEN.tolist()})
    with pytest.raises(sm.InputError, match="“plan”, which this data lacks"):
        sm.explain(data, test=planted(~EVEN), miners=["history"])


def test_explore_goes_on_without_an_attribute_that_the_test_data_lacks():
    data = planted(EVEN, attributes={"plan": EVEN.tolist()})
    result = sm.explore(data, ["history", "subgroups"], test=planted(~EVEN))
    assert "plan" not in " ".join(result.explanations["next"].table()["condition"])


def test_figures_from_the_searched_data_are_not_called_unseen():
    data = planted(EVEN, attributes={"plan": EVEN.tolist()})
    notes = " ".join(sm.explain(data, test=data, miners=["history"]).notes())
    assert "No row can be confirmed" in notes
    assert "played no part" not in notes


def test_examples_of_what_comes_instead_show_the_state_that_the_sentence_names():
    rng = np.random.default_rng(0)
    chances = {"p": [0, 0.44, 0.14, 0.14, 0.14, 0.14], "q": [0.6, 0.02, 0.095, 0.095, 0.095, 0.095]}
    plan = ["p", *"qqqq"] * 400
    paths = [["a", rng.choice(list("bcdefg"), p=chances[own])] for own in plan]
    data = sm.Sequences.from_lists(paths, attributes={"plan": plan})
    row = sm.explain(data, miners=["history"]).told[1]
    assert "less often “b”" in row.claim
    assert "It is more often “c”" in row.figures
    assert {one.states for one in row.measured.illustration.examples} == {("a", "c")}


class SpellsOnly(HistoryMiner):
    def features(self, data):
        return [one for one in super().features(data) if isinstance(one, past.Spell)]

    def mine(self, data, *, rng, budget):
        yield sm.Hypothesis("any", sm.beliefs.uniform())


def test_a_panels_busy_months_dont_make_long_spells_seem_fragile():
    """Only late in the year can a spell be long. Everyone moves more then, but the long less."""
    rng, n = np.random.default_rng(0), 6000
    states, spells = np.zeros((n, 12), int), np.ones(n)
    for month in range(1, 12):
        moves = rng.random(n) < (np.where(spells >= 8, 0.15, 0.3) if month >= 8 else 0.02)
        states[:, month] = states[:, month - 1] ^ moves
        spells = np.where(moves, 1, spells + 1)
    frame = pl.DataFrame(np.array(["a", "b"])[states], [f"t{month}" for month in range(12)])
    data = sm.Sequences.from_frame(frame.with_row_index("id"))
    found = sm.explain(data, miners=[SpellsOnly()])
    first = found.rows[0]
    assert "in a row" in first.condition
    assert first.measured.gain.bits > 0
    assert first.verdict == "inconclusive"
