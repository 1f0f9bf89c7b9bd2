"""Figures as HoloViews objects, which compose with `+` and `*` and export with `save`.

`figures/` says what is drawn, and `render/` how. Names load on first use: the apps draw the same
charts without importing HoloViews.
"""

import lazy_loader

# The names are listed in __init__.pyi, which editors and type checkers read too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
