"""What all layers share: compiled kernels, threads, progress, safe writing and display."""

lazy from seqmine.runtime.annotations import check_keys
lazy from seqmine.runtime.bits import popcount
lazy from seqmine.runtime.display import Tabular
lazy from seqmine.runtime.files import protecting, replacing, write_table
lazy from seqmine.runtime.formats import Format
lazy from seqmine.runtime.jit import kernel
lazy from seqmine.runtime.parts import Parts
lazy from seqmine.runtime.progress_bars import progress, show_progress
lazy from seqmine.runtime.threads import chunks, n_threads, parallel_map

__all__ = [
    "Format",
    "Parts",
    "Tabular",
    "check_keys",
    "chunks",
    "kernel",
    "n_threads",
    "parallel_map",
    "popcount",
    "progress",
    "protecting",
    "replacing",
    "show_progress",
    "write_table",
]
