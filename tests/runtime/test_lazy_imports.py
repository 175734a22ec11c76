"""Users' code may import lazily, which leaves proxies among a function's globals."""

import subprocess
import sys

SCRIPT = """
lazy from statistics import fmean
import seqmine as sm

class Even:
    name = "even"

    def mine(self, data, *, rng, budget):
        return [sm.Hypothesis(f"mean {fmean([1, 2])}", sm.beliefs.uniform())]

data = sm.Sequences.from_lists(["abcab", "bacab"] * 20)
"""


def printed(folder, code):
    (folder / "run.py").write_text(SCRIPT + code)
    return subprocess.check_output([sys.executable, "run.py"], cwd=folder, text=True).split()


def test_a_study_runs_such_a_miner_and_knows_it_again_once_the_import_is_done(tmp_path):
    code = """
for _ in range(2):
    found = sm.study([data], Even(), repeats=1, workers=1, journal="cells.journal")
    print(found.n_reused, *found.table()["status"])
    fmean([0])
"""
    assert printed(tmp_path, code) == ["0", "ok", "1", "ok"]


def test_such_a_function_goes_to_a_cluster(tmp_path):
    code = """
from distributed import Client
with Client(processes=False, dashboard_address=None) as client:
    print(sm.data.placed(data, client).parts.map(lambda part: fmean([len(part)])).total())
"""
    assert printed(tmp_path, code) == ["40.0"]


def test_submodules_load_on_the_worker_and_a_missing_package_fails_only_where_it_is_used(tmp_path):
    code = """
lazy import xml.dom.minidom
lazy import xml.sax.saxutils
lazy import not_installed

class Optional(Even):
    def __init__(self, name):
        self.name = name

    def mine(self, data, *, rng, budget):
        xml.dom.minidom.parseString(f"<a>{xml.sax.saxutils.escape('&')}</a>")
        if self.name == "needs":
            not_installed.run()
        return super().mine(data, rng=rng, budget=budget)

miners = [Optional("spares"), Optional("needs")]
table = sm.study([data], miners, repeats=1, workers=1, journal="cells.journal").table()
print(*table["status"], "No module named 'not_installed'" in table["message"][1])
"""
    assert printed(tmp_path, code) == ["ok", "failed", "True"]
