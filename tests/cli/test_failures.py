"""What goes wrong around a command costs no work, and gives no traceback."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from importlib.metadata import entry_points
from inspect import signature
from pathlib import Path
from typing import get_args

import polars as pl
import pytest

import seqmine as sm
from seqmine.cli import Writes, app
from seqmine.cli.advice import for_command
from seqmine.cli.commands import options_of

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")

COMMANDS = {entry.name: entry.load() for entry in entry_points(group="seqmine.commands")}
COMMANDS |= {n: __import__(f"seqmine.cli.{n}", fromlist=["command"]).command for n in app._BUILT_IN}
INPUTS = {"join", "rename", "hierarchy", "hypotheses", "file", "load", "run", "journal", "log"}
INPUTS |= {
    "model",
    "state",
    "olddir",
    "ads",
    "coordinates",
    "price_list",
    "parents",
    "place_parents",
}


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [["a→", "b", "日本", "b"], ["b", "a→", "a→"]] * 20
    sm.Sequences.from_lists(rows, attributes={"plan": list("xy" * 20)}).write("log.csv")


def program(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, "-m", "seqmine", *arguments], **options)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_file_of_a_command_is_a_known_input_or_marked_as_an_output(name):
    parameters = signature(COMMANDS[name], eval_str=True).parameters
    for key, parameter in parameters.items():
        kind, *notes = get_args(parameter.annotation)
        if "Path" in str(kind) and not any(isinstance(note, Writes) for note in notes):
            assert key in INPUTS
    assert "layout" not in parameters or "--without" in options_of(COMMANDS[name])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--save x.json -o x.json", "two outputs"),
        ("--save x.json --report ./sub/../x.json", "two outputs"),
        ("--plot missing/x.png", "No such file"),
        ("--plot x.bmpx", "no format"),
        ("-o x.txt", "no format"),
        ("--report sub", "not a plain file"),
        ("--save log.csv", "is an input"),
        ("--join more.csv -o more.csv", "is an input"),
        (f"--save {'x' * 300}.json", "too long"),
    ],
)
def test_outputs_are_checked_before_anything_is_read(cli, monkeypatch, options, words):
    monkeypatch.setattr(sm, "read", lambda *_, **__: pytest.fail("The work began."))
    Path("sub").mkdir()
    assert words in cli("explore", "log.csv", *options.split(), status=2).err
    assert sorted(path.name for path in Path().iterdir()) == ["log.csv", "sub"]


def test_an_output_that_fails_late_costs_nothing_else(cli, monkeypatch):
    monkeypatch.setattr(sm.Result, "save", lambda *_, **__: 1 / 0)
    options = "-m markov --save run.json --report page.html -o table.csv --json"
    printed = cli("explore", "log.csv", *options.split(), status=2)
    assert "run.json is not written" in printed.err
    assert len(json.loads(printed.out)["table"]) == pl.read_csv("table.csv").height
    assert Path("page.html").exists()


def test_without_leaves_an_attribute_out_after_the_filters(cli):
    found = cli.json("describe", "log.csv", "--where", "plan=x", "--without", "plan")
    assert (found["sequences"], found["attributes"]) == (20, [])
    assert "Did you mean 'plan'" in cli("describe", "log.csv", "--without", "plans", status=2).err


def test_any_encoding_of_the_output_will_do():
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    table = json.loads(program("describe", "log.csv", "--json", env=windows).stdout)["table"]
    assert {row["state"] for row in table} == {"a→", "b", "日本"}
    done = program("describe", "log.csv", env=windows)
    assert done.returncode == 0
    assert "a->" in done.stdout.decode("cp1252")


@posix
def test_a_full_disk_under_the_standard_output():
    with Path("/dev/full").open("w") as full:
        done = program("describe", "log.csv", "-o", "states.csv", stdout=full, text=True)
    assert done.returncode == 2
    assert done.stderr.endswith("No space left on device.\n")
    assert Path("states.csv").exists()


@posix
@pytest.mark.parametrize("limit", [100, 3000, 6000])
@pytest.mark.parametrize("name", ["x.parquet", "x.pdf"])
def test_a_full_disk_under_a_file(name, limit, monkeypatch):
    import resource

    # A module first imported under the limit would leave a truncated .pyc, and break later tests.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    table = pl.DataFrame({"a": [hash(str(n)) for n in range(5000)]})
    ax = sm.plotting.axes()
    ax.plot(table["a"])
    save, content = (sm.plotting.save, ax) if name == "x.pdf" else (sm.runtime.write_table, table)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        with pytest.raises(sm.InputError, match=f"Can't write {name}: File too large"):
            save(content, name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [path.name for path in Path().iterdir()] == ["log.csv"]


def test_a_cluster_names_the_library_that_it_lacks(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    assert "[dask]" in cli("describe", "log.csv", "--workers", 1, status=2).err


PLUGIN = """\
import time
import numpy as np
import seqmine as sm
from seqmine.cli import Output, reads_data

@reads_data
def fails(data: sm.Sequences):
    np.zeros(2).reshape(3)

def slow(output: Output = None):
    with sm.runtime.replacing(output) as scratch:
        scratch.write_text("half")
        time.sleep(60)

class Miner:
    name = "fails"
    def mine(self, data, *_, **__):
        return np.stack([])
"""


@pytest.fixture
def plugin(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("plugin")
    (info := folder / "faulty-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: faulty\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[seqmine.commands]\nfails = faulty:fails\nslow = faulty:slow\ntypo = faulty_typo:command\n"
        "[seqmine.miners]\nfails = faulty:Miner\ntypo = faulty_typo:Miner\n"
    )
    (folder / "faulty.py").write_text(PLUGIN)
    (folder / "faulty_typo.py").write_text("\ndef (")
    monkeypatch.syspath_prepend(folder)
    yield folder
    sys.modules.pop("faulty", None)


def test_a_failing_plugin_shows_its_file_and_line(cli, plugin):
    assert f"{plugin / 'faulty.py'}, line 8" in cli("fails", "log.csv", status=1).err
    assert "faulty_typo.py, line 2" in cli("typo", status=2).err
    assert "faulty_typo.py, line 2" in json.dumps(cli.json("miners"))
    notes = " ".join(cli.json("explore", "log.csv", "-m", "fails,typo")["notes"])
    assert "faulty.py, line 18" in notes
    assert "faulty_typo.py, line 2" in notes


@posix
def test_sigterm_leaves_nothing_behind(plugin):
    paths = os.pathsep.join([str(plugin), *sys.path])
    command = [sys.executable, "-m", "seqmine", "slow", "-o", "x.csv"]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": paths}) as process:
        while process.poll() is None and not _is_half_written():
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert [path.name for path in Path().iterdir()] == ["log.csv"]


def _is_half_written():
    try:
        return any(path.read_text() for path in Path().glob(".seqmine-*/x.csv"))
    except OSError:  # The first scratch folder only tries the path, and is soon gone.
        return False


ADVICE = (
    "There are too many. Try min_count=7, which gives 1,200, or mine closed patterns, set "
    "max_length or max_gap, or raise max_patterns and max_work. Name it with unit= (--unit). "
    'Split with by="time". See --top-k.'
)


@pytest.mark.parametrize("name", COMMANDS)
def test_no_command_advises_an_option_that_it_lacks(name):
    options = options_of(COMMANDS[name])
    words = for_command(ADVICE, options)
    assert set(re.findall(r"--[a-z-]+", words)) <= options
    assert not re.search(r"m(in|ax)_|by=", words)
    assert ("--min-count 7, which gives 1,200" in words) == ("--min-count" in options)


def test_users_names_are_not_taken_for_options():
    message = "There is no column 'max_length' in min_count.csv. Choose from 'min_age', '--x'."
    assert for_command(message, ["--max-length", "--min-count"]) == message
