"""A study on a cluster has the table of one that runs here."""

import json
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import polars as pl
import psutil
import pytest
from installation_helpers import run_without
from polars.testing import assert_frame_equal
from study_helpers import TIMED, Splitter, Trouble, in_process, small  # noqa: F401

import seqmine as sm
from seqmine.runtime.cluster import local_client
from seqmine.studies import accuracy, generated, variants
from seqmine.studies.contents import content


def assert_same(found, expected, **options):
    assert_frame_equal(found.table().drop(TIMED), expected.table().drop(TIMED), **options)


def test_the_table_and_the_journal_are_the_same(client, tmp_path):
    datasets = [generated("subgroup", n_sequences=100), small(effect=1)]
    miners = [Splitter(), Trouble("raise")]
    here = sm.study(datasets, miners, repeats=2, workers=1)
    options = {"journal": tmp_path / "cells.journal", "client": client}
    sm.study(datasets, miners, repeats=1, **options)
    there = sm.study(datasets, miners, repeats=2, **options)
    assert there.n_reused == 4
    assert_same(there, here, check_exact=True)
    assert sm.study(datasets, miners, repeats=2, journal=options["journal"]).n_reused == 8


def test_a_crash_or_a_hang_costs_one_cell_and_no_worker(client):
    workers = set(client.nthreads())
    crashed = sm.study(small(), Trouble("crash"), repeats=1, client=client).table()
    assert "worker process crashed" in crashed["message"][0]
    hung = sm.study(small(), Trouble("hang"), repeats=1, timeout=0.3, client=client).table()
    assert hung["message"][0] == "It ran longer than the timeout."
    assert set(client.nthreads()) == workers


def test_a_killed_worker_changes_nothing(tmp_path):
    once = tmp_path / "once"
    once.touch()

    class Killer(Splitter):
        def mine(self, data, *, rng, budget):
            try:
                once.unlink()
            except FileNotFoundError:
                return super().mine(data, rng=rng, budget=budget)
            psutil.Process().parent().kill()
            return Trouble("hang").mine(data, rng=rng, budget=budget)

    with local_client(1) as client:
        before = set(client.nthreads())
        there = sm.study(small(effect=1), Killer(), repeats=3, client=client)
        assert set(client.nthreads()) != before
    assert_same(there, sm.study(small(effect=1), Splitter(), repeats=3, workers=1))


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("n_sequences", [3, 6, 12, 400])
def test_partitions_give_the_same_cells(n_sequences, monkeypatch):
    monkeypatch.setattr(accuracy, "_MOST_CELLS", 1000)
    data, miners = small("memory", n_sequences, effect=1), ["markov", Splitter(), Trouble("raise")]
    found = sm.study(sm.data.partition(data, 5), miners, repeats=2)
    assert_same(found, sm.study(data, miners, repeats=2), rel_tol=1e-9)
    assert found.table().filter(miner="markov")["cpu_seconds"].is_null().all()


@pytest.mark.usefixtures("in_process")
def test_the_journal_knows_partitions_by_their_content(tmp_path):
    def reused(data):
        miners = [variants(miner, max_events=[500, 5000]) for miner in ("markov", Splitter())]
        return sm.study(data, miners, repeats=1, journal=tmp_path / "cells.journal").n_reused

    # On partitions, the splitter with 500 events sees a sample.
    assert [reused(small()), *(reused(sm.data.partition(small(), n)) for n in (2, 3))] == [0, 3, 4]


def test_every_part_of_the_data_counts_toward_its_content():
    data = sm.datasets.shop(30).data
    items, table = data.items.copy(), data.sequence_attributes
    items[0] = (items[0] + 1) % len(data.states)
    changed = [
        replace(data, items=items),
        replace(data, states=("x", *data.states[1:])),
        replace(data, units=data.units.reverse()),
        replace(data, id_column=data.id_column.reverse()),
        replace(data, times=data.times.dt.offset_by("1s")),
        replace(data, event_attributes=pl.DataFrame({"n": np.arange(len(items))})),
        replace(data, sequence_attributes=table.reverse()),
        replace(data, sequence_attributes=table.rename({table.columns[0]: "other"})),
        data.take(np.arange(len(data))[::-1]),
    ]
    assert len({repr(content(each)) for each in [data, *changed]}) == len(changed) + 1
    assert content(sm.data.partition(data, 4)) == content(data)


def write_events(folder):
    """Every sequence spans both files."""
    data = small("memory", 300, effect=1)
    columns = {"who": data.sequence_index, "when": data.positions, "what": data.codes}
    events = pl.DataFrame(columns).with_columns(what=pl.format("s{}", "what"))
    folder.mkdir()
    for half in (0, 1):
        events.filter(pl.col("when") % 2 == half).write_parquet(folder / f"{half}.parquet")
    return {"sequence": "who", "time": "when", "state": "what"}


def test_a_scan_is_never_gathered(client, tmp_path, monkeypatch):
    columns = write_events(tmp_path / "log")
    scan, options = sm.scan(tmp_path / "log", partitions=3, **columns), {"repeats": 1}
    here = sm.study(scan, "markov", workers=1, **options)
    for kind in (sm.data.Scan, sm.data.Partitioned):
        monkeypatch.setattr(kind, "load", None)
    assert_same(sm.study(scan, "markov", client=client, **options), here, rel_tol=1e-9)
    assert here.table()["n_confirmed"][0] > 0
    assert content(sm.data.placed(scan, client)) == content(sm.read(tmp_path / "log", **columns))


def test_the_command_scans_on_a_cluster(cli, client, tmp_path, monkeypatch):
    asked = []

    def open_client(*arguments):
        asked.append(arguments)
        return nullcontext(client)

    monkeypatch.setattr("seqmine.cli.study.open_client", open_client)
    keys = "".join(f'{key} = "{name}"\n' for key, name in write_events(tmp_path / "log").items())
    file = tmp_path / "study.toml"
    file.write_text(f'miners = ["markov"]\n[datasets.log]\nfile = "log"\nscan = true\n{keys}')
    for option in (("--workers", 2), ("--scheduler", "ADDRESS")):
        [row] = cli.json("study", file, "--repeats", 1, *option)["table"]
        assert (row["status"], row["cpu_seconds"]) == ("ok", None)
    assert asked == [(2, None), (None, "ADDRESS")]


def test_workers_need_no_dask(tmp_path):
    (file := tmp_path / "study.toml").write_text('datasets = ["soccer"]\nminers = ["markov"]')
    options = "--workers", 2, "--repeats", 1, "--json"
    ended = run_without(["dask", "distributed"], "study", file, *options)
    assert len(json.loads(ended.stdout)["table"]) == 1


def test_refusals(client):
    with pytest.raises(sm.InputError, match="not both"):
        sm.study("soccer", "markov", workers=2, client=client)
    with pytest.raises(sm.InputError, match="client must be"):
        sm.study("soccer", "markov", client=2)
    with pytest.raises(sm.InputError, match="can't be stopped"):
        sm.study(sm.data.partition(small(), 2), "markov", timeout=5)
