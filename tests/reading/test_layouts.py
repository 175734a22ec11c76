from datetime import datetime

import polars as pl
import pytest
from reading_helpers import by_id, notes

import seqmine as sm

TRIPS = """card,start_time,start_station_id,end_time,end_station_id,end_lat,duration,plan
c,2024-01-13 10:00,01,2024-01-13 10:20,1,52.5,20,pro
c,2024-10-27 02:50,1,2024-10-27 02:05,01,52.4,15,free
"""


def test_a_trip_is_a_sequence_of_two_events(read):
    data = read(TRIPS)
    assert (data.to_lists(), data.units.to_list()) == ([["01", "1"], ["1", "01"]], ["c", "c"])
    assert data.times.dt.minute().to_list() == [0, 20, 50, 50]
    assert "1 trip with an end before the start" in notes(data)


def test_what_is_known_on_arrival_is_not_known_at_the_source(read):
    data = read(TRIPS)
    known = data.event_table(data.attributes, data.transitions.event)
    assert known.to_dict(as_series=False) == {
        "plan": ["pro", "free"], "end_lat": [None, None], "duration": [None, None],
    }  # fmt: skip
    assert data.event_attributes["duration"].to_list() == [None, 20, None, 15]


def test_columns_of_trips(read):
    assert read("From,To\na,b\n").to_lists() == [["a", "b"]]
    assert read("x,y\na,b\n", source="y", target="x").to_lists() == [["b", "a"]]
    text = "start_city,end_city,start_zone,end_zone\na,b,c,d\n"
    read.refuses(text, "--source")
    assert read(text, source="start_zone").to_lists() == [["c", "d"]]
    assert read("id,from,to\nx,a,b\nx,b,c\n").units.to_list() == ["x", "x"]


def test_a_layout_that_is_not_clear_is_not_guessed(read):
    read.refuses("bike,from,to,state\n1,a,b,CA\n", "--layout")
    read.refuses("user,path\nu,a b c\n", "--path-separator")
    read.refuses("id,sequence\n1,A-B-C\n", "--path-separator", layout="paths")
    read.refuses("patient,drug,x1,x2\np,a,1,2\np,b,3,4\n", "--state")


def test_wide(read):
    data = read('"",age,m1,m2,m3\np,30,a,b,NA\nq,NA,a,,c\nr,1,NA,NA,\n', gaps="skip")
    assert by_id(data) == {"p": ["a", "b"], "q": ["a", "c"]}
    assert (data.times.to_list(), data.sequence_attributes["age"].to_list()) == (
        [0, 1, 0, 2],
        [30, None],
    )
    assert "1 gap" in notes(data)
    assert "1 row with no step" in notes(data)


def test_no_transition_crosses_a_gap_unless_asked(read):
    text = "id,n,t1,t2,t3,t4,t5\np,1,NA,a,b,c,\nq,2,a,,NA,b,c\n"
    data = read(text, join={"id": ["p", "q"], "age": [30, 40]})
    assert by_id(data) == {"p": ["a", "b", "c"], "q": ["a"], "q#2": ["b", "c"]}
    assert data.units.to_list() == ["p", "q", "q"]
    assert data.sequence_attributes["age"].to_list() == [30, 40, 40]
    assert data.times.to_list() == [1, 2, 3, 0, 3, 4]
    assert "Split rows at 1 gap" in notes(data)
    repeated = read(text, count="n")
    assert (len(set(repeated.ids)), repeated.n_units, repeated.n_transitions) == (5, 3, 4)
    assert read(text, gaps="state").to_lists() == [list("abc"), ["a", "(gap)", "(gap)", "b", "c"]]
    read.refuses(text, "'skip'", gaps="skipp")
    read.refuses("case,activity\nA,a\n", "wide|events", layout="events", gaps="skip")


def test_empty_steps_of_paths_are_counted(read):
    assert "1 empty step" in notes(read("id,path\n1,a;;b\n2,a;b;\n"))
    assert "empty" not in notes(read("a  b\nb a\n", "log.txt"))


def test_names_that_differ_only_in_case_are_no_series(read):
    read.refuses("A,a,2024-01-13\nA,b,2024-01-14\n", "--state")


def test_time_steps_are_ordered_by_their_names(read):
    assert read("t1,t10,t2\na,c,b\n").to_lists() == [["a", "b", "c"]]
    assert read("Aug.93,Jan.94,Jul.93\nb,c,a\n").to_lists() == [["a", "b", "c"]]
    assert read("Nov.99,Dec.99,Jan.00\na,b,c\n").to_lists() == [["a", "b", "c"]]
    assert read("h22,h23,h0\na,b,c\n").to_lists() == [["a", "b", "c"]]


def test_the_range_of_a_wide_table_is_named_unless_it_is_clear(read):
    text = "id,job1,job2,pay1,pay2\np,a,b,1,2\n"
    read.refuses(text, "'job1:job2', 'pay1:pay2'.*--columns")
    assert read(text, columns="job1:job2").attributes == ("pay1", "pay2")
    assert read(text, columns=["pay2", "job1"]).to_lists() == [["2", "a"]]
    assert read("id,08:00,09:00,10:00\np,a,b,c\n", columns="09:00:10:00").to_lists() == [["b", "c"]]
    frame = pl.DataFrame({"t1": [1, 2], "t2": [3.0, float("nan")]})
    assert sm.Sequences.from_frame(frame).to_lists() == [[1, 3], [2]]


@pytest.mark.parametrize("mark", [";", " > ", "->", "|", ","])
def test_a_path_in_a_column(read, mark):
    data = read(f'user,path,plan\nu,"New York{mark}<{mark}NA",pro\nu,01,free\n')
    assert data.to_lists() == [["New York", "<", "NA"], ["01"]]
    assert (data.n_units, data.attributes) == (1, ("plan",))


def test_other_paths(read):
    assert read("id,x\np,a-b\n", state="x", path_separator="-").to_lists() == [["a", "b"]]
    read.refuses("id,path\np,a;b|c\n", "--path-separator")
    assert read("user,path\nu,/a;b\nu,/c;d\n").to_lists() == [["/a;b", "/c;d"]]
    assert read("case,route\nA,a>b\nA,c>d\n", state="route").to_lists() == [["a>b", "c>d"]]
    lists = '{"id": 1, "path": ["a", "b"]}\n{"id": 2, "path": []}\n{"id": 3, "path": ["c"]}\n'
    assert by_id(read(lists, "log.jsonl")) == {"1": ["a", "b"], "3": ["c"]}


def test_counts_repeat_sequences_only_when_named(read):
    text = "path,count\na;b,2\nc;d,0\nb;a,1\n"
    assert "--count count" in notes(read(text))
    data = read(text, count="count")
    assert (by_id(data), data.attributes) == ({0: ["a", "b"], 1: ["a", "b"], 2: ["b", "a"]}, ())
    assert read("case,activity,n\nA,x,2\nA,y,\n", count="n").ids == ("A", "A#2")
    assert read("a,b,2.0\n", "x.ngram", count="last").to_lists() == [["a", "b"]] * 2
    for bad in ("-1", "1.5", "many"):
        read.refuses(f"path,n\na;b,{bad}\n", "whole number", count="n")
    read.refuses("path,n\na;b,1e12\n", "200,000,000", count="n")
    read.refuses("case,activity,n\nA,x,2\nA,y,3\n", "once per sequence", count="n")


BASKETS = """invoice,item,quantity,date,price,customer,shop
2,tea,1,2024-01-14 10:01,3,c,north
2,jam,2,2024-01-14 10:00,4,c,north
1,tea,1,2024-01-13 10:00,3,c,south
2,tea,5,2024-01-14 10:01,3,c,north
"""


def test_baskets(read):
    data = read(BASKETS)
    assert by_id(data) == {"c": [{"tea"}, {"jam", "tea"}]}
    assert data.item_attributes.rows() == [(1, 3), (2, 4), (6, 3)]
    assert data.event_attributes["shop"].to_list() == ["south", "north"]
    assert data.times[1] == datetime(2024, 1, 14, 10)


def test_baskets_without_customers_or_without_ids(read):
    assert by_id(read("basket,item\n1,a\n2,a\n1,b\n")) == {"1": [{"a", "b"}], "2": [{"a"}]}
    text = "user,item,time\nu,a,2\nu,b,2\nu,c,1\n"
    assert read(text, layout="baskets").to_lists() == [[{"c"}, {"a", "b"}]]
    assert read(text).to_lists() == [["c", "a", "b"]]


def test_anonymous_baskets_are_kept_on_request(read):
    text = "customer,invoice,item\nc,1,a\n,2,a\n,2,b\n,3,b\n"
    assert by_id(read(text)) == {"c": ["a"]}
    kept = {"c": [{"a"}], "(basket 2)": [{"a", "b"}], "(basket 3)": [{"b"}]}
    assert by_id(read(text, anonymous=True)) == kept


def test_intervals(read):
    data = read("case,activity,Start Timestamp,Complete Timestamp\nA,y,3,3\nA,x,1,9.5\nA,z,4,\n")
    assert (data.times.to_list(), data.ends.to_list()) == ([1, 3, 4], [9.5, 3, 4])
    read.refuses("case,event,start,end\nA,x,2,1\n", "row 2: The event ends")
    read.refuses("case,event,start,end\nA,x,2,2024-01-01\n", "same kind of time")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ngram", "# paths\n#a,NA,-1\n\n01\n"),
        ("a.txt", "#a  NA -1\n01\n"),
        ("a.txt", "#a\tNA\t-1\n01\n"),
        ("a", '#a, "NA", -1\n01\n'),
    ],
)
def test_a_sequence_per_line(read, name, text):
    assert read(text, name).to_lists() == [["#a", "NA", "-1"], ["01"]]


def test_lines_keep_their_labels_whole(read):
    assert read('"a,b",c d\n', "a.ngram").to_lists() == [["a,b", "c d"]]
    assert read("user page\npage user x\n", "a.txt").to_lists()[0] == ["user", "page"]
    assert read("case\tactivity\nA\tx\n", "a.txt").ids == ("A",)
    assert read("case activity\nA  x\n", "a.txt").ids == ("A",)
    read.refuses("a,b\n", "no columns", "a.ngram", state="x")
    read.refuses("\n", "no events", "a.ngram")


@pytest.mark.parametrize("name", ["a.spmf", "a.txt"])
def test_spmf(read, name):
    text = "@CONVERTED_FROM_TEXT\n@ITEM=1=a=b\n@ITEM=9=unused\n@ITEM=-1=|\n"
    text += "10 1 1 -1 2 -1 -2\n-2\n\n2 -1 -2 \n"
    data = read(text, name)
    assert data.to_lists() == [[{"10", "a=b"}, {"2"}], [], [{"2"}]]
    assert data.states == ("10", "2", "a=b", "unused")


def test_other_forms_of_spmf(read):
    assert read("1 2\n3\n", "a.spmf").to_lists() == [[{"1", "2"}], [{"3"}]]
    assert read("<0> 1 -1 <5> 2 -1 -2\n", "a.spmf").times.to_list() == [0, 5]
    for token in ("x", "-3", "-7", "1.5", "1,2", "9" * 30, "<"):
        read.refuses(f"1 -1 -2\n{token} -1 -2\n", "line 2", "a.spmf")


def test_access_logs(read):
    text = (
        '192.0.2.1 - - [10/Oct/2023:13:55:36 -0700] "GET /b?q=1 HTTP/1.1" 200 12 "-" "A \\"B\\""\n'
        '192.0.2.1 - ann [10/Oct/2023:13:50:00 -0700] "POST /a HTTP/1.0" 404 -\n'
        '192.0.2.2 - - [10/Oct/2023:13:56:00 -0700] "-" 400 0\n'
        "cut short\n"
    )
    data = read(text, "access.log.1", requests="all")
    assert by_id(data) == {"192.0.2.1": ["/a", "/b"]}
    assert (data.event_attributes["status"].to_list(), data.clock[0].hour) == ([404, 200], 13)
    assert "line 4" in notes(data)
    assert "1 row with no 'page'" in notes(data)


@pytest.mark.parametrize("mark", [";", "|", ","])
@pytest.mark.parametrize("site", ["", "https://shop.example"])
def test_the_steps_of_a_path_may_be_addresses(read, mark, site):
    paths = [[site + page for page in pages] for pages in (["/", "/cart", "/pay"], ["/help"])]
    rows = (f'{number},"{mark.join(path)}"\n' for number, path in enumerate(paths))
    assert read("session,path\n" + "".join(rows)).to_lists() == paths


@pytest.mark.parametrize("address", ["/cart;jsessionid=7", "/map/48.1,11.5", "/go?to=/a,/b"])
def test_an_address_with_a_mark_is_one_state(read, address):
    assert read(f'session,path\n1,"{address}"\n2,/home\n').to_lists() == [[address], ["/home"]]


@pytest.mark.parametrize("start", ["", "/"])
def test_most_paths_may_have_one_step(read, start):
    steps = [*"abc" * 10, "ab", "bca", "cc"]
    paths = [[start + step for step in path] for path in steps]
    rows = (f"{number},{';'.join(path)}\n" for number, path in enumerate(paths))
    assert read("session,path\n" + "".join(rows)).to_lists() == paths
