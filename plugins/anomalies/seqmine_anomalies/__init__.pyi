from .miner import AnomaliesMiner as AnomaliesMiner
from .results import Anomalies as Anomalies
from .results import find as find
