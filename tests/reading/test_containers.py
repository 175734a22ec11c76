"""The same data in every container and form."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys
import unicodedata
import zipfile
from datetime import date, datetime, time

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from reading_helpers import by_id, contents, notes, saved

import seqmine as sm
from seqmine.io import sources

TABLES = {
    "events": "case,activity,timestamp,cost\nA,café,2024-01-13 10:00,1.5\nA,x,2024-01-14,2\n",
    "trips": "bike,from,to,cost\nA,café,x,1.5\nB,x,y,2\n",
    "wide": "id,cost,t1,t2\nA,1.5,café,x\nB,2,x,y\n",
    "paths": "id,path,cost\nA,café>x,1.5\nB,x>y,2\n",
    "baskets": "customer,basket,item,cost\nA,1,café,1.5\nA,1,x,2\n",
    "intervals": "sequence,event,start,end\nA,café,1.5,3\nA,x,2,2\n",
}
FORMS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: "\n".join(
        f'"{line}"'.replace(",", '", "') for line in text.splitlines()
    ),
    "title": lambda text: "Report for 2024,,,\nExported by,someone\n\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "comments": lambda text: "# a, b\n" + text.replace("\n", "\n# it's, \"a, b, c\n"),
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n  \n"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "header twice": lambda text: text + text.splitlines()[0],
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("layout", TABLES)
def test_each_layout_in_each_form(read, layout):
    expected = contents(read(TABLES[layout]))
    for name, form in FORMS.items():
        assert contents(read(form(TABLES[layout]))) == expected, name


def test_headers_in_any_case_and_none_at_all(read):
    assert read(" CASE ID ,Activity\nA,x\n", state="activity").ids == ("A",)
    assert by_id(read("A,x\n", header=False, sequence="column_1", state="column_2")) == {"A": ["x"]}
    assert read("page\na, b\nc\n", sequence="none").to_lists() == [["a, b", "c"]]


def test_another_encoding_must_be_named(read):
    content = TABLES["events"].encode("cp1252")
    read.refuses(content, "--encoding cp1252")
    assert "café" in read(content, encoding="cp1252").states
    read.refuses(content, "no encoding", encoding="western")


def test_stray_quotes_are_text(read):
    assert read('case,activity\nA,5" disk\nA,3" disk\n').to_lists() == [['5" disk', '3" disk']]


def test_typed_containers(read, tmp_path):
    rows = [
        {"case": 7, "event": 2, "time": "2024-01-14", "about": {"cost": 1.5}},
        {"case": 7, "event": 1, "time": "2024-01-13", "late": "01"},
    ]
    pl.DataFrame(rows).write_parquet(tmp_path / "log[1].parquet")
    for data in (
        sm.read(tmp_path / "log[1].parquet"),
        read(gzip.compress((tmp_path / "log[1].parquet").read_bytes()), "log.parquet.gz"),
        read("\n\n".join(map(json.dumps, rows)), "log.jsonl"),
        read(json.dumps(rows, indent=1), "log.json"),
    ):
        assert by_id(data) == {"7": ["1", "2"]}
        assert data.event_table(["about.cost", "late"]).rows() == [(None, "01"), (1.5, "01")]
    assert read('{"case": 1, "event": "a", "x": NaN}', "log.jsonl").attributes == ()
    read.refuses('{"case": 1}\n\n{"case": \n{"case": 2}\n', "line 3", "log.jsonl")


def test_excel(tmp_path):
    path = tmp_path / "log.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
        sheet = book.add_worksheet("log")
        sheet.write_row(1, 0, ["A title"])
        sheet.write_row(3, 0, ["Case", "Activity", "Timestamp", "cost"])
        sheet.write_row(4, 0, [7, "NA", datetime(2024, 2, 1, 10, 30), 1.5])
        sheet.write_row(5, 0, [7, "null", datetime(2024, 1, 2), 2])
        sheet.write_row(6, 0, ["007", "01", datetime(2024, 1, 2), 2])
        other = book.add_worksheet("other")
        other.write_row(0, 0, ["case", "event", "time"])
        other.write_row(2, 0, ["A", "x", "soon"])
    with pytest.raises(sm.InputError, match="--sheet"):
        sm.read(path)
    with pytest.raises(sm.InputError, match="row 3"):
        sm.read(path, sheet="other")
    data = sm.read(path, sheet="log")
    assert by_id(data) == {"7": ["null", "NA"], "007": ["01"]}
    assert (data.times[1], data.event_attributes["cost"][1]) == (datetime(2024, 2, 1, 10, 30), 1.5)


def test_excel_with_the_time_of_day_in_its_own_column(tmp_path):
    days, hours = [date(2024, 1, 14), date(2024, 1, 13)], [time(8), time(9)]
    frame = pl.DataFrame({"case": "A", "activity": ["y", "x"], "date": days, "time": hours})
    frame.write_excel(tmp_path / "log.xlsx")
    assert sm.read(tmp_path / "log.xlsx").times[0] == datetime(2024, 1, 13, 9)


XES = """<?xml version="1.0"?><x:log xmlns:x="http://www.xes-standard.org/">
<global scope="event"><string key="concept:name" value="default"/></global>
<trace><string key="concept:name" value="NA"/><int key="age" value="30"/>
<event><string key="concept:name" value="a &amp; b"><string key="concept:name" value="no"/></string>
 <string key="lifecycle:transition" value="start"/><date key="time:timestamp" value="2024-01-13T10:00:00+01:00"/></event>
<event><string key="concept:name" value="a &amp; b"/><string key="room" value="1"/>
 <string key="lifecycle:transition" value="complete"/><date key="time:timestamp" value="2024-01-13T11:00:00.5+01:00"/></event>
</trace><trace/><trace><event><string key="concept:name" value="01"/>
 <date key="time:timestamp" value="2024-01-13T10:00:00Z"/></event><string key="concept:name" value="NA"/></trace></x:log>"""  # noqa: E501


@pytest.mark.parametrize("block", [50, 10_000])
def test_xes(read, monkeypatch, block):
    monkeypatch.setattr(sources, "BLOCK", block)
    data = read(XES, "log.xes")
    assert by_id(data) == {"NA": ["a & b"], "NA#2": ["01"]}
    assert data.event_table(["age", "room"]).rows() == [(30, "1"), (None, None)]
    assert data.clock.dt.hour().to_list() == [11, 10]
    assert "1 trace with no events" in notes(data)
    read.refuses(XES.replace("00:00Z", "noon"), "line 8", "log.xes")
    read.refuses("<log><trace><event/></trace></log>", "--state", "log.xes")
    read.refuses(XES[:-20], "not XML", "log.xes")


def test_folders_globs_and_archives(tmp_path):
    parts = {"part-10.csv": "Activity;Case\nc;A\n", "part-2.csv": "case,activity\nA,a\nA,b\n"}
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, text in (parts | {"README.md": "About", "_SUCCESS": ""}).items():
            archive.write(saved(tmp_path / "logs", text, name), name)
    for source in (tmp_path / "logs", tmp_path / "logs/*.csv", tmp_path / "all.zip"):
        assert by_id(sm.read(source)) == {"A": ["a", "b", "c"]}
    assert len(sm.read(tmp_path / "logs", sequence="file")) == 2
    saved(tmp_path / "logs", "case,what\nA,x\n", "part-11.csv")
    with pytest.raises(sm.InputError, match=r"part-11\.csv lacks 'activity'"):
        sm.read(tmp_path / "logs")
    with pytest.raises(sm.InputError, match="no file"):
        sm.read(tmp_path / "*.tsv")


@pytest.mark.parametrize("text", [TABLES["events"], "café,x\n", XES.replace('01"', 'café"')])
def test_standard_input(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(text.encode()))))
    assert "café" in sm.read("-").states


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.jsonl", "a.xes", "a.zip", "a"])
@pytest.mark.parametrize(
    "content",
    [b"", b"\0\1\2\xff" * 9, gzip.compress(b"case,event\n" * 99)[:-12]],
    ids=["empty", "binary", "cut gzip"],  # A gzip holds the time, and workers must agree on ids.
)
def test_damaged_files_get_a_message(read, name, content):
    read.refuses(content, name, name)


def test_read_table_tells_whether_there_is_a_header(tmp_path):
    def table(text, **options):
        return sm.data.read_table(saved(tmp_path, text), **options).rows()

    assert table("# links\n\na\tb\nb\tc\n") == [("a", "b"), ("b", "c")]
    assert table("name,lat\n01,52.5\n") == [("01", "52.5")]
    assert table("source,target\na,b\n") == [("a", "b")]
    assert table("a,b\nb,\n", header=True) == [("b", None)]


AWKWARD = [" a", "a ", " ", "é", "", "#c", "'=x", "a,b", 'q"', '"q"', "l\nm"]
CELLS = st.sampled_from(["a", "a", "b", "activity_one", "activity_two", *AWKWARD])
TIMES = st.tuples(
    st.datetimes(datetime(1000, 1, 1)),
    st.sampled_from(["minutes", "seconds", "milliseconds", "auto"]),
)


@given(
    st.lists(st.tuples(st.sampled_from("AB"), CELLS, TIMES, CELLS), max_size=20),
    st.sampled_from(["", "Z", "-03:30"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_the_size_of_blocks_changes_nothing(tmp_path_factory, rows, zone, quoting):
    text = io.StringIO()
    rows = [("A", "a", (datetime(2024, 2, 29), "auto"), "a")] * 3 + rows
    lines = [(case, state, at.isoformat("T", to) + zone, x) for case, state, (at, to), x in rows]
    csv.writer(text, quoting=quoting).writerows([("case", "activity", "time", "x"), *lines])
    path = saved(tmp_path_factory.getbasetemp(), text.getvalue())
    expected = contents(sm.read(path))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "BLOCK", 90)
        assert contents(sm.read(path)) == expected


@pytest.mark.parametrize(
    "time", ["2023-02-29 10:00", "2024-04-31 10:00", "2024-01-01 24:00", "2024-01-01 10:00Z"]
)
def test_a_bad_time_in_a_later_block_is_named_with_its_row(read, monkeypatch, time):
    monkeypatch.setattr(sources, "BLOCK", 60)
    rows = "A,a,2024-02-29 10:00\n" * 20
    read.refuses(f"case,activity,time\n{rows}A,a,{time}\n{rows}", f"row 22.*{time}")


@pytest.mark.parametrize("space", [" ", "\t", "\xa0", "\u3000"])
@pytest.mark.parametrize("row", ["_A,a,1", "A_,a,1", "A,_a,1", "A,a_,1", "A,a,_1", "A,a,1_"])
def test_one_stray_space_in_a_later_block_is_taken_off(read, monkeypatch, space, row):
    monkeypatch.setattr(sources, "BLOCK", 30)
    rows = "A,a,1\n" * 10
    data = read(f"case,activity,time\n{rows}{row.replace('_', space)}\n{rows}")
    assert by_id(data) == {"A": ["a"] * 21}


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize("last", ["", "B, a ,1,1\n", "# the end\n", 'B , "a" ,1,1\n'])
def test_spaces_within_quotes_belong_to_the_label(read, monkeypatch, in_blocks, last):
    if in_blocks:
        monkeypatch.setattr(sources, "BLOCK", 45)
    rows = 'A,"a "," 1"," 5"\nA," a",2,"10"\nA,a,3," "\n"A ","a",1,7\n'
    data = read("case,activity,time,price\n" + rows * 3 + last)
    expected = {"A": ["a "] * 3 + [" a"] * 3 + ["a"] * 3, "A ": ["a"] * 3}
    assert by_id(data) == expected | ({"B": ["a"]} if "B" in last else {})
    assert data.event_attributes["price"][:4].to_list() == [5, 5, 5, 10]


@given(st.lists(st.tuples(*[st.text('ab" ', max_size=4).map("x{}".format)] * 2), min_size=1))
def test_a_quote_within_a_cell_is_text(tmp_path_factory, rows):
    text = "case,activity\n" + "".join(f"{case},{state}\n" for case, state in rows)
    expected = {}
    for case, state in rows:
        expected.setdefault(case.strip(), []).append(state.strip())
    assert by_id(sm.read(saved(tmp_path_factory.getbasetemp(), text))) == expected


def test_comments_among_the_rows_leave_their_numbers_alone(read, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 30)
    rows = "# a, b, c\n#7,a,1\n#\n" * 9
    data = read(f"case,activity,time\nA,b,0\n{rows}")
    assert by_id(data) == {"A": ["b"], "#7": ["a"] * 9}
    assert data.origin.notes[0] == "Skipped 18 comments among the rows."
    read.refuses(f"case,activity,time\nA,b,0\n{rows}A,b,soon\n", "row 30.*soon")
    for n in range(1, 40):  # Some blocks are nothing but comments, and some start with one.
        read.refuses("case,activity,time\nA,b,0\n" + "# no\n" * n + "A,b,x\n", f"row {n + 3}:")


def test_parts_that_are_empty_repeated_or_timed_unlike_the_first(tmp_path):
    saved(tmp_path, "", "0.csv")
    first = saved(tmp_path, "case,activity\nA,a\n", "1.csv")
    data = sm.read([tmp_path, first])
    assert (by_id(data), notes(data)) == ({"A": ["a"]}, "Skipped 1 empty file.")
    saved(tmp_path, "case,activity,time\nA,c,2\nA,b,1\n", "2.csv")
    with pytest.raises(sm.InputError, match="first file lacks"):
        sm.read(tmp_path)
    assert by_id(sm.read(tmp_path, time="none")) == {"A": ["a", "c", "b"]}


def test_xes_takes_the_encoding_that_is_named(read):
    content = XES.replace('"01"', '"€"').encode("cp1252")
    assert "€" in read(content, "log.xes", encoding="cp1252").states


def test_a_quotation_in_tsv_is_text(read):
    data = read('case\tactivity\nA\t"Weird" song\nA\t"a\t""b"" c"\n', "log.tsv")
    assert data.to_lists() == [['"Weird" song', 'a\t"b" c']]


def test_a_wide_table_is_told_from_lines_without_an_ending(read):
    assert by_id(read("id,t1,t2\np,1,2\nq,2,1\n", "input")) == {"p": ["1", "2"], "q": ["2", "1"]}
    assert read("Jul.93,Aug.93\na,b\n", "input").to_lists() == [["a", "b"]]
    assert read("p1,p2\np3,p4\n", "input").to_lists() == [["p1", "p2"], ["p3", "p4"]]


def test_a_json_list_may_have_the_nan_that_python_writes(read):
    text = '[{"case": 1, "event": "NaN: a", "cost": NaN}, {"case": 2, "event": "b", "cost": 3}]'
    data = read(text, "log.json")
    assert data.to_lists() == [["NaN: a"], ["b"]]
    assert data.sequence_attributes["cost"].to_list() == [None, 3]
    read.refuses(text.replace("3}", "3},"), "malformed at character", "log.json")
