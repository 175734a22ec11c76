import seqmine as sm
from seqmine.cli import Json, emit


def command(json: Json = False) -> None:
    """List the datasets that every command accepts by name."""
    emit(sm.datasets.table(), json=json)
