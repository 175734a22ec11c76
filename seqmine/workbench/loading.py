"""Open a saved run or model."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from seqmine.effects.explanation import Explanation, Row
from seqmine.effects.outcomes import Outlook
from seqmine.errors import UnknownKind
from seqmine.evidence import Hypothesis, Target
from seqmine.evidence.curves import Curve
from seqmine.evidence.gains import Gain
from seqmine.evidence.groups import nested  # noqa: F401 - registers kinds of older runs
from seqmine.evidence.kinds import restore
from seqmine.evidence.models import HMM_FILE, MODEL_FILE, saved_model
from seqmine.evidence.quotes import Record
from seqmine.evidence.verdicts import BASELINE, Finding
from seqmine.mining.registry import installed_miners
from seqmine.runtime.annotations import check_keys, checked
from seqmine.runtime.files import PathLike
from seqmine.targets import outcomes  # noqa: F401 - registers their kinds
from seqmine.typology.medoids import TYPOLOGY_FILE, Medoids
from seqmine.workbench.details import Details
from seqmine.workbench.result import Outcome, Result
from seqmine.workbench.runs import Run
from seqmine.workbench.saving import FORMAT, Absent
from seqmine.workbench.shared_values import SharedValues


def load(path: PathLike) -> Any:
    """Open a saved run or model. It runs no code from the file, and imports no name in it.

    Parameters
    ----------
    path : str or Path
        A file that the `save` of a result, a model or a typology wrote.

    Returns
    -------
    Result, Model or typology.Medoids
        Whichever was saved. It needs no data.

    Examples
    --------
    >>> import seqmine as sm
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     sm.compare(sm.Sequences.from_lists(["abc"]), []).save(f"{folder}/run.json")
    ...     list(load(f"{folder}/run.json").findings)
    ['baseline']
    """
    with FORMAT.opened(path, MODEL_FILE, HMM_FILE, TYPOLOGY_FILE) as content:
        if content["format"] == TYPOLOGY_FILE.name:
            return checked(restore(content["types"]), Medoids, "its content")
        if content["format"] != FORMAT.name:
            _register_the_miners_kinds()
            _register_the_predictors_kinds()
            return saved_model(content)
        shared = SharedValues(checked(content.get("shared", []), list, "'shared'"))
        hypotheses = {saved["name"]: _restored(saved, shared) for saved in content["hypotheses"]}
        findings, details = list(restore(content["findings"])), shared.restore(content["details"])
        curves, run = restore(content["curves"]), restore(content["run"])
        parts = (findings, curves, details, run)
        checked(parts, tuple[list[Finding], dict[str, Curve], Details, Run], "a run's parts")
        if saved := content.get("explanations"):
            found = {question: _explanation(one, shared) for question, one in saved.items()}
            baseline = hypotheses[BASELINE]
            record: Any = checked(baseline.record, Record, "a record")
            record = replace(record, explanations=found)
            hypotheses[BASELINE] = replace(baseline, record=record)
        result = Result(hypotheses, curves, run, Outcome({f.name: f for f in findings}, details))
        result.table()  # fails here, and not later, if the parts don't fit together
    return result


def _explanation(saved: dict[str, Any], shared: SharedValues) -> Explanation:
    parts = tuple(restore(saved[name]) for name in ("rows", "gain", "remarks"))
    rows, gain, remarks = checked(parts, tuple[list[Row], Gain, list[str]], "an explanation")
    hypothesis = _restored(saved["hypothesis"], shared)
    target: Any = checked(restore(saved.get("target")), Target | None, "a target")
    outlook: Any = checked(restore(saved.get("outlook")), Outlook | None, "an outlook")
    return Explanation(rows, gain, hypothesis, remarks, target, outlook)


def _restored(saved: dict[str, Any], shared: SharedValues) -> Hypothesis:
    check_keys(saved, name=str, description=str, miner=str | None, definition=dict | None)
    definition, groups = saved["definition"], None
    if definition is None:
        beliefs = Absent("It held a function, an expression or an array, and these aren't saved.")
    else:
        _register_the_miners_kinds()
        try:
            beliefs, groups = shared.restore([definition["beliefs"], definition["groups"]])
        except UnknownKind as error:
            beliefs = Absent(str(error), shared.spelt_out(definition))
    about = {"description": saved["description"], "miner": saved["miner"]}
    record = checked(shared.restore(saved.get("record")), Record | None, "a record")
    return Hypothesis(saved["name"], beliefs, groups, record=record, **about)


@cache
def _register_the_miners_kinds() -> None:
    """Loading a miner registers the kinds that it makes."""
    installed_miners()


@cache
def _register_the_predictors_kinds() -> None:
    """By name, since they lie in a higher layer. The kind of a broken plugin stays unknown."""
    import_module("seqmine.predict")
    for entry in entry_points(group="seqmine.predictors"):
        with suppress(Exception):
            entry.load()
