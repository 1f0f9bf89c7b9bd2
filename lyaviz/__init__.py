"""Recover the Lyman-α forest's optical depth from noisy, saturated quasar flux.

Public names load on first use, so importing the package costs almost nothing.
"""

import lazy_loader

__version__ = "0.1.0"

# The names are listed in __init__.pyi, which editors and type checkers read too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
