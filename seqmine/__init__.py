"""Mine categorical sequences, and rank the findings by their evidence on held-out data."""

from seqmine.runtime.completion import offering
lazy from seqmine import (
    cli,
    data,
    datasets,
    distances,
    evidence,
    hmm,
    journeys,
    markov,
    mining,
    patterns,
    plotting,
    predict,
    runtime,
    spells,
    studies,
    subgroups,
    targets,
    testing,
    typology,
)
lazy from seqmine.data import Sequences
lazy from seqmine.differences.contrasting import contrast
lazy from seqmine.differences.drifting import drift
lazy from seqmine.effects.explanation import Explanation
lazy from seqmine.errors import InputError, NotApplicable, NothingFound
lazy from seqmine.evidence import (
    Belief,
    Grouping,
    Hypothesis,
    Model,
    beliefs,
    estimate,
    groups,
    register,
)
lazy from seqmine.evidence.centrality import pagerank
lazy from seqmine.io import read
lazy from seqmine.mining import Budget, Miner
lazy from seqmine.scanning import scan
lazy from seqmine.studies import study
lazy from seqmine.workbench import Result, compare, explain, explore, load
lazy from seqmine.workbench.hypotheses_file import read_hypotheses

__all__ = [
    "Belief",
    "Budget",
    "Explanation",
    "Grouping",
    "Hypothesis",
    "InputError",
    "Miner",
    "Model",
    "NotApplicable",
    "NothingFound",
    "Result",
    "Sequences",
    "beliefs",
    "cli",
    "compare",
    "contrast",
    "data",
    "datasets",
    "distances",
    "drift",
    "estimate",
    "evidence",
    "explain",
    "explore",
    "groups",
    "hmm",
    "journeys",
    "load",
    "markov",
    "mining",
    "pagerank",
    "patterns",
    "plotting",
    "predict",
    "read",
    "read_hypotheses",
    "register",
    "runtime",
    "scan",
    "spells",
    "studies",
    "study",
    "subgroups",
    "targets",
    "testing",
    "typology",
]
__dir__ = offering(__all__, but="cli runtime")
