import re
import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("plugins/*/*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\n+)?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def named(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    return [code for skipped, code in BLOCK.findall(page.read_text("utf-8")) if not skipped]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=named)
def test_the_examples_run(page, tmp_path, monkeypatch):
    if page.parents[1].name == "plugins":
        pytest.importorskip(f"seqmine_{page.parent.name}", reason="the plugin is not installed")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for code in examples(page):
        exec(compile(code, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_up_to_date():
    written = runpy.run_path(str(ROOT / "docs/make_api.py"))["page"]()
    names = re.compile(r"^ *- `([\w.]+)", re.MULTILINE)
    assert names.findall(written) == names.findall((ROOT / "docs/api.md").read_text("utf-8"))
