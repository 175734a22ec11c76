"""The options with which every command reads its data."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Argument, Option

import seqmine as sm

_OPTIONS = {
    "sequence": "The column that says which sequence a row belongs to.",
    "state": "The column with the events' labels.",
    "time": "The column that orders the events.",
    "unit": "The column of the customer or patient, who may have several sequences.",
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the DATA argument and the reading options.

    The command's first parameter receives the `Sequences`.
    """

    @wraps(command, assigned=("__module__", "__name__", "__doc__"))
    def run(data: str, **given: Any) -> None:
        options = {name: given.pop(name) for name in _OPTIONS}
        command(sm.read(data, **options), **given)

    source = Annotated[str, Argument(metavar="DATA", help="A file, or the name of a dataset.")]
    parameters = [Parameter("data", Parameter.POSITIONAL_OR_KEYWORD, annotation=source)]
    # The first annotation stays unread, because reading it would import NumPy for --help.
    del command.__annotations__[next(iter(signature(command).parameters))]
    parameters += list(signature(command, eval_str=True).parameters.values())[1:]
    for name, text in _OPTIONS.items():
        option = Annotated[str | None, Option(help=text, rich_help_panel="Reading")]
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option))
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
