"""TribeFlow: latent environments that users move between, and a personal ranking of next items."""

lazy from seqmine_tribeflow.environments import Environments
lazy from seqmine_tribeflow.fitting import fit
lazy from seqmine_tribeflow.generator import listeners
lazy from seqmine_tribeflow.groups import EnvironmentSoFar, LikeliestSoFar
lazy from seqmine_tribeflow.miner import TribeFlowMiner
lazy from seqmine_tribeflow.model import TribeFlow
lazy from seqmine_tribeflow.predictor import TribeFlowPredictor

__all__ = [
    "EnvironmentSoFar",
    "Environments",
    "LikeliestSoFar",
    "TribeFlow",
    "TribeFlowMiner",
    "TribeFlowPredictor",
    "fit",
    "listeners",
]
