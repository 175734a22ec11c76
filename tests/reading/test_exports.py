"""Exports that differ in small ways from the clean log, read and scanned."""

import polars as pl
import pytest
from reading_helpers import notes, saved
from scanning_helpers import assert_like_read, outcome, write_files

import seqmine as sm
from seqmine.io.formats import delimited

PATHS = [["home", "cart", "pay"], ["home", "find", "cart"], ["find", "home", "pay"]]


def log(header, row, **more):
    """A row per event. Each further keyword is a function of the person p and the step j."""
    lines = [
        row.format(p=p, j=j, page=page, time=f"2024-03-0{p + 1} 10:0{j}", **own)
        for p, path in enumerate(PATHS)
        for j, page in enumerate(path)
        for own in [{name: value(p, j) for name, value in more.items()}]
    ]
    return "\n".join([header, *lines, ""])


@pytest.mark.parametrize("names", ["Activity,Event Type", "task,state", "activity_name,event"])
def test_phases_are_a_lifecycle_under_a_name_for_states(tmp_path, names):
    row = "{p},{page},started,{time}:00\n{p},{page},COMPLETE,{time}:30"
    data = assert_like_read(write_files(tmp_path, log(f"case,{names},time", row)))
    assert data.to_lists() == PATHS
    assert data.origin.columns["lifecycle"] == names.split(",")[1]


def test_phases_are_the_states_where_nothing_else_changes(read):
    text = "case,event,page\n1,start,a\n1,complete,a\n2,start,a\n2,complete,a\n"
    assert read(text, state="event").to_lists() == [["start", "complete"]] * 2
    assert read(text.replace("page", "task")).to_lists() == [["start", "complete"]] * 2


@pytest.mark.parametrize("guest", ["anonymous", "(not set)", "NULL", "NA", "0", "-1"])
def test_a_session_stays_whole_whatever_stands_for_a_guest(tmp_path, guest):
    row, user = "s{p},{user},{page},{time}", lambda p, j: f"u{p}" if j else guest
    data = assert_like_read(write_files(tmp_path, log("session,user,page,time", row, user=user)))
    assert (data.to_lists(), data.units.to_list()) == (PATHS, ["u0", "u1", "u2"])


def test_user_0_is_a_person_where_each_has_a_session_1(read):
    data = read(log("session,user,page,time", "1,{p},{page},{time}"))
    assert (data.to_lists(), data.units.to_list()) == (PATHS, ["0", "1", "2"])


def test_rows_with_the_id_null_are_no_sequence(read):
    data = read(log("user,page,time", "u{p},{page},{time}") + "NULL,home,2024-03-09 10:00\n")
    assert data.to_lists() == PATHS
    assert "Left out 1 row with no 'user'" in notes(data)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [("exported_at", "2024-04-01", "2024-04-02"), ("Row", "{p}{j}", "1{p}{j}")],
)
def test_exports_overlap_whatever_their_own_stamps(tmp_path, name, first, second):
    texts = (log(f"user,page,time,{name}", "u{p},{page},{time}," + c) for c in (first, second))
    assert assert_like_read(write_files(tmp_path, *texts)).to_lists() == PATHS


def test_exports_overlap_if_a_later_one_has_another_column(tmp_path):
    old = log("user,page,time", "u{p},{page},{time}")
    new = log("user,page,time,device", "u{p},{page},{time},phone")
    assert assert_like_read(write_files(tmp_path, old, new)).to_lists() == PATHS


def test_a_counter_breaks_ties_of_a_date_and_a_clock(tmp_path):
    header, *rows = log("user,page,date,time,seq", "u{p},{page},2024-03-01,10:00:00,{j}").split()
    text = "\n".join([header, *rows[1::2], *rows[::2]])
    data = assert_like_read(write_files(tmp_path, text))
    assert sorted(data.to_lists()) == sorted(PATHS)
    assert "in the order of 'seq'" in data.describe().summary()


def test_days_as_numbers_are_not_passed_over_in_silence(read):
    data = read(log("user,page,day_key", "u{p},{page},2024031{j}"))
    assert "may be times in 'day_key'" in notes(data)


def test_the_only_column_of_lists_holds_the_paths(read):
    assert read('user_id,array_agg\n1,"{a,b}"\n2,"{b,c,a}"\n').to_lists() == [[*"ab"], [*"bca"]]
    trips = read('id,from,to,tags\n1,a,b,"[1, 2]"\n2,b,c,"[3, 4]"\n')
    assert trips.to_lists() == [[*"ab"], [*"bc"]]


def test_statas_further_marks_are_missing_among_words(read):
    assert read("id,t1,t2\n1,job,.a\n2,home,job\n").to_lists() == [["job"], ["home", "job"]]
    assert read("id,t1,t2\n1,.py,.c\n2,.h,.py\n").to_lists() == [[".py", ".c"], [".h", ".py"]]


@pytest.mark.parametrize(
    ("header", "row", "n_ties"),
    [
        ("timestamp,path", "2024-03-01 10:00,a;b;c", 0),
        ("start_station,end_station,time", "a,b,2024-03-01 10:00", 0),
        (
            "customer,invoice,item,date",
            "{n},1{n},a,2024-03-01\n{n},1{n},b,2024-03-01\n{n},2{n},c,2024-03-02",
            0,
        ),
        ("case,activity,time", "{n},a,2024-03-01\n{n},b,2024-03-01", 20),
    ],
)
def test_only_an_order_that_the_file_leaves_open_has_ties(tmp_path, header, row, n_ties):
    text = "\n".join([header, *(row.format(n=n) for n in range(20))])
    data = assert_like_read(write_files(tmp_path, text))
    assert data.describe().ties == n_ties
    assert ("ties" in notes(data)) == bool(n_ties)


def test_a_finding_on_paths_with_one_time_rests_on_no_ties(cli, tmp_path):
    rows = ["2024-03-01,a;x;b", "2024-03-02,c;x;d"] * 100
    printed = cli("explore", saved(tmp_path, "\n".join(["date,path", *rows])), "-m", "markov")
    assert "confirmed" in printed.out
    assert "the order is the file's" not in " ".join(printed.out.split())


@pytest.mark.parametrize("row", ["u{p},{page},{time}", '"u{p}","{page}\n",{time}'])
@pytest.mark.parametrize("above", ["", "Report,,\n", "user,page\n", "# user,page,time\n"])
def test_a_few_lines_tell_the_same_header_as_many(read, monkeypatch, above, row):
    text = above + log("user,page,time", f"{row}\n{row}")

    def found():
        data = outcome(lambda: read(text))
        return str(data) if isinstance(data, Exception) else (data.to_lists(), data.origin)

    quickly = found()
    monkeypatch.setattr(delimited, "telling_start", lambda text, _: text)
    assert quickly == found()


def test_commands_with_a_missing_of_their_own_can_name_marks(cli, tmp_path):
    text = log("user,page,time,age", "u{p},{page},{time},{p}") + "u0,NA,2024-03-09 10:00,0\n"
    path, decoded = saved(tmp_path, text + "u0,-9,2024-03-09 11:00,0\n"), tmp_path / "out.csv"
    model = tmp_path / "model.json"
    for options in (("-k", "1", "--missing", "NA", "--save", model), ("--load", model)):
        cli("hmm", path, *options, "--decode", decoded)
        assert pl.read_csv(decoded, infer_schema=False).height == 11
    said = "Left out 2 rows with no 'page'"
    assert said in cli("hmm", path, "-k", "1", "--missing-mark", "NA", "--missing-mark=-9").err
    assert said in cli("subgroups", path, "--is-missing", "--missing", "NA", "--missing=-9").err


def test_frames_have_guests_too():
    frame = {"session": [1, 1, 2, 2], "user": [0, 7, 0, 8], "page": list("abab")}
    assert sm.Sequences.from_frame(pl.DataFrame(frame)).to_lists() == [["a", "b"]] * 2


@pytest.mark.parametrize("ending", ["csv", "tsv"])
@pytest.mark.parametrize("label", [",\n,", "a\n1,b", "a\n1\tb"])
def test_a_written_label_that_looks_like_two_rows_comes_back(tmp_path, label, ending):
    sm.Sequences.from_lists([[label, "c"]]).write(path := tmp_path / f"copy.{ending}")
    assert sm.read(path).to_lists() == [[label, "c"]]
