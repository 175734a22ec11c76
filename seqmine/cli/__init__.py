"""The command line, and what a plugin needs to add a command to it."""

from seqmine.cli.options import Json, Output, Plot, Seed, Top
from seqmine.cli.output import emit, say, show_table
from seqmine.cli.preparing import read_mapping
from seqmine.cli.reading import reads_data

__all__ = [
    "Json",
    "Output",
    "Plot",
    "Seed",
    "Top",
    "emit",
    "read_mapping",
    "reads_data",
    "say",
    "show_table",
]
