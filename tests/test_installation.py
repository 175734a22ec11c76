import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    for name in ("seqmine", "datasets"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def pip_install(what, site):
    options = ("--no-deps", "--no-build-isolation", "--no-index", "--target", site)
    run(sys.executable, "-m", "pip", "install", *options, what)


def installed(what, tmp_path):
    """Runs the program from an installation of its own, in an empty folder."""
    site, elsewhere = tmp_path / "site", tmp_path / "elsewhere"
    pip_install(what, site)
    shutil.rmtree(tmp_path / "source")
    elsewhere.mkdir()
    where = {"cwd": elsewhere, "env": {**os.environ, "PYTHONPATH": str(site)}}
    found = run(sys.executable, "-c", "import seqmine; print(seqmine.__file__)", **where)
    assert Path(found.stdout.strip()).is_relative_to(site)
    assert (site / "seqmine/py.typed").exists()
    return lambda *arguments: run(sys.executable, "-m", "seqmine", *arguments, **where)


def test_the_main_job_runs_from_a_wheel(source, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source)
    seqmine = installed(next(tmp_path.glob("*.whl")), tmp_path)
    done = seqmine("explore", "shop", "--json", "--report", "shop.html")
    assert "Compiling" in done.stderr
    assert json.loads(done.stdout)["table"][0]["verdict"] == "confirmed"
    assert (tmp_path / "elsewhere/shop.html").exists()


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_the_main_job_runs_from_a_git_url_where_nothing_can_be_cached(
    source, tmp_path, monkeypatch
):
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "all"]):
        run("git", *step, cwd=source)
    # A file in a folder's place stops even a user who may write anywhere.
    (tmp_path / "blocked").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "blocked"))
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    seqmine = installed(f"git+{source.as_uri()}", tmp_path)
    for kernels in list((tmp_path / "site").rglob("_kernels.py")):
        shutil.rmtree(kernels.with_name("__pycache__"), ignore_errors=True)
        kernels.with_name("__pycache__").touch()
    printed = json.loads(seqmine("explore", "soccer", "-m", "subgroups", "--json").stdout)
    assert printed["table"][0]["verdict"] == "confirmed"


def test_the_guide_leads_from_an_empty_folder_to_a_checked_miner(tmp_path):
    guide, folder = (ROOT / "docs/plugins.md").read_text("utf-8"), tmp_path / "plugin"
    files = re.findall(r"^`([\w.]+)`\n\n(?:<!--.*?-->\n)?```\w+\n(.*?)^```", guide, re.S | re.M)
    folder.mkdir()
    for name, content in files:
        (folder / name).write_text(content, "utf-8")
    pip_install(folder, tmp_path / "site")
    where = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(tmp_path / "site")}}
    run(sys.executable, "-W", "error::UserWarning", folder / "check.py", **where)
    command = ("-m", "seqmine", "explore", "shop", "--miners", "visited", "--json")
    best = json.loads(run(sys.executable, *command, **where).stdout)["table"][0]
    assert (best["miner"], best["verdict"]) == ("visited", "confirmed")
