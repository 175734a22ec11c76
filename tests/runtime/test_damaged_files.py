import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest
from saving_helpers import accepted, is_valid

import seqmine as sm
from seqmine.evidence.kinds import dump, restore

TESTS = Path(__file__).parents[1]
# These take null or a second type, so the changed file is not damaged.
OPTIONAL = {
    *("run.mining", "finding.over_shuffled", "curve.std_error.array.*", "hmm.regimes.report"),
    *("hypotheses.*.miner", "hypotheses.*.definition", "hypotheses.*.definition.groups"),
    *("hypotheses.*.definition.beliefs.mapping.*.*", "belief.matrix.cells", "belief.matrix.states"),
    *("subgroups.feature.attribute", "subgroups.range.high", "groups.bins.name"),
    "run.card.difference",
    *("sketch.span", "hmm.categorical.report", "hmm.report.lengths", "run.boundaries.ends"),
    *("hypothesis.groups", "hypothesis.miner", "hypothesis.record", "quote.group"),
    "run.prediction.groups.*.*",
}


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("workbench/run_version_1.json", sm.load),
        ("workbench/run_version_2.json", sm.load),
        ("hmm/regimes_v1.json", sm.hmm.load),
    ],
)
def test_any_field_of_a_wrong_type_is_refused_at_load(tmp_path, name, load):
    load(TESTS / name)
    taken = accepted(TESTS / name, tmp_path / "damaged.json", load)
    assert [(key, wrong) for key, wrong, _ in taken if not is_valid(key, wrong, OPTIONAL)] == []


@pytest.mark.parametrize(
    "fit",
    [
        lambda data: sm.markov.fit(data, order=2),
        sm.markov.context_tree,
        lambda data: sm.hmm.fit(data, n_hidden=2),
        lambda data: sm.explore(data, ["markov"]).model("order 2"),
        lambda data: sm.explore(data, ["hmm"]).model("2 regimes"),
        lambda data: sm.predict.fit(data[:60], miners=[], learners=[]),
    ],
    ids=["chain", "tree", "hmm", "finding", "probabilistic finding", "predictor"],
)
def test_any_field_of_a_wrong_type_in_a_model_is_refused_at_load(tmp_path, fit):
    fit(sm.datasets.shop(100).data).save(path := tmp_path / "model.json")
    assert json.loads(path.read_text("utf-8"))["format"] == "seqmine.model"
    assert isinstance(sm.load(path), sm.Model)
    taken = accepted(path, tmp_path / "damaged.json", sm.load)
    assert [(key, wrong) for key, wrong, _ in taken if not is_valid(key, wrong, OPTIONAL)] == []


def test_the_message_names_the_file_and_the_field(cli, tmp_path):
    saved = json.loads((TESTS / "workbench/run_version_2.json").read_text("utf-8"))
    saved["run"]["fields"]["test"]["fields"]["units"] = "many"
    (path := tmp_path / "run.json").write_text(json.dumps(saved))
    message = cli("report", path, status=2).err
    assert f"{path} is damaged" in message
    assert "'units' of run.size must be int, not 'many'" in message


def test_a_damaged_journal_is_refused(tmp_path):
    path, arguments = tmp_path / "study.journal", ({"few": _few()}, ["markov"])
    figures = sm.study(*arguments, repeats=1, workers=1, journal=path).table().row(0, named=True)
    for name in ("status", "n_hypotheses", "gain_bits", "hypothesis"):
        cell = {"status": "ok"} | {name: 1.5 if isinstance(figures[name], str) else "x"}
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute("UPDATE cells SET figures = ?", [json.dumps(cell)])
        with pytest.raises(sm.InputError, match=f"journal is damaged .{name} must be"):
            sm.study(*arguments, repeats=1, workers=1, journal=path)


def _few():
    return sm.Sequences.from_lists(["abcab", "bacab"] * 20)


type Side = Literal["left", "right"]
type Unseen = OnlyForTypeCheckers  # noqa: F821


@sm.register("tests.annotated")
@dataclass(frozen=True)
class Annotated:
    names: list[str]
    shares: Mapping[str, float]
    side: Side
    unknown: OnlyForTypeCheckers  # noqa: F821
    limit: float = None
    other: Unseen = 1


def test_a_plugins_kind_is_checked_as_far_as_its_annotations_tell():
    saved = dump(Annotated(["a"], {"a": 1}, "left", 3))
    assert restore(saved) == Annotated(("a",), {"a": 1}, "left", 3)
    for name, wrong in {"names": "a", "shares": ["a"], "side": "up", "limit": True}.items():
        with pytest.raises(TypeError, match=name):
            restore(saved | {"fields": saved["fields"] | {name: wrong}})


def test_a_model_of_a_missing_plugin_is_not_called_damaged(tmp_path):
    sm.markov.fit(sm.datasets.shop(20).data).save(path := tmp_path / "model.json")
    path.write_text(path.read_text("utf-8").replace('"kind":"markov.', '"kind":"gone.'), "utf-8")
    with pytest.raises(sm.InputError, match=r"model\.json\. The kind 'gone.*Install the plugin"):
        sm.load(path)
