"""The networks and their shipped weights. Names load on first use, and torch only with a network.

Training is in `lyaviz.networks.training`, which nothing else here imports.
"""

import lazy_loader

# The names are listed in __init__.pyi, which editors and type checkers read too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
