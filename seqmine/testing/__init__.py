"""A kit for the authors of miners."""

from seqmine.testing.checks import check_miner

__all__ = ["check_miner"]
