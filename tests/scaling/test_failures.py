"""A worker that dies changes nothing, and a result outlives its cluster."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path

from polars.testing import assert_frame_equal

import seqmine as sm
from seqmine.runtime.cluster import local_client


def test_a_worker_killed_in_mid_run_changes_nothing(tmp_path):
    client_process = os.getpid()

    @dataclass
    class Fatal:
        """Kills the first worker that uses it, which by then holds data and results."""

        mark: Path

        def assign(self, data):
            if os.getpid() != client_process and not self.mark.exists():
                self.mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return data.positions[data.transitions.event] > 2

    class Killing:
        name, takes_partitions = "killing", True

        def mine(self, data, *, rng, budget):
            return sm.mining.propose(data, "late", Fatal(tmp_path / "killed"))

    data, miners = sm.datasets.load("shop"), ["markov", "hmm", Killing()]
    with local_client(2) as client:
        found = sm.explore(data, miners, client=client)
    assert (tmp_path / "killed").exists()
    assert [miner.status for miner in found.run.miners] == ["ok"] * 3
    assert_frame_equal(found.table(), sm.explore(data, miners).table(), rel_tol=1e-7)
    found.report(tmp_path / "run.html")
    found.save(tmp_path / "run.json")
    assert_frame_equal(sm.load(tmp_path / "run.json").table(), found.table())
