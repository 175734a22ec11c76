"""The options with which every command reads and prepares its data."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import seqmine as sm
from seqmine.cli import preparing
from seqmine.cli.cluster import Scheduler, Workers, open_client
from seqmine.cli.option_groups import parameters_of
from seqmine.cli.output import worded
from seqmine.cli.terminal import say
from seqmine.errors import InputError, flag, listing
lazy from seqmine.io import find_files, names
lazy from seqmine.io.spelling import AMONG_LABELS
lazy from seqmine.scanning import Unscannable
lazy from seqmine.workbench.recipes import prepare

_PANEL = "Reading"
_SECOND = "second_data"  # A command's parameter of this name is read and prepared like DATA.
# The options that hold for a channel's file too: how cells are written, and what steps are called.
_SPELLING = ("missing", "encoding", "separator", "decimal", "time_format", "year", "quotes", "gaps")
_NAMING = ("sequence", "time", "end", "columns", "state")


def _option(metavar: str, text: str, kind: Any = str) -> tuple[Any, Any]:
    return Annotated[kind | None, Option(help=text, metavar=metavar, rich_help_panel=_PANEL)], None


_HEADER = Option("--header/--no-header", help="Whether columns have names.", rich_help_panel=_PANEL)
_QUOTES = Option(
    "--quotes/--no-quotes", help="Whether quotes enclose cells or are text.", rich_help_panel=_PANEL
)
_ANONYMOUS = Option(help="Whether to keep baskets that have no customer.", rich_help_panel=_PANEL)
OPTIONS: dict[str, tuple[Any, Any]] = {
    "layout": _option(
        "NAME", "events, intervals, baskets, trips, wide, paths, lines, spmf or log."
    ),
    "sequence": _option("COLUMN", "Says which sequence a row belongs to; none for one sequence."),
    "state": _option("COLUMN", "Has the events' labels, the items or the paths."),
    "time": _option("COLUMN", "Orders the events; none keeps the order of the rows."),
    "sorting": _option("COLUMN", "Orders the events that have the same time."),
    "lifecycle": _option("WHICH", "The phases to keep: complete, start or all. Or their column."),
    "unit": _option("COLUMN", "The customer or patient, who may have several sequences."),
    "end": _option("COLUMN", "Says when an interval or a trip ends."),
    "basket": _option("COLUMN", "Says which basket an item is in."),
    "anonymous": (Annotated[bool | None, _ANONYMOUS], None),
    "source": _option("COLUMN", "Says where a trip starts."),
    "target": _option("COLUMN", "Says where a trip ends."),
    "columns": _option("FIRST:LAST", "The wide layout's steps: ranges or names, with commas."),
    "gaps": _option(
        "HOW", "A gap in a wide row or between spells: split (default), state or skip."
    ),
    "path_separator": _option("TEXT", "What stands between the steps of a path."),
    "missing": _option("MARK", "Stands for a missing value; '' for no mark.", list[str]),
    "count": _option("COLUMN", "Says how often each sequence occurred."),
    "weight": _option("COLUMN", "Has each sequence's survey weight; none for no weights."),
    "join": _option("FILE", "A table of attributes, with a row per sequence or unit.", list[Path]),
    "time_format": _option(
        "FORMAT", "dmy, mdy, ymd, number, s, ms, us, ns, excel, excel1904, or as %d.%m.%Y."
    ),
    "year": _option("YEAR", "Of dates that have none: 2018, or 2017-09 for a year from then."),
    "separator": _option("CHAR", "What stands between cells."),
    "decimal": _option("CHAR", "The decimal mark: a point or a comma."),
    "encoding": _option("NAME", "The text's encoding, if it is not Unicode, such as cp1252."),
    "header": (Annotated[bool | None, _HEADER], None),
    "sheet": _option("NAME", "The sheet of a workbook, or the data frame of an R file."),
    "quotes": (Annotated[bool | None, _QUOTES], None),
    "requests": _option("WHICH", "Those of an access log that are events: pages (default) or all."),
}


def reads_data(command: Callable[..., None], **defaults: Any) -> Callable[..., None]:
    """Give a command the DATA argument, and the options of reading and of preparing.

    The command's first parameter receives the `Sequences`. It can't overwrite what was read.
    `defaults` are options for reading a file, where the user gives none.
    """
    return _with_data(command, defaults, {})


def reads_data_at_scale(command: Callable[..., None], **defaults: Any) -> Callable[..., None]:
    """As `reads_data`, with --workers and --scheduler. Either makes the data `Partitioned`."""
    scaling = {"workers": (Workers, None), "scheduler": (Scheduler, None)}
    return _with_data(command, defaults, scaling)


def takes_weights(command: Callable[..., None]) -> Callable[..., None]:
    """Below `reads_data`, says that a plugin's command uses weights. Any other refuses them."""
    command.takes_weights = True  # type: ignore[attr-defined]
    return command


def _with_data(
    command: Callable[..., None], defaults: Mapping[str, Any], scaling: dict[str, tuple[Any, Any]]
) -> Callable[..., None]:
    # A command's own option wins over a shared one of the same name.
    own = signature(command).parameters
    readings = {name: each for name, each in OPTIONS.items() if name not in own}
    if "missing" in own:
        readings["missing_mark"] = OPTIONS["missing"]
    preparations = {name: each for name, each in preparing.OPTIONS.items() if name not in own}

    @wraps(command, assigned=("__module__", "__name__", "__doc__"))
    def run(data: str, **given: Any) -> None:
        options = {name: value for name in readings if (value := given.pop(name)) is not None}
        steps = {name: given.pop(name) for name in preparations}
        needs_whole_rows = getattr(command, "needs_whole_rows", False)
        if steps.get("expand_spells"):
            steps["gaps"] = options.pop("gaps", "state" if needs_whole_rows else "split")
        cluster = open_client(**{name: given.pop(name) for name in scaling})
        second = given.get(_SECOND)
        sources = [data] if second is None else [data, second]
        inputs = (path for source in sources for path in _inputs(source, options | steps))
        with sm.runtime.protecting(inputs), cluster as client:
            kept = command.kept_labels(given) if hasattr(command, "kept_labels") else None
            usual = {**defaults, **_keeping(kept or given.get("missing"))}
            reader = _read_whole if needs_whole_rows else _read
            read = (_prepared(reader(one, options, usual, client), steps) for one in sources)
            first, *others = (sm.data.placed(found, client) for found in read)
            if "weight" not in options:
                _mention_weights(first)
            if not (command.__module__.startswith("seqmine.") or hasattr(command, "takes_weights")):
                for each in (first, *others):
                    sm.data.refuse_weights(each, "This command")
            if hasattr(command, "reads_channels"):
                given["read_channel"] = partial(_read_channel, options=options, steps=steps)
            command(first, **given | dict(zip([_SECOND], others, strict=False)))

    text = "A file, a folder, a glob, - for standard input, or the name of a dataset."
    source = Annotated[str, Argument(metavar="DATA", help=text)]
    parameters = [Parameter("data", Parameter.POSITIONAL_OR_KEYWORD, annotation=source)]
    parameters += parameters_of(command)[1:]
    for name, (option, default) in (scaling | readings | preparations).items():
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=option)
        )
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _keeping(labels: list[str] | None) -> dict[str, Any]:
    """The options under which no label of a command's own --missing is read as an empty cell."""
    return {} if set(labels or ()).isdisjoint(AMONG_LABELS) else {"missing": ""}


def _inputs(source: str, options: Mapping[str, Any]) -> Iterator[Path]:
    paths = [value for value in options.values() if isinstance(value, Path)]
    for given in ["/dev/stdin" if source == "-" else source, *options.get("join", []), *paths]:
        yield from find_files(given)


def _prepared(data: sm.data.Data, steps: Mapping[str, Any]) -> sm.data.Data:
    if data.origin.columns:
        taken = ", ".join(f"{role} = {name}" for role, name in data.origin.columns.items())
        say(f"Columns: {taken}.", style="dim", stderr=True)
    said = data.origin.notes
    for note in said:
        say(worded(note), style="dim", stderr=True)
    data = prepare(data, **steps)
    for note in data.origin.notes[len(said) :]:
        say(worded(note), style="dim", stderr=True)
    return data


def _mention_weights(data: sm.data.Data) -> None:
    """Only the user knows whether a column `weight` is a survey's or a patient's."""
    found = [name for name in data.attributes if names.key(name) in names.WEIGHT]
    if found and data.weight is None:
        note = f"{found[0]!r} is read as an attribute. If it holds survey weights, give "
        say(worded(f"{note}{flag('weight', found[0])}."), style="dim", stderr=True)


def _read_channel(source: str, options: Mapping[str, Any], steps: Mapping[str, Any]) -> Any:
    """A further channel of DATA, read as that was. Names that the file lacks are guessed."""
    spelling = {name: options[name] for name in _SPELLING if name in options} | {"weight": "none"}
    named = [name for name in _NAMING if name in options]
    for n in range(len(named), -1, -1):
        try:
            data = _read_whole(source, spelling | {k: options[k] for k in named[:n]}, {}, None)
            break
        except InputError:
            if not n:
                raise
    expanding = () if data.origin.step_names else ("expand_spells", "observed_until", "gaps")
    say(f"Channel {source}:", style="dim", stderr=True)
    return _prepared(data, {name: steps[name] for name in expanding if name in steps})


def _read_whole(
    source: str, options: Mapping[str, Any], defaults: Mapping[str, Any], client: Any
) -> sm.data.Data:
    """As `_read`, but a gap in a wide row is a state by default. A pipe can't be read again."""
    data = _read(source, options, defaults, client)
    if data.origin.has_split_rows and "gaps" not in options and source != "-":
        return _read(source, options, {**defaults, "gaps": "state"}, client)
    return data


def _read(
    source: str, options: Mapping[str, Any], defaults: Mapping[str, Any], client: Any
) -> sm.data.Data:
    if source == "-" or find_files(source):
        options = {name.removesuffix("_mark"): value for name, value in options.items()}
        if client is not None:
            with suppress(Unscannable):
                return sm.data.placed(sm.scan(source, **{**defaults, **options}), client)
        return sm.read(source, **{**defaults, **options})
    if source not in (datasets := sm.datasets.names()):
        raise InputError(
            f"There is no file to read at {source}, and no dataset of that name. "
            f"Check the path, or choose from {listing(datasets)}."
        )
    if refused := [name for name in options if name != "weight"]:
        flags = ", ".join("--" + name.replace("_", "-") for name in refused)
        raise InputError(f"The dataset {source} comes ready to use. Leave out {flags}.")
    data = sm.datasets.load(source)
    if (weight := options.get("weight")) is None:
        return data
    return data.with_weights(None if weight == "none" else weight)
