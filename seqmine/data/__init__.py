"""Sequences: the data model, reading, preparation and splits."""

from seqmine.data.counting import Tally, tally
from seqmine.data.labels import Alphabet, Label, text
from seqmine.data.reading import read
from seqmine.data.sequences import Origin, Sequences, Transitions

__all__ = [
    "Alphabet",
    "Label",
    "Origin",
    "Sequences",
    "Tally",
    "Transitions",
    "read",
    "tally",
    "text",
]
