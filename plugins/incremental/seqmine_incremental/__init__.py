"""Sequential patterns that stay up to date, from a growing access log, and next pages."""

lazy from seqmine_incremental.advertising import Placements, assign_ads
lazy from seqmine_incremental.evaluation import HitRates, hit_rates
lazy from seqmine_incremental.following import Follower
lazy from seqmine_incremental.miner import IncrementalMiner
lazy from seqmine_incremental.profiles import PersonalRanker
lazy from seqmine_incremental.ranking import Ranker, Ranking
lazy from seqmine_incremental.store import PatternStore

__all__ = [
    "Follower",
    "HitRates",
    "IncrementalMiner",
    "PatternStore",
    "PersonalRanker",
    "Placements",
    "Ranker",
    "Ranking",
    "assign_ads",
    "hit_rates",
]
