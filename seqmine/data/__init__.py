"""Sequences: the data model, reading, preparation and splits."""

from seqmine.data import reading, scanning
from seqmine.data.counting import (
    Tally,
    find,
    offsets_of,
    pack,
    starts_of_runs,
    take_segments,
    tally,
)
from seqmine.data.labels import Alphabet, Label, text
from seqmine.data.partitions import AnyData, Data, Partitioned, in_memory, partition, placed
from seqmine.data.preparing.events import duration
from seqmine.data.reading import read, read_table
from seqmine.data.reading.containers.weblog import parse_lines as parse_access_log
from seqmine.data.reading.options import flag
from seqmine.data.scanning import Scan, scan
from seqmine.data.sequences import Origin, Sequences, Transitions
from seqmine.data.tracks import grid_tracks

__all__ = [
    "Alphabet",
    "AnyData",
    "Data",
    "Label",
    "Origin",
    "Partitioned",
    "Scan",
    "Sequences",
    "Tally",
    "Transitions",
    "duration",
    "find",
    "flag",
    "grid_tracks",
    "in_memory",
    "offsets_of",
    "pack",
    "parse_access_log",
    "partition",
    "placed",
    "read",
    "read_table",
    "reading",
    "scan",
    "scanning",
    "starts_of_runs",
    "take_segments",
    "tally",
    "text",
]
