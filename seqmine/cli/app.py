"""The `seqmine` program: finds the commands, and turns errors into messages."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from importlib.metadata import EntryPoint, entry_points, version
from typing import Annotated

import typer

from seqmine.cli.commands import guarded
from seqmine.cli.terminal import accept_any_letter, say
from seqmine.errors import InputError, failure
from seqmine.runtime.progress_bars import show_progress

_BUILT_IN = (
    *("explore", "explain", "predict", "describe", "compare"),
    *("markov", "hmm", "patterns", "orders", "subgroups"),
    *("journeys", "spells", "distances", "typology"),
    *("contrast", "drift", "study", "convert", "report", "miners", "datasets"),
)
_SIGNALLED = 128  # A shell adds the number of the signal that ended a program to this.
_INTERRUPTED = _SIGNALLED + signal.SIGINT


def _root(
    context: typer.Context,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Mine categorical sequences, and rank the findings by their evidence on held-out data.

    Start with: seqmine explore shop

    More commands come with the plugins: in the checkout, run python plugins/install.py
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
            app.command(name)(guarded(name, entries[name].load()))
        except (Exception, SystemExit) as error:
            words = f"The command {name} can't be loaded: {failure(error)}."
            if name == asked:
                raise InputError(words) from None
            say(words, stderr=True)  # One broken plugin must not take the other commands with it.
    return app


def run(arguments: Sequence[str]) -> int:
    """Run the program with these arguments, and return its exit status."""
    try:
        with nullcontext() if "--help" in arguments else show_progress():
            try:
                _build(arguments)(list(arguments), prog_name="seqmine")
            finally:
                sys.stdout.flush()
    except InputError as error:
        return _refused(str(error))
    except MemoryError:
        return _refused("There is not enough memory for this. Use less data, or a smaller search.")
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        return 1
    except OSError as error:
        return _refused(
            f"{error.filename or 'The output is cut short'}: {error.strerror or error}."
        )
    except KeyboardInterrupt:
        return _INTERRUPTED
    except SystemExit as stop:
        return _refused(stop.code) if isinstance(stop.code, str) else stop.code or 0
    return 0


def _refused(message: str) -> int:
    with suppress(OSError):  # Standard error may be on the same full disk.
        say(f"Error: {message}", style="red", stderr=True)
    return 2


def _stop_as_on_ctrl_c() -> list[int]:
    """Let SIGTERM and SIGHUP unwind the program, which removes its scratch files and its workers.

    The list that is returned collects the signals that arrive.
    """
    arrived: list[int] = []

    def stop(number: int, _frame: object) -> None:
        arrived.append(number)
        if len(arrived) == 1:  # `timeout` sends two, and the second must not stop the cleaning.
            raise KeyboardInterrupt

    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) == signal.SIG_DFL:  # `nohup` has set another.
            signal.signal(number, stop)
    return arrived


def main() -> None:
    # Loading the libraries makes millions of objects, and looking for garbage among them is slow.
    gc.set_threshold(200_000)
    accept_any_letter()
    signals = _stop_as_on_ctrl_c()
    status = run(sys.argv[1:])
    gc.freeze()
    if signals or status == _INTERRUPTED:
        # A plain exit would wait for the kernels that other threads are in.
        os._exit(_SIGNALLED + signals[0] if signals else status)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again at exit, and print a second message.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
