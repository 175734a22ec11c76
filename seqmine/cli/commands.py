"""What surrounds every command, built in or from a plugin: checks before it, and messages after."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import signature
from typing import Any

from typer import Abort, Exit, Typer
from typer.main import get_command

from seqmine.cli.advice import for_command
from seqmine.cli.files import checked_outputs
from seqmine.cli.output import running
from seqmine.cli.terminal import say
from seqmine.errors import InputError, NotApplicable, failure


def options_of(command: Callable[..., None]) -> frozenset[str]:
    """The command's options, such as `--top`. Raises if Typer can't make a command of it."""
    app = Typer(add_completion=False)
    app.command()(command)
    parameters = get_command(app).params
    return frozenset(name for each in parameters for name in (*each.opts, *each.secondary_opts))


def guarded(name: str, command: Callable[..., None]) -> Callable[..., None]:
    """The command, with its outputs checked first, and its errors worded for the command line."""
    options, parameters = options_of(command), signature(command, eval_str=True)

    @wraps(command)
    def run(**given: Any) -> None:
        try:
            with running(options), checked_outputs(parameters, given), _reported(name, command):
                command(**given)
        except (InputError, NotApplicable) as error:
            raise InputError(for_command(str(error), options)) from None

    return run


@contextmanager
def _reported(name: str, command: Callable[..., None]) -> Iterator[None]:
    """A plugin's own fault gets a message with its file and line."""
    try:
        yield
    except InputError, NotApplicable, Exit, Abort, BrokenPipeError, MemoryError:
        raise
    except Exception as error:
        if command.__module__.startswith("seqmine.") or hasattr(error, "exit_code"):
            raise  # Typer words its own errors, which have an exit code.
        say(f"Error: The command {name} failed: {failure(error)}.", style="red", stderr=True)
        raise Exit(1) from None
