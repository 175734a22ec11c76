"""Types of similar sequences: finding them, checking them, and who is in which."""

from seqmine.runtime.completion import offering

# Every `explore` loads the miner, which needs little of the rest.
lazy from seqmine.typology.attributes import as_categories
lazy from seqmine.typology.discrepancies import Discrepancy, discrepancy
lazy from seqmine.typology.fitting import Clusters, cluster, fit, quality
lazy from seqmine.typology.medoids import Medoids
lazy from seqmine.typology.membership import Covariates, covariates
lazy from seqmine.typology.miner import TypologyMiner
lazy from seqmine.typology.result import Typology
lazy from seqmine.typology.typical import representatives
lazy from seqmine.typology.validation import Sharpness

__all__ = [
    "Clusters",
    "Covariates",
    "Discrepancy",
    "Medoids",
    "Sharpness",
    "Typology",
    "TypologyMiner",
    "as_categories",
    "cluster",
    "covariates",
    "discrepancy",
    "fit",
    "quality",
    "representatives",
]
__dir__ = offering(__all__)
