"""Recover a distribution f from indirect measurements g = R f + background.

The three methods and the notation follow Bunse, Piatkowski & Morik, "Towards a Unifying View on
Deconvolution in Cherenkov Astronomy". Throughout, `response[j, i]` is the probability that an
event of true bin i is observed in bin j, so a column sums to that bin's acceptance, and an
estimate counts true events, detected or not.

`ibu`, `run` and `dsea` are the algorithms. A `Problem` holds one measurement in the form that all
three need; `EventProblem` builds it from labelled examples.
"""

from lyaviz.unfolding.bayesian import ibu
from lyaviz.unfolding.classification import CLASSIFIERS, dsea
from lyaviz.unfolding.distance import emd
from lyaviz.unfolding.events import EventProblem
from lyaviz.unfolding.problem import METHODS, Problem
from lyaviz.unfolding.regularised import run
from lyaviz.unfolding.response import discretise, response_matrix
from lyaviz.unfolding.result import Unfolded
from lyaviz.unfolding.steps import STEP_RULES
from lyaviz.unfolding.storage import write_unfolded

__all__ = [
    "CLASSIFIERS",
    "METHODS",
    "STEP_RULES",
    "EventProblem",
    "Problem",
    "Unfolded",
    "discretise",
    "dsea",
    "emd",
    "ibu",
    "response_matrix",
    "run",
    "write_unfolded",
]
