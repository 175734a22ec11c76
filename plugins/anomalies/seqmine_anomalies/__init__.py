"""Paths that occur more or less often than their shorter parts predict (HYPA)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
