"""The distribution of τ, by unfolding."""

from lyaviz.analysis.distribution import TAU_EDGES, ForestProblem, tau_distribution

__all__ = ["TAU_EDGES", "ForestProblem", "tau_distribution"]
