"""What real surveys have: several channels, skipped questions, dropping out and design columns."""

import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_hex, to_rgb

import seqmine as sm
from seqmine.typology import covariates, fit


def panel(paths, **columns):
    width = max(map(len, paths))
    rows = [[None if s == "." else s for s in path.ljust(width, ".")] for path in paths]
    frame = pl.DataFrame(rows, {f"t{i}": pl.String for i in range(width)}, orient="row")
    return frame.with_columns(pl.Series(*pair) for pair in columns.items()).with_row_index("id")


def read(paths, **options):
    return sm.Sequences.from_frame(panel(paths), gaps="state", **options)


@pytest.fixture(scope="module")
def by_family():
    """Types that only the second channel tells apart."""
    family = read(["mmmm"] * 12 + ["sssc"] * 8)
    return fit(sm.distances.join(read(["jjjj"] * 20), {"family": family}), 2)


def test_sentences_and_the_page_tell_every_channel(by_family, tmp_path):
    assert (
        "In “state” it has 100% of its steps in j. "
        "In “family” it has 75% of its steps in s and 25% in c."
    ) in by_family.sentences()[1]
    assert "A step of a path reads “state” & “family”." in by_family.notes()
    by_family.report(tmp_path / "types.html")
    assert "each state of “family” at each step" in (tmp_path / "types.html").read_text("utf-8")


@pytest.mark.parametrize("kind", ["distribution", "index", "modal"])
def test_panels_show_every_channel_with_its_legend(by_family, kind):
    def legends(ax):
        found = [own.get_legend() for own in ax.get_figure(root=True).axes]
        return [own and sorted(text.get_text() for text in own.get_texts()) for own in found]

    assert legends(by_family.plot(kind)) == [["j"], None, ["c", "m", "s"], None]
    one = by_family.plot(kind, channel="family", colours={"m": "red"})
    assert legends(one) == [None, ["c", "m", "s"]]
    with pytest.raises(sm.InputError, match="for one channel"):
        by_family.plot(kind, colours={"m": "red"})


@pytest.mark.parametrize("sort", ["start", "end", None, [0, 0, 0, 0]])
def test_a_row_of_an_index_plot_is_one_person_in_all_channels(sort):
    work, family = read(["aaab", "aaaa", "cccc", "cccc"]), read(["xxxx", "xxxy", "zzzz", "zzzz"])
    types = fit(sm.distances.join(work, {"family": family}), 2)
    axes = types.plot("index", sort=sort).get_figure(root=True).axes
    own = types.labels[0]
    last = [axes[own + shift].images[0].get_array()[:, -1] for shift in (0, 2)]
    assert sorted(zip(*last, strict=True)) == [(0, 1), (1, 0)]


def test_a_channel_file_is_read_like_the_first(cli, tmp_path):
    work, family = tmp_path / "work.csv", tmp_path / "family.csv"
    panel(["jjjj", "jjju"]).rename({"id": "nr"}).write_csv(work)
    panel(["sxsm", "s.ss"]).rename({"id": "nr"})[::-1].write_csv(family)
    options = "--sequence", "nr", "--missing", "x", "--columns", "t0:t2", "--costs", 2
    cli("distances", work, "--channel", family, *options, "-o", tmp_path / "d.csv")
    assert pl.read_csv(tmp_path / "d.csv").row(0)[1:] == (0, 0)


def test_saved_types_take_channels_from_files_of_other_names(by_family, cli, tmp_path):
    saved, work, wave = (tmp_path / name for name in ("types.json", "work.csv", "wave2.csv"))
    by_family.save(saved)
    panel(["jjjj"] * 3).write_csv(work)
    panel(["ssss", "smmm", "sscc"]).write_csv(wave)
    cli("typology", work, "--load", saved, "--channel", wave, "--labels", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["type"].to_list() == [1, 0, 1]
    assert "in order: 'family'" in cli("typology", work, "--load", saved, status=2).err


def test_spells_of_a_channel_are_expanded_too(cli, tmp_path):
    work, family = tmp_path / "work.csv", tmp_path / "family.csv"
    work.write_text("id,state,start,end\na,school,1,6\na,job,7,12\nb,job,1,12\n")
    family.write_text("id,state,start,end\na,single,1,12\nb,single,1,3\nb,wed,4,12\n")
    options = "--expand-spells", "step", "--method", "hamming", "-o", tmp_path / "d.csv"
    cli("distances", work, "--channel", family, *options)
    assert pl.read_csv(tmp_path / "d.csv").row(0)[1:] == (0, 6 + 9)
    with pytest.raises(sm.InputError, match="spells with ends"):
        sm.distances.join(sm.spells.expand(sm.read(work)), {"family": sm.read(family)})


def test_ids_are_not_matched_with_row_numbers():
    numbered = sm.Sequences.from_frame(panel(["aaa", "bbb", "ccc"]).drop("id"))
    with pytest.raises(sm.InputError, match="rows' numbers"):
        sm.distances.join(read(["aaa", "bbb", "ccc"])[1:], {"family": numbered})


def having(**attributes):
    n = len(next(iter(attributes.values())))
    return sm.Sequences.from_lists(["ab"] * n, attributes=attributes)


@pytest.mark.parametrize("values", [["never", "often"], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]])
def test_questions_that_the_same_people_skip_all_count(values):
    rng = np.random.default_rng(0)
    skipped, drawn = rng.random(900) < 0.5, rng.integers(len(values), size=900)
    faith = [None if s else "ab"[rng.integers(2)] for s in skipped]
    church = [None if s else values[i] for s, i in zip(skipped, drawn, strict=True)]
    labels = rng.random(900) < np.where(skipped, 0.5, 0.2 + 0.6 * drawn / drawn.max())
    found = covariates(having(faith=faith, church=church), labels)
    assert found.attributes == ("faith", "church")
    assert "church" in found.sentences()[0]
    assert "would be in type" in found.sentences()[0]
    assert "(missing)" not in found.table()["reference"]
    if "often" in values:
        assert found.table().filter(value="often")["effect"][1] == pytest.approx(0.6, abs=0.08)


def test_what_is_left_out_says_exactly_why():
    rng = np.random.default_rng(0)
    age, weights = rng.integers(20, 60, 400), rng.lognormal(size=400)
    data = having(
        idhous=rng.integers(1000, 10**6, 200).repeat(2),
        idle_hours=rng.integers(0, 99, 400),
        age=age,
        born=2000 - age,
        grossed=1126.8 * weights,
    ).with_weights(weights)
    found = covariates(data, np.arange(400) % 2)
    assert found.attributes == ("idle_hours", "age")
    assert "“born” is left out: it overlaps with age." in found.notes()
    assert "“grossed” is left out: it is the weight on another scale." in found.notes()
    assert covariates(data, np.arange(400) % 2, "grossed").attributes == ("grossed",)


@pytest.mark.parametrize("unseen", ["aa", "a......a"])
def test_types_made_by_what_was_not_observed_get_a_caution(unseen):
    types = fit(read(["aaaaaaaa"] * 12 + [unseen] * 8), 2)
    (caution,) = types.cautions()
    assert "from 2.0 steps on average in type 1 to 8.0 in type 0" in caution
    assert caution in types.sentences()
    assert not fit(read(["aaaa", "aa", "bbbb", "bb"] * 5), 2).cautions()


def test_a_gap_is_drawn_pale_and_last():
    legend = sm.plotting.index_plot(read(["a.b", "abb"])).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["a", "b", "(gap)"]
    colour = to_hex(legend.get_patches()[-1].get_facecolor())
    assert 0.8 < min(to_rgb(colour)) == max(to_rgb(colour)) < 1


def test_sequences_of_weight_0_are_accounted_for():
    types = fit(sm.Sequences.from_lists(["11", "11", "11", "22"], weights=[1, 1, 0, 1]), 2)
    assert "include 1 sequence of weight 0" in types.notes()[-1]
    assert "100% of its steps in state 1." in types.table()["sentence"][0]
    assert types.plot("index").get_ylabel() == "2 of 3 sequences, weighted"


def test_the_rate_of_one_sequence_is_not_drawn():
    data = sm.Sequences.from_lists(["bcc"] + ["abb"] * 15 + ["abc"] * 5)
    ax = sm.spells.transition_rates(data, by_step=True).plot()
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), [np.nan, np.nan, 0.25])


def coded(**columns):
    return sm.Sequences.from_lists(["ab", "cc"] * 300, attributes=columns), [0, 1] * 300


def test_a_code_for_missing_makes_no_amount_of_five_categories():
    rng = np.random.default_rng(0)
    origin = rng.choice([-7, 1, 2, 3, 4, 5], 600)
    abroad = np.where(origin < 0, -7, rng.integers(1, 4, 600))
    age = np.where(rng.random(600) < 0.1, -99, rng.integers(18, 53, 600))
    found = covariates(*coded(origin=origin, abroad=abroad, age=age))
    assert found.attributes == ("origin", "abroad", "age")
    rows = found.table().filter(attribute="origin")
    assert {*rows["value"], *rows["reference"]} == {"(missing)", *"12345"}
    assert found.table().filter(attribute="age")["value"][0] == f"+{age[age > 0].std():.2g}"
    assert "In “origin”, -7 is taken to mean missing." in found.notes()


@pytest.mark.parametrize("values", [(-1, 1), (-2, -1, 1, 2), (-5, 0, 5, 10), range(-3, 8)])
def test_a_scale_keeps_its_negative_numbers(values):
    found = covariates(*coded(mood=np.random.default_rng(0).choice(list(values), 600)))
    assert "is taken to mean missing" not in repr(found)


def test_many_codes_are_noted_as_an_amount_and_can_be_declared(cli, tmp_path):
    region = np.random.default_rng(0).integers(1, 9, 600)
    panel(["aa" if code == 4 else "bb" for code in region], region=1.0 * region).write_csv(
        file := tmp_path / "panel.csv"
    )
    options = file, "--n-types", 2, "--covariate", "region"
    assert "amounts: “region” (1 to 8)" in " ".join(cli.json("typology", *options)["notes"])
    rows = cli.json("typology", *options, "--categorical", "region")["covariates"]
    assert {row[key] for row in rows for key in ("value", "reference")} == set("12345678")
    assert "region" in cli("typology", *options, "--categorical", "regoin", status=2).err


def test_a_curved_effect_of_a_number_is_told_by_quarters():
    rng = np.random.default_rng(0)
    age, income = np.tile(np.arange(10, 90), 20), rng.normal(size=1600)
    types = rng.random(1600) < np.where((age < 30) | (age >= 70), 0.8, 0.2)
    found = covariates(having(age=age, born=2000 - age, income=income), types.astype(int))
    rows = found.table().filter(attribute="age", type="1")
    assert rows["value"].to_list() == ["30 to 49", "50 to 69", "70 to 89"]
    assert rows["effect"].to_list() == pytest.approx([-0.6, -0.6, 0], abs=0.07)
    assert found.table().filter(attribute="income")["reference"][0] == "as it is"
    assert "“born” is left out: it overlaps with age." in found.notes()


def test_no_explanation_rests_on_the_weight_on_another_scale():
    weights = np.random.default_rng(0).lognormal(size=400)
    data = having(grossed=1126.8 * weights).with_weights(weights)
    found = sm.explore(data, miners=["history"])
    assert found.run.reasons == {"grossed": "it is the weight on another scale"}
    assert not found.run.outcomes


def test_a_weight_of_a_few_strata_is_known_on_another_scale():
    weights = np.linspace(0.5, 2, 8).repeat(50)
    found = covariates(having(grossed=1126.8 * weights).with_weights(weights), np.arange(400) % 2)
    assert "“grossed” is left out: it is the weight on another scale." in found.notes()
