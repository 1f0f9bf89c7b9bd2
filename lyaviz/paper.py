"""Deep Forest's published values."""

from lyaviz.physics.paper import SCENARIO, SIGMA, SNRS, published

__all__ = ["SCENARIO", "SIGMA", "SNRS", "published"]
