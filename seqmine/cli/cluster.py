"""The options with which a command runs on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from typer import Option

from seqmine.errors import InputError
lazy from seqmine.runtime.cluster import connected_client, local_client, plain_messages

_PANEL = "Scaling out"

Workers = Annotated[
    int | None,
    Option(
        "--workers",
        min=1,
        metavar="N",
        help="Work on a cluster of N processes on this machine.",
        rich_help_panel=_PANEL,
    ),
]
Scheduler = Annotated[
    str | None,
    Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Work on a running Dask cluster, such as tcp://HOST:8786.",
        rich_help_panel=_PANEL,
    ),
]


@contextmanager
def open_client(workers: int | None = None, scheduler: str | None = None) -> Iterator[Any]:
    """The Dask client that `--workers` or `--scheduler` asks for, or None for neither."""
    if workers is None and scheduler is None:
        yield None
        return
    if workers is not None and scheduler is not None:
        raise InputError("Give --workers to start a cluster, or --scheduler to use one, not both.")
    opening = local_client(workers) if workers else connected_client(str(scheduler))
    with plain_messages(), opening as client:
        yield client
