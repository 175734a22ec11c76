"""The `seqmine` program: finds the commands, and turns errors into messages."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib.metadata import EntryPoint, entry_points, version
from typing import Annotated

import typer

from seqmine.cli.output import say
from seqmine.errors import InputError
from seqmine.runtime.reporting import show_progress

_BUILT_IN = (
    *("explore", "describe", "compare", "markov", "hmm", "patterns", "orders", "subgroups"),
    *("study", "convert", "report", "miners", "datasets"),
)
_INTERRUPTED = 130


def _root(
    context: typer.Context,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Mine categorical sequences, and rank the findings by their evidence on held-out data.

    Start with: seqmine explore shop
    """
    if show_version:
        print(f"seqmine {version('seqmine')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def _build(arguments: Sequence[str]) -> typer.Typer:
    """The program with the command that was asked for, or else with all of them."""
    group = "seqmine.commands"
    entries = {name: EntryPoint(name, f"seqmine.cli.{name}:command", group) for name in _BUILT_IN}
    asked = arguments[0] if arguments else ""
    if asked not in entries:
        for entry in entry_points(group=group):
            entries.setdefault(entry.name, entry)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_root)
    for name in [asked] if asked in entries else entries:
        try:
            app.command(name)(entries[name].load())
        except Exception as error:  # One broken plugin must not take the other commands with it.
            say(f"The command {name} can't be loaded: {error!r}", stderr=True)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run the program with these arguments, and return its exit status."""
    try:
        with nullcontext() if "--help" in arguments else show_progress():
            _build(arguments)(list(arguments), prog_name="seqmine")
    except InputError as error:
        say(f"Error: {error}", style="red", stderr=True)
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def main() -> None:
    # Loading the libraries makes millions of objects, and looking for garbage among them is slow.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    if status == _INTERRUPTED:
        os._exit(status)  # A plain exit would wait for the kernels that other threads are in.
    sys.exit(status)
