"""Patterns in events that have a context, a time or an interval, and a place."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
