"""Score open cases: what comes next, when, and how they end."""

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
    "TermTransformer",
    "Terms",
    "evaluate",
    "fit",
    "held_out",
    "terms",
]
__dir__ = offering(__all__, but="Learner held_out")
