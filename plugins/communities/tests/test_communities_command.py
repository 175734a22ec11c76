import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from seqmine_communities import commuters, fit, select

import seqmine as sm

DATA = commuters(120, 3, n_places=30).data
GRID = {place: (number % 6, number // 6) for number, place in enumerate(DATA.states)}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.write("visits.csv")
    rows = [(place, 50 + y / 100, 8 + x / 100) for place, (x, y) in GRID.items()]
    pl.DataFrame(rows, ["place", "lat", "lon"], orient="row").write_csv("places.csv")


def test_it_chooses_the_number_of_topics(cli):
    found = cli.json("communities", "visits.csv", "--max-topics", 4, "--model", "slda")
    assert len(found["table"]) == 3
    assert [row["topics"] for row in found["selection"] if row["chosen"]] == [3]
    assert len(found["hours"]) == 3 * 24
    assert "more may predict better" in cli("communities", "visits.csv", "--max-topics", 2).out


def test_it_writes_files_and_applies_saved_topics(cli, tmp_path):
    options = "--topics 3 --memberships who.csv --save topics.json --coordinates places.csv"
    plots = "--plot map.png --plot-hours hours.png --plot-trace trace.png"
    cli("communities", "visits.csv", *options.split(), *plots.split())
    assert {path.stem for path in tmp_path.glob("*.png")} == {"map", "hours", "trace"}
    again = cli.json("communities", "visits.csv", "--load", "topics.json")["table"]
    assert [row["topic"] for row in again] == pl.read_csv("who.csv")["topic"].to_list()


def test_saved_topics_say_when_they_do_not_know_the_places(cli):
    fit(DATA, 2, sweeps=2).save("topics.json")
    assert cli.json("communities", "visits.csv", "--load", "topics.json")["notes"] == []
    commuters(5, n_places=500).data.write("others.csv")
    assert "don't know the place" in cli("communities", "others.csv", "--load", "topics.json").out


def test_louvain(cli):
    table = cli.json("communities", "visits.csv", "--model", "louvain")["table"]
    assert sum(row["travellers"] for row in table) == 120


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model louvain --topics 3", "no use for --topics"),
        ("--model louvian", "louvain"),
        ("--coordinates places.csv", "--plot"),
        ("--load topics.json --days weekends", "no use for --days"),
        ("--topics 2 --coordinates places.csv --plot a.png --memberships places.csv", "an input"),
    ],
)
def test_mistakes_are_refused(cli, options, message):
    assert message in cli("communities", "visits.csv", *options.split(), status=2).err


def test_the_command_imports_nothing_heavy():
    code = "import sys, seqmine_communities.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_map_puts_places_at_their_coordinates():
    found = fit(DATA, 3, sweeps=20)
    (pies,) = found.plot_map(GRID).collections
    assert set(map(tuple, pies.get_offsets().tolist())) == set(GRID.values())
    ax = found.plot_map(pl.read_csv("places.csv")[1:])
    assert np.allclose(ax.collections[0].get_offsets().max(axis=0), [8.05, 50.04])
    assert ax.get_title("left") == "Places without coordinates: 1"
    with pytest.raises(sm.InputError, match="first column"):
        found.plot_map({"moon": (0, 0)})


def test_plots_keep_labels_as_text():
    found = fit(DATA.rename({place: f"$\\no{place}$" for place in DATA.states}), 13, sweeps=4)
    for ax in (found.plot(), found.plot_hours(), select(DATA, [1, 2], sweeps=4).plot()):
        ax.figure.canvas.draw()
    assert found.plot_hours().get_legend().get_texts()[-1].get_text() == "2 more"
