"""Damped absorbers, with calibrated probabilities, from the `quasar` network's answers.

The network's chances overrate doubtful absorbers, since training shows more than nature does. They
underrate plain ones, whose cells need not add up to 1. A logistic regression corrects both.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.networks import frames
from lyaviz.physics import lines
from lyaviz.records.masking import Absorber

CALIBRATION = (-0.47, 1.03, 0.36)
"""The weights of `Candidate.evidence`. `python -m benchmarks accuracy_calibration` fits them."""

_LISTED = 0.05  # the least probability of an absorber that is worth a row
_SUREST = 0.98  # Above this, a chance is as much rounding as belief.
_DARKEST_Z = 5.5  # Beyond it, real forests have long black troughs that the mock lacks.
_SPREAD = 3  # cells to each side, over which one absorber's chance can lie


class Candidate(NamedTuple):
    wavelength: float
    log_n: float
    log_n_error: float
    chance: float
    """The network's own."""

    @property
    def evidence(self) -> tuple[float, float, float]:
        """1, the log odds, and how many errors above damped it is, so far as it is there at all."""
        margin = (self.log_n - lines.DAMPED) / self.log_n_error
        return 1, logit(min(self.chance, _SUREST)), self.chance * margin


def candidates(answers: Mapping[str, Array], z_qso: float) -> Iterator[Candidate]:
    """Each cell has the chance that a damped absorber is centred there. Neighbours' add up."""
    cells = physics.wavelength(frames.CELLS[: frames.FOREST_CELLS]) * (1 + z_qso)
    chances = answers["damped"].astype(float) * (cells < physics.LYA * (1 + _DARKEST_Z))
    while chances.max() > _LISTED / (2 * _SPREAD + 1):
        peak = chances.argmax()
        near = slice(max(peak - _SPREAD, 0), peak + _SPREAD + 1)
        if (total := chances[near].sum()) >= _LISTED:
            wavelength, log_n, error = (
                float(values[near] @ chances[near] / total)
                for values in (cells, answers["log_n"], answers["log_n_error"])
            )
            yield Candidate(wavelength, log_n, error, min(total, 1))
        chances[near] = 0


def calibrated(answers: Mapping[str, Array], z_qso: float) -> list[Absorber]:
    found = []
    for each in candidates(answers, z_qso):
        if (probability := expit(np.dot(CALIBRATION, each.evidence))) >= _LISTED:
            numbers = each.wavelength, each.log_n, each.log_n_error, probability
            found.append(Absorber(*np.round(numbers, 3).tolist()))
    return sorted(found)
