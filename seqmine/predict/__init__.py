"""Score open cases: what comes next, when, and how they end."""

from importlib.util import find_spec

from seqmine.data.splits import held_out
from seqmine.predict.cards import ReportCard
from seqmine.predict.evaluating import evaluate
from seqmine.predict.fitting import fit
from seqmine.predict.learners import Learner
from seqmine.predict.predictor import Predictor
from seqmine.predict.term_tables import Terms, terms
from seqmine.runtime.completion import offering
lazy from seqmine.predict.transformer import TermTransformer

__all__ = [
    "Learner",
    "Predictor",
    "ReportCard",
    "Terms",
    "evaluate",
    "fit",
    "held_out",
    "terms",
]
if find_spec("sklearn"):  # `help` and `import *` load every name that is listed.
    __all__ += ["TermTransformer"]
__dir__ = offering(__all__, but="Learner held_out")
