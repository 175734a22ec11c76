"""Input past a limit is refused before it fills the memory."""

import gzip
import json
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter
from reading_helpers import saved

import seqmine as sm
from seqmine.io import sources

CAPPED = """
import resource, sys
import seqmine as sm
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for path in sys.argv[1:]:
    try:
        sm.read(path)
    except sm.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory works on Linux.")
def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    def bomb(name, start, unit):
        part = gzip.compress(unit * (2**22 // len(unit)))
        return saved(tmp_path, gzip.compress(start) + part * 2000, name)  # 8 GB

    paths = [
        bomb("line.csv.gz", b"case,activity\n", b"x"),
        bomb("rows.csv.gz", b"case,activity\n", b"a" * 50 + b",b\n"),
        bomb("deep.xes.gz", b"<log>", b"<list>"),
        bomb("deep.jsonl.gz", b'{"a":' + b"[" * 10**5 + b"\n", b"{}\n"),
    ]
    done = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert ["which is the limit" in line for line in done.stdout.splitlines()] == [True] * 4


def test_line_length(read, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 100)
    monkeypatch.setattr(sources, "MAX_LINE", 1000)
    read.refuses("case,activity\nA," + "x" * 2000, "line of more than 1,000")
    read.refuses('<log a="' + "x" * 9000, "line of more than 1,000", "log.xes")


def test_a_json_list_may_be_one_long_line(read, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 100)
    monkeypatch.setattr(sources, "MAX_LINE", 1000)
    text = json.dumps([{"case": n // 2, "activity": "ab"[n % 2]} for n in range(10_000)])
    assert read(text, "log.json").to_lists() == [["a", "b"]] * 5000
    monkeypatch.setattr(sources, "MAX_DOCUMENT", len(text) - 1)
    read.refuses(text, "characters of JSON, which is the limit", "log.json")


def test_unpacked_size_of_archives_and_workbooks(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "FREE_UNPACKED", 1000)
    for name in ("a.zip", "a.xlsx"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("log.csv", "x" * 10**6)
        with pytest.raises(sm.InputError, match="unpacks to more"):
            sm.read(tmp_path / name)


def test_a_stray_cell_in_the_corner_of_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "case")
        sheet.write("XFD1048576", "x")
    with pytest.raises(sm.InputError, match="17,179,869,184 cells"):
        sm.read(tmp_path / "a.xlsx")


def test_number_of_columns(read):
    read.refuses("a," * 20_000 + "\n", "limit is 16,384")


def test_xml_entities_are_never_expanded_or_fetched(read, tmp_path):
    other = saved(tmp_path, "other text", "other.txt")
    body = '<log><trace><event><string key="concept:name" value="&e;"/></event></trace></log>'
    for entity in ('"ha"', f'SYSTEM "{other.as_uri()}"'):
        read.refuses(f"<!DOCTYPE log [<!ENTITY e {entity}>]>{body}", "DOCTYPE", "log.xes")
    read.refuses(body, "undefined entity", "log.xes")
