"""Miners with known behaviour, which worker processes can import."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import seqmine as sm

TIMED = ["seconds", "cpu_seconds", "memory_mb"]


def small(generator="subgroup", n=200, **options):
    return getattr(sm.datasets.generators, generator)(n, length=8, n_states=5, **options).data


@dataclass(frozen=True)
class Splitter:
    """Proposes a split by each attribute."""

    attributes: tuple[str, ...] = ("flag",)
    name: str = "splitter"

    def mine(self, data, *, rng, budget):
        return [sm.Hypothesis(a, sm.estimate(data, a), a) for a in self.attributes]


@dataclass(frozen=True)
class Shotgun:
    """Proposes the fitted chain many times, each with a little noise."""

    name: str = "shotgun"

    def mine(self, data, *, rng, budget):
        states = np.arange(len(data.states))
        chain = sm.estimate(data).weights(data.alphabet).block(states, states)
        for n in range(budget.max_hypotheses):
            noisy = chain * rng.lognormal(0, 0.02, chain.shape)
            yield sm.Hypothesis(f"guess {n}", sm.beliefs.matrix(noisy))


@dataclass(frozen=True)
class Trouble:
    how: str = "nothing"
    log: str | None = None
    name: str = "trouble"

    def mine(self, data, *, rng, budget):
        if self.log:
            with Path(self.log).open("a") as file:
                print(self.how, file=file)
        if self.how == "raise":
            raise RuntimeError("no luck")
        if self.how == "decline":
            raise sm.NotApplicable("nothing to do")
        if self.how == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.how == "hang":
            time.sleep(600)
        if self.how == "hoard":
            hoard = np.ones(10_000_000)
            time.sleep(0.2)
            del hoard
        return []


@pytest.fixture
def in_process(monkeypatch):
    """Run cells without the wait for workers to start."""

    def run_tasks(tasks, *_):
        return ((key, task()) for key, task in tasks.items())

    monkeypatch.setattr("seqmine.studies.scheduling.run_tasks", run_tasks)
