from .budget import TooManyPatterns as TooManyPatterns
from .results import Pattern as Pattern
from .results import Patterns as Patterns
from .search import closed as closed
from .search import frequent as frequent
from .search import maximal as maximal
from .search import top_k as top_k
