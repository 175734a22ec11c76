import json
import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import seqmine as sm
from seqmine.cli.app import run

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder with the public data sets."""
    folder = os.environ.get("SEQMINE_DATA_DIR")
    if not folder:
        pytest.skip("SEQMINE_DATA_DIR is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def shop_run():
    return sm.explore(sm.datasets.load("shop"))


@pytest.fixture(scope="session")
def client():
    """A Dask client of two worker processes on loopback."""
    from seqmine.runtime.cluster import local_client

    with local_client(2) as found:
        yield found


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


class Command:
    """Runs the command line in this process."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *arguments, status=0):
        found = run([str(argument) for argument in arguments])
        printed = self.capsys.readouterr()
        assert found == status, printed.err
        return printed

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").out)


@pytest.fixture
def cli(capsys):
    return Command(capsys)
