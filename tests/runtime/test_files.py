import csv

import polars as pl
import pytest

import seqmine as sm
from seqmine.runtime.files import protecting, replacing, write_table


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "kept.csv"
    path.write_text("old")

    def fail():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(sm.InputError, match="No space left"):
        fail()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_input_is_protected_under_any_name(tmp_path):
    path, link = tmp_path / "in.csv", tmp_path / "link.csv"
    path.write_text("old")
    link.symlink_to(path)
    with protecting([path]), pytest.raises(sm.InputError, match="is an input"):
        write_table(pl.DataFrame({"a": [1]}), link)
    assert path.read_text() == "old"


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    table = pl.DataFrame({"=a": ["=1+1", "@x"], "b": [["+1", "c"], ["-d"]], "n": [-1, 2]})
    write_table(table, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        rows = list(csv.reader(file))
    assert rows == [["'=a", "b", "n"], ["'=1+1", "'+1, c", "-1"], ["'@x", "'-d", "2"]]


@pytest.mark.parametrize("name", ["log.csv", "log.tsv"])
def test_spaces_around_labels_survive(tmp_path, name):
    attributes = {"plan": ["pro", None], "age": [1.5, None]}
    data = sm.Sequences.from_lists([[" a", "a"], ["a ", "b"]], attributes=attributes)
    data.write(tmp_path / name)
    again = sm.read(tmp_path / name)
    assert again.to_lists() == data.to_lists()
    assert again.sequence_attributes.equals(data.sequence_attributes)
