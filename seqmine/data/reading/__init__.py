"""Read files and frames into `Sequences`."""

import gzip
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

import numpy as np
import polars as pl

from seqmine.data.counting import offsets_of
from seqmine.data.labels import encode_column
from seqmine.data.sequences import Origin, Sequences

_NAMES = {
    "sequence": ("case id", "case", "session", "sequence"),
    "state": ("activity", "concept:name", "event", "page", "state"),
    "time": ("complete timestamp", "time:timestamp", "timestamp", "time"),
}


def _bytes(path: Any) -> bytes:
    raw = Path(path).read_bytes()
    return gzip.decompress(raw) if raw[:2] == b"\x1f\x8b" else raw


def read_table(path: Any, *, header: bool | None = None) -> pl.DataFrame:
    raw = _bytes(path)
    lines = (line for line in raw[:99999].splitlines() if line and line[:1] != b"#")
    separator = chr(max(b",;\t", key=next(lines).count))
    header = raw[:1] != b"#" if header is None else header
    raw = b"\n".join(line for line in raw.splitlines() if line and line[:1] != b"#")
    return pl.read_csv(raw, separator=separator, infer_schema=False, has_header=header)


def _typed(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    if column.drop_nulls().is_in(["true", "false"]).all():
        return column == "true"
    for dtype in (pl.Int64, pl.Float64):
        if (cast := column.cast(dtype, strict=False)).null_count() == column.null_count():
            return cast
    return column


def from_frame(frame: Any, **options: Any) -> Sequences:
    frame = pl.DataFrame(frame)
    roles = {role: name for role, name in options.items() if name}
    for role, names in _NAMES.items():
        for name in frame.columns:
            if name.lower() in names:
                roles.setdefault(role, name)
    key, time = roles["sequence"], roles.get("time")
    if time and frame[time].dtype == pl.String:
        frame = frame.with_columns(pl.col(time).str.to_datetime(time_zone="UTC"))
    first = pl.col("_row").min().over(key)
    frame = frame.with_row_index("_row").sort(first, time or "_row", "_row").drop("_row")
    offsets = offsets_of(frame[key].rle().struct.field("len").to_numpy())
    codes, states = encode_column(frame[roles["state"]])
    rest = [_typed(frame[name]) for name in frame.columns if name not in roles.values()]
    filled = pl.DataFrame(rest).select(pl.all().forward_fill().over(pl.lit(frame[key])))
    starts = offsets[:-1]
    spread = np.repeat(starts, np.diff(offsets))
    constant = [c.name for c in filled if c.eq_missing(c.gather(spread)).all()]
    return Sequences(
        offsets,
        codes,
        states,
        frame[key].gather(starts),
        units=frame[roles["unit"]].gather(starts) if "unit" in roles else None,
        times=frame[time] if time else None,
        sequence_attributes=pl.DataFrame([filled[name].gather(starts) for name in constant]),
        event_attributes=pl.DataFrame([c for c in filled if c.name not in constant]),
        origin=Origin("", roles),
    )


def read(path: Any, **options: Any) -> Sequences:
    name = Path(path).name
    if ".spmf" in name:
        lines = _bytes(path).replace(b" ", b"\n")
        column = pl.read_csv(lines, has_header=False, schema={"n": pl.Int32})["n"]
        tokens = column.drop_nulls().to_numpy()
        items = tokens[tokens >= 0]
        marks = np.flatnonzero(tokens < 0)
        closes = tokens[marks] == -1
        ends = (marks - np.arange(len(marks)))[closes]
        offsets = np.append(0, np.cumsum(closes)[~closes])
        numbers = sorted(np.flatnonzero(np.bincount(items)).tolist(), key=str)
        code = np.zeros(items.max() + 1, np.int32)
        code[numbers] = np.arange(len(numbers))
        codes, item_offsets = code[items], None
        if len(ends) < len(items):
            item_offsets = np.append(0, ends)
            owner = np.repeat(np.arange(len(ends)), np.diff(item_offsets))
            codes = np.sort(owner * len(numbers) + codes) % len(numbers)
        ids = pl.Series("sequence", np.arange(len(offsets) - 1))
        return Sequences(offsets, codes, tuple(map(str, numbers)), ids, item_offsets)
    if ".ngram" in name:
        return Sequences.from_lists(line.split(",") for line in _bytes(path).decode().splitlines())
    if ".xes" in name:
        rows = []
        for _, node in iterparse(gzip.open(path)):
            if node.tag.endswith("trace"):
                case = node[0].get("value")
                events = ({a.get("key"): a.get("value") for a in event} for event in node[1:])
                rows += [{"case": case, **event} for event in events]
        return from_frame(rows, **options)
    return from_frame(read_table(path), **options)
