from .advertising import Placements as Placements
from .advertising import assign_ads as assign_ads
from .evaluation import HitRates as HitRates
from .evaluation import hit_rates as hit_rates
from .following import Follower as Follower
from .ranking import Ranker as Ranker
from .ranking import Ranking as Ranking
from .store import PatternStore as PatternStore
