"""Commands with --workers and --scheduler."""

import json
import socket
import subprocess
import sys
from contextlib import nullcontext

import pytest
from distributed import KilledWorker, LocalCluster
from installation_helpers import run_without
from scanning_helpers import write_files

import seqmine as sm
from seqmine.runtime import cluster


@pytest.fixture
def shop(tmp_path):
    frame = sm.datasets.load("shop").to_frame().head(4000).drop("age")
    return write_files(tmp_path, *(part.write_csv() for part in frame.iter_slices(1500)))


@pytest.fixture
def _shared_cluster(client, monkeypatch):
    monkeypatch.setattr(cluster, "local_client", lambda workers: nullcontext(client))


@pytest.mark.usefixtures("_shared_cluster")
def test_workers_change_neither_results_nor_notes(cli, shop):
    steps = "--session-gap", "1m", "--where", "plan=pro", "--pool-rare", 40, "--add-end"
    alone, spread = (cli("describe", shop, *steps, *more) for more in ([], ["--workers", 2]))
    assert spread.out == alone.out
    assert spread.err.replace("Reading …\n", "") == alone.err.replace("Reading …\n", "")
    assert "Columns: " in spread.err


@pytest.mark.usefixtures("_shared_cluster")
def test_what_cannot_be_scanned_is_read_here(cli, tmp_path):
    (path := tmp_path / "paths.txt").write_text("a b c\nb c\n" * 5)
    assert cli.json("describe", path, "--workers", 2)["events"] == 25


@pytest.mark.usefixtures("_shared_cluster")
def test_scanned_files_are_not_overwritten(cli, shop):
    before = (shop / "part-1.csv").read_text()
    cli("describe", shop, "--workers", 2, "-o", shop / "part-1.csv", status=2)
    assert (shop / "part-1.csv").read_text() == before


def test_a_local_cluster_prints_nothing_of_its_own(shop):
    command = [sys.executable, "-m", "seqmine", "describe", shop, "--workers", "1", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["events"] == 4000
    assert [line[:8] for line in done.stderr.splitlines() if line != "Reading …"] == ["Columns:"]


def test_a_running_cluster_is_used_and_left_running(cli, shop):
    place = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=1, processes=False, scheduler_kwargs={"dashboard": False}, **place
    ) as running:
        found = cli.json("describe", shop, "--scheduler", running.scheduler_address)
        assert (found["events"], len(running.scheduler.workers)) == (4000, 1)
        assert running.scheduler.n_tasks > 0


def test_a_scheduler_that_does_not_answer(cli, monkeypatch):
    monkeypatch.setattr(cluster, "_ANSWER_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert (
            "No Dask scheduler answers"
            in cli("describe", "shop", "--scheduler", address, status=2).err
        )


def test_both_options_are_refused(cli):
    assert "not both" in cli("describe", "shop", "--workers", 2, "--scheduler", "x", status=2).err


def test_without_dask_the_extra_is_named():
    ended = run_without(["distributed"], "describe", "shop", "--workers", 2)
    assert ended.returncode == 2
    assert 'pip install ".[dask]"' in ended.stderr


def test_workers_that_keep_dying_give_one_message():
    with pytest.raises(sm.InputError, match=r"died 4 times .* memory"), cluster.plain_messages():
        raise KilledWorker("task", None, 3)
