"""Panel views, for a page or a notebook. Names load on first use."""

import lazy_loader

# The names are listed in __init__.pyi, which editors and type checkers read too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
