"""Jobs of studies and of the kit for miners, for `growth.py`.

A study's cells run in other processes, so a cell is timed by itself, and so is the planning.
"""

import seqmine as sm
from seqmine.studies.cells import run_cell
from seqmine.studies.contents import content
from seqmine.studies.datasets import fixed
from seqmine.studies.miners import Variant

_MARKOV = Variant(sm.markov.MarkovMiner(), sm.Budget())

JOBS = {
    "cell": lambda data: lambda: run_cell(fixed(data), _MARKOV, 0),
    "content for the journal": lambda data: lambda: content(data),
    "check_miner": lambda data: lambda: sm.testing.check_miner(_MARKOV.miner, data),
}
