"""Deep Forest's tables, for any sightlines."""

from lyaviz.analysis.evaluation import evaluate, format_tables

__all__ = ["evaluate", "format_tables"]
