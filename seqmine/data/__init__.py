"""Sequences: the data model, its partitions, preparation and splits."""

from seqmine.data.columns import item_role, key
from seqmine.data.counting import (
    Tally,
    find,
    offsets_of,
    pack,
    starts_of_runs,
    take_segments,
    tally,
)
from seqmine.data.labels import Alphabet, Label, listed, quoted, text
from seqmine.data.partitions import AnyData, Data, Partitioned, in_memory, partition, placed
from seqmine.data.preparing.events import duration
from seqmine.data.sequences import Origin, Sequences, Transitions
from seqmine.data.stops import END
from seqmine.data.unit_histories import UnitHistories
from seqmine.data.weighting import refuse_weights, unweighted
from seqmine.data.wording import percent
from seqmine.errors import flag
from seqmine.runtime.completion import offering
lazy from seqmine.io import grid_tracks, parse_access_log, read_table, why_no_page_view
lazy from seqmine.scanning import Scan

__all__ = [
    "END",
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
    "UnitHistories",
    "duration",
    "find",
    "flag",
    "grid_tracks",
    "in_memory",
    "item_role",
    "key",
    "listed",
    "offsets_of",
    "pack",
    "parse_access_log",
    "partition",
    "percent",
    "placed",
    "quoted",
    "read_table",
    "refuse_weights",
    "starts_of_runs",
    "take_segments",
    "tally",
    "text",
    "unweighted",
    "why_no_page_view",
]
__dir__ = offering(
    __all__,
    but="""Alphabet AnyData Data Label Tally Transitions duration find flag in_memory offsets_of
    item_role key pack percent placed starts_of_runs take_segments tally text UnitHistories
    refuse_weights unweighted
    why_no_page_view""",
)
