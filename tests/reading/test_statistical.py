"""Files of Stata, SPSS and R. `samples/make.R` wrote those in that folder."""

import gzip
from datetime import date
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from installation_helpers import run_without
from reading_helpers import by_id, notes

import seqmine as sm

SAMPLES = Path(__file__).parent / "samples"
FILES = ["log.dta", "log.sav", "log.rds"]


@pytest.mark.parametrize("name", [*FILES, "two.RData"])
def test_labels_dates_and_missing_values(name):
    data = sm.read(SAMPLES / name, **({"sheet": "log"} if name == "two.RData" else {}))
    assert by_id(data) == {"1": ["ask", "pay"], "2": ["ask"]}
    assert [time.hour for time in data.clock] == [10, 11, 9]
    assert data.sequence_attributes.select("born", "n", "town", "sex").rows() == [
        (date(1990, 5, 1), 3, "Köln", "female"),
        (None, None, None, "male"),
    ]


def test_a_file_of_r_with_several_frames():
    with pytest.raises(sm.InputError, match=r"'log', 'panel'.*--sheet"):
        sm.read(SAMPLES / "two.RData")
    panel = sm.read(SAMPLES / "two.RData", sheet="panel")
    assert by_id(panel) == {"ann": ["job", "home"], "bob": ["school"]}


@pytest.mark.parametrize("ending", ["dta", "sav"])
def test_partly_labelled_columns(tmp_path, ending):
    frame = pd.DataFrame(
        {"id": [1, 2, 3, 4], "t1": [1, 1, 2, 2], "t2": [3] * 4, "age": [20, 30, 40, 99]}
    )
    states = {1: "job", 2: "home"}
    labels = {"t1": states, "t2": states, "age": {99: "or more"}, "id": {1: "Ann", 2: "Ann"}}
    write = getattr(pyreadstat, f"write_{ending}")
    write(frame, path := tmp_path / f"panel.{ending}", variable_value_labels=labels)
    data = sm.read(path)
    assert by_id(data) == {
        "Ann (1)": ["job", "3"],
        "Ann (2)": ["job", "3"],
        "3": ["home", "3"],
        "4": ["home", "3"],
    }
    assert data.sequence_attributes["age"].to_list() == [20, 30, 40, 99]
    assert "numbers of 'age'" in notes(data)


def test_what_spss_declares_missing_is_no_state(tmp_path):
    frame = pd.DataFrame({"case": [1, 1, 1], "state": [1, -9, 2]})
    labels = {"state": {1: "job", 2: "home", -9: "refused"}}
    path = tmp_path / "log.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"state": [-9]})
    assert sm.read(path).to_lists() == [["job", "home"]]


@pytest.mark.parametrize("name", FILES)
def test_packed_damaged_and_without_the_extra(read, name):
    content = (SAMPLES / name).read_bytes()
    if name != "log.rds":  # R has packed it.
        assert read(gzip.compress(content), name + ".gz").n_events == 3
    read.refuses(content[:200], "Can't read|cut short", name)
    ended = run_without(["pyreadstat", "rdata"], "describe", SAMPLES / name)
    assert ended.returncode == 2
    assert 'pip install ".[stats]"' in ended.stderr
