"""Write `Sequences` as a table, and to files that `seqmine.read` reads back."""

import gzip
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from seqmine.data.labels import Alphabet
from seqmine.data.sequences import Sequences, rows
from seqmine.errors import InputError, listing, unknown
from seqmine.runtime.files import PathLike, replacing, write_table

_ROLES = ("sequence", "state", "time", "end", "unit", "event_index")
_BLOCK = 2**16


def to_frame(data: Sequences) -> pl.DataFrame:
    if len(twice := data.id_column.filter(data.id_column.is_duplicated())):
        raise InputError(f"Several sequences have the id {twice[0]!r}, so a table would join them.")
    events = data.item_events
    sequences = data.sequence_index[events]
    roles = {
        "sequence": (data.id_column, sequences),
        "state": (pl.Series(Alphabet(data.states).texts, dtype=pl.String), data.items),
        "time": (_on_local_clock(data.times, data), events),
        "end": (_on_local_clock(data.ends, data), events),
        "unit": (data.units, sequences),
        "event_index": (pl.Series(data.positions) if data.has_itemsets else None, events),
    }
    columns = {name: each.gather(at) for name, (each, at) in roles.items() if each is not None}
    names = _attribute_names(data)
    for table in (
        rows(data.sequence_attributes, sequences),
        rows(data.event_attributes, events),
        data.item_attributes,
    ):
        columns |= {names[column.name]: column for column in table.iter_columns()}
    return pl.DataFrame(columns)


def _attribute_names(data: Sequences) -> dict[str, str]:
    """Each attribute's column. One that is named like a role would be read back as that role."""
    given = (*data.attributes, *data.item_attributes.columns)
    names = {name: name for name in given}
    for name in set(given).intersection(_ROLES):
        while names[name] in given:
            names[name] += "_attribute"
    return names


def _on_local_clock(times: pl.Series | None, data: Sequences) -> pl.Series | None:
    """ISO text where rows have offsets from UTC of their own, as no type of column holds those."""
    if times is None or data.times is None or data.local_times is None:
        return times
    local = data.local_times.dt.replace_time_zone(None)
    if local.equals(data.times.dt.replace_time_zone(None)):
        return times
    shift = local.dt.epoch("us") - data.times.dt.epoch("us")
    wall = (times.dt.epoch("us") + shift).cast(pl.Datetime("us"))
    minutes = shift // 60_000_000
    offsets = {m: f"{'+-'[m < 0]}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes.unique()}
    return wall.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + minutes.replace_strict(offsets)


def write(data: Sequences, path: PathLike) -> None:
    ending = file_format(path)
    with replacing(path) as scratch:
        plain = scratch.with_name(f"plain{ending}")
        _WRITERS[ending](data, plain)
        if Path(path).suffix.lower() != ".gz":
            plain.replace(scratch)
            return
        with plain.open("rb") as source, gzip.GzipFile(scratch, "wb", 6, mtime=0) as packed:
            shutil.copyfileobj(source, packed)


def file_format(path: PathLike) -> str:
    """The ending that names the format, such as ".csv" for "log.csv.gz"."""
    ending = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if ending not in _WRITERS:
        raise unknown("format to write", ending, _WRITERS, where=str(path))
    return ending


def losses(data: Sequences, path: PathLike) -> list[str]:
    """What the format of `path` can't hold of this data."""
    ending = file_format(path)
    spmf = ending == ".spmf"
    lost = {
        "ids": spmf and not data.id_column.equals(pl.int_range(len(data), eager=True)),
        "times": spmf and data.times is not None,
        "units": spmf and data.units is not None,
        "attributes": spmf and bool(data.attributes or data.item_attributes.width),
        "empty sequences": not spmf and not data.lengths.all(),
    }
    return [part for part, is_lost in lost.items() if is_lost]


def _write_table(data: Sequences, path: Path) -> None:
    try:
        write_table(to_frame(data), path)
    except InputError as error:
        # `write` reports a failure of the disk itself, under the name that the user gave.
        raise error.__cause__ or error from None


def spmf_header(labels: list[str]) -> str:
    """The lines that name the items of an SPMF file, which are numbered from 1."""
    if broken := [label for label in labels if "\n" in label or "\r" in label]:
        raise InputError(f"SPMF can't hold the line breaks in {listing(broken)}. Rename them.")
    named = (f"@ITEM={number}={label}\n" for number, label in enumerate(labels, 1))
    return "@CONVERTED_FROM_TEXT\n" + "".join(named)


def _write_spmf(data: Sequences, path: Path) -> None:
    """A line of item numbers per sequence, in which -1 closes an itemset and -2 the sequence."""
    labels = Alphabet(data.states).texts
    item_offsets = np.arange(data.n_events + 1) if data.item_offsets is None else data.item_offsets
    tokens = np.insert(data.items + 2, item_offsets[1:], 0)
    tokens = np.insert(tokens, (item_offsets[data.offsets] + data.offsets)[1:], 1)
    words = pl.Series(["-1 ", "-2\n", *(f"{number + 1} " for number in range(len(labels)))])
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(spmf_header(labels))
        for start in range(0, len(tokens), _BLOCK):
            file.write(words.gather(tokens[start : start + _BLOCK]).str.join("").item())


def _write_xes(data: Sequences, path: Path) -> None:
    from seqmine.data.xes_writing import write_xes

    names = _attribute_names(data)
    of_traces = ["sequence", "unit", *(names[name] for name in data.sequence_attributes.columns)]
    write_xes(to_frame(data), of_traces, path)


_WRITERS: dict[str, Callable[[Sequences, Path], None]] = {
    ".csv": _write_table,
    ".tsv": _write_table,
    ".parquet": _write_table,
    ".spmf": _write_spmf,
    ".xes": _write_xes,
}
