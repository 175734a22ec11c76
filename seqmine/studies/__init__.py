"""Compare miners: datasets × miners and their parameters × repeated splits."""

from seqmine.studies.datasets import generated
from seqmine.studies.miners import variants
from seqmine.studies.ranks import Ranks
from seqmine.studies.result import Study
from seqmine.studies.running import study

__all__ = ["Ranks", "Study", "generated", "study", "variants"]
