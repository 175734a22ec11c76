"""Association rules, rules that pay consistently, and how rules change over time."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
