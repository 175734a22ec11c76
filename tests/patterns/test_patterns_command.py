from contextlib import nullcontext

import polars as pl
import pytest

import seqmine as sm


@pytest.fixture
def log(tmp_path):
    rows = [
        f"{case},{state},2024-01-01T09:{minute * 10:02}:00"
        for case, states in enumerate(["abcd", "bcda", "bcad"])
        for minute, state in enumerate(states)
    ]
    path = tmp_path / "log.csv"
    path.write_text("\n".join(["case,activity,time", *rows]))
    return path


def listed(cli, *arguments):
    return [row["pattern"].replace(" → ", "") for row in cli.json("patterns", *arguments)["table"]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "a bcd ad bca"),
        ("--min-fraction 1", "a bcd"),
        ("--kind maximal", "bcd ad bca"),
        ("--kind frequent --top-k 5", "a b c d bc"),
        ("--top-k 9 --min-count 3", "a bcd"),
        ("--min-count 2 --require a --exclude d", "a bca"),
        ("--min-count 3 --max-gap 1", "a d bc"),
        ("--min-count 3 --max-time-span 20m", "a bc cd"),
    ],
)
def test_options(cli, log, options, expected):
    assert listed(cli, log, *options.split()) == expected.split()


def test_rules_and_surprise(cli, log):
    rule = cli.json("patterns", log, "--min-count", 3, "--min-confidence", 1)["table"][0]
    assert rule == {"antecedent": "b", "consequent": "c", "support": 3, "confidence": 1, "lift": 1}
    table = pl.DataFrame(cli.json("patterns", log, "--rank", "surprise")["table"])
    assert table.equals(sm.patterns.closed(sm.read(log), 2).by_surprise().table())


def test_says_when_it_chose_the_support(cli):
    printed = cli("patterns", "shop").out
    assert "1,000 closed patterns" in printed
    assert "With no support given" in printed


@pytest.mark.parametrize(
    ("ending", "part"),
    [
        ("csv", "b → c → d,3,3"),
        ("json", '[["b"],["c"],["d"]]'),
        ("spmf", "2 -1 3 -1 4 -1 #SUP: 3"),
        ("dot", "digraph"),
    ],
)
def test_exports(cli, log, tmp_path, ending, part):
    cli("patterns", log, "-o", tmp_path / f"out.{ending}")
    assert part in (tmp_path / f"out.{ending}").read_text(encoding="utf-8")


def test_matches_and_plot(cli, log, tmp_path):
    where, picture = tmp_path / "where.csv", tmp_path / "bars.png"
    cli("patterns", log, "--min-count", 3, "--min-length", 3, "--matches", where, "--plot", picture)
    assert pl.read_csv(where)["positions"].to_list() == ["1, 2, 3", "0, 1, 2", "0, 1, 3"]
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--min-count 1 --max-patterns 4", "Try --min-count 2"),
        ("--min-count 1 --min-fraction 0.5", "either --min-count"),
        ("--require e", "no item 'e'"),
        ("--max-time-gap soon", "--max-time-gap with its unit"),
        ("--min-confidence 50", "--min-confidence must"),
        ("--rules --rank surprise", "ranked by lift"),
        ("--kind maximal --top-k 3", "kind of top-k"),
        ("-o out.xyz", "no format '.xyz'"),
    ],
)
def test_errors(cli, log, options, message):
    assert message in cli("patterns", log, *options.split(), status=2).err


def test_never_overwrites_its_input(cli, log):
    before = log.read_text()
    cli("patterns", log, "-o", log, status=2)
    assert log.read_text() == before


def test_the_commands_on_a_cluster(cli, client, monkeypatch, tmp_path):
    monkeypatch.setattr("seqmine.runtime.cluster.local_client", lambda _: nullcontext(client))
    for command in ("patterns", "orders"):
        arguments = command, "shop", "--min-fraction", 0.45
        assert cli.json(*arguments, "--workers", 2)["table"] == cli.json(*arguments)["table"] != []
    refusal = cli("patterns", "shop", "--workers", 2, "--matches", tmp_path / "m.csv", status=2)
    assert "Leave out --matches" in refusal.err
