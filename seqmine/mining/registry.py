"""Find miners through the entry-point group `seqmine.miners`. Each loads only when it is used."""

import inspect
from importlib.metadata import EntryPoint

import polars as pl

from seqmine.errors import InputError, failure, unknown
from seqmine.mining.protocol import Miner
from seqmine.runtime.plugins import installed


def _entries() -> list[EntryPoint]:
    """Built-in miners come first, so that a plugin can't take one's name."""
    found = installed("seqmine.miners")
    return sorted(found, key=lambda e: (not e.module.startswith("seqmine."), e.name, e.value))


def _package(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else ""


def miner_names() -> list[str]:
    return list(dict.fromkeys(entry.name for entry in _entries()))


def _build(entry: EntryPoint) -> Miner:
    miner = entry.load()()
    if not isinstance(miner, Miner):
        raise TypeError(f"{entry.value} is no miner: it needs a name and a mine() method")
    return miner


def load_miner(name: str) -> Miner:
    """The installed miner of this name, with its default settings."""
    for entry in _entries():
        if entry.name == name:
            return _build(entry)
    raise unknown_miner(name)


def unknown_miner(name: str) -> InputError:
    advice = "Others come with the plugins in the checkout's folder plugins."
    return InputError(f"{unknown('miner', name, miner_names())} {advice}")


def installed_miners() -> pl.DataFrame:
    """A row per miner: `name`, `package`, `status` ("ok", or what is wrong) and `description`."""
    rows: list[tuple[str, str, str, str]] = []
    for entry in _entries():
        status, description = "ok", ""
        if owners := [package for name, package, *_ in rows if name == entry.name]:
            status = f"not used: {owners[0]} has a miner of the same name"
        else:
            try:
                description = (inspect.getdoc(_build(entry)) or "").partition("\n")[0]
            except (Exception, SystemExit) as error:
                status = f"failed to load: {failure(error)}"
        rows.append((entry.name, _package(entry), status, description))
    schema = dict.fromkeys(["name", "package", "status", "description"], pl.String)
    return pl.DataFrame(rows, schema, orient="row")
