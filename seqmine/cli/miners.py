import seqmine as sm
from seqmine.cli import Json, emit


def command(json: Json = False) -> None:
    """List the installed miners."""
    emit(sm.mining.installed_miners(), json=json)
