"""Paths that occur more or less often than their shorter parts predict (HYPA)."""

lazy from seqmine_anomalies.miner import AnomaliesMiner
lazy from seqmine_anomalies.results import Anomalies, find

__all__ = ["Anomalies", "AnomaliesMiner", "find"]
