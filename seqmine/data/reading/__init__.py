"""Read files and frames into `Sequences`.

A source is a file. A container (CSV, XES, …) cuts it into batches of rows. The first batch gives
the plan: the layout, and the role of each column. All batches are collected into one table, from
which the layout builds the sequences.
"""

from seqmine.data.reading.readers import from_frame, read, read_table
from seqmine.data.reading.sources import find_files

__all__ = ["find_files", "from_frame", "read", "read_table"]
