"""The options that choose the order, the colours and the axis of a plot of states."""

from typing import Annotated, Any

from typer import Option

import seqmine as sm
from seqmine.cli.option_groups import option_group
from seqmine.errors import InputError


def _option(metavar: str, text: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Plots")


def _gather(
    state_order: Annotated[
        list[str] | None,
        _option("STATES", "Their order, as a,b,c. If you repeat it, each is one state."),
    ] = None,
    colour: Annotated[
        list[str] | None,
        _option("STATE=COLOUR", "A name, or a code like #0072B2. Repeat for more."),
    ] = None,
    first_age: Annotated[
        float | None, _option("YEARS", "Put ages on the axis, with this one at the first step.")
    ] = None,
    steps_per_year: Annotated[
        int | None, _option("N", "For --first-age, such as 12 for months; 1 by default.")
    ] = None,
) -> dict[str, Any]:
    """The keywords of `plotting.index_plot`."""
    style: dict[str, Any] = {}
    if state_order:
        style["states"] = state_order if len(state_order) > 1 else state_order[0].split(",")
    for pair in colour or []:
        state, equals, shade = pair.rpartition("=")
        if not equals:
            raise InputError(f"--colour takes a state and its colour, as in job=red, not {pair!r}.")
        style.setdefault("colours", {})[state] = shade
    if first_age is not None:
        style["axis"] = sm.plotting.ages(first_age, 1 if steps_per_year is None else steps_per_year)
    elif steps_per_year is not None:
        raise InputError("--steps-per-year belongs to --first-age.")
    return style


style_options = option_group("style", _gather)
