"""The options with which all three commands give events their labels."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import seqmine as sm
from seqmine.cli import read_mapping, reads_data


def _option(kind: Any, metavar: str, text: str) -> Any:
    panel = "Contexts, places and times"
    return Annotated[kind | None, Option(help=text, metavar=metavar, rich_help_panel=panel)]


_OPTIONS = {
    "parents": _option(Path, "FILE", "Each context's parent: columns child, parent."),
    "split": _option(str, "TEXT", "What separates the levels in a context, as /."),
    "place": _option(str, "COLUMN", "The attribute that says where an event is."),
    "place_parents": _option(Path, "FILE", "Each place's parent, in the same form."),
    "place_split": _option(str, "TEXT", "What separates the levels in a place."),
    "calendar": _option(list[str], "SCALE", "hour, day or month. Repeat for more."),
}


def reads_labelled(command: Callable[..., None]) -> Callable[..., None]:
    """As `reads_data`, with these options. The parameter `labelling` gets them as arguments."""
    reading = reads_data(command)

    @wraps(reading)
    def run(data: str, **given: Any) -> None:
        parents, split, place, place_parents, place_split, calendar = map(given.pop, _OPTIONS)
        labelling = {
            "hierarchy": _hierarchy(parents, split),
            "place": place,
            "place_hierarchy": _hierarchy(place_parents, place_split),
            "calendar": calendar or None,
        }
        chosen = {name: value for name, value in labelling.items() if value is not None}
        with sm.runtime.protecting(filter(None, (parents, place_parents))):
            reading(data, labelling=chosen, **given)

    parameters = [p for p in signature(reading).parameters.values() if p.name != "labelling"]
    for name, option in _OPTIONS.items():
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option))
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _hierarchy(parents: Path | None, separator: str | None) -> dict[str, str] | str | None:
    if parents is not None and separator is not None:
        raise sm.InputError("Give a hierarchy either as a file of parents or as a separator.")
    return separator if parents is None else read_mapping(parents, "child", "parent")
