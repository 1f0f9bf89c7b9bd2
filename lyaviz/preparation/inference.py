"""What the `quasar` network makes of a spectrum: its continuum, absorbers and broad absorption."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lyaviz import networks, physics
from lyaviz._utils.checks import Array
from lyaviz.networks import frames
from lyaviz.physics import lines
from lyaviz.preparation.absorbers import calibrated
from lyaviz.preparation.draft import RED_SIDE
from lyaviz.preparation.views import Framed, together
from lyaviz.records import masking
from lyaviz.records.masking import Absorber

_FOREST = frames.CELLS[: frames.FOREST_CELLS]
_NARROWEST_KMS = 2_000  # of a trough that counts as broad
_SPEEDS = physics.velocity(lines.C_IV) - frames.CELLS


class Inferred(NamedTuple):
    continuum: Array
    """In the draft's pixels, as is its error."""
    continuum_error: Array
    absorbers: list[Absorber]
    outflows_kms: list[tuple[float, float]]


def infer(views: Sequence[Framed]) -> list[Inferred]:
    return [_one(view, answers) for view, answers in zip(views, asked(views), strict=True)]


def asked(views: Sequence[Framed]) -> list[dict[str, Array]]:
    """The network's answers for each view, in `frames.CELLS`."""
    if not views:
        return []
    network, seen = (
        networks.shipped("quasar", "survey"),
        together([view.at_rest() for view in views]),
    )
    answers = network.predict(seen)
    if (rows := np.array([view.draft.source == RED_SIDE for view in views])).any():
        red = frames.Seen(*(values[rows] for values in seen))
        red.flux[:, frames.REST < 0], red.noise[:, frames.REST < 0] = 0, np.inf
        blind = network.predict(red)
        for name in "log_continuum", "continuum_error":
            answers[name][rows] = blind[name]
    seen_cells = seen.noise.reshape(len(views), -1, 4).min(axis=2) < np.inf
    answers["damped"] *= seen_cells[:, : frames.FOREST_CELLS]
    # No C IV trough can be seen beyond the spectrum's red end.
    answers["broad"] *= np.maximum.accumulate(seen_cells[:, ::-1], axis=1)[:, ::-1]
    return [{name: v[row] for name, v in answers.items()} for row in range(len(views))]


def _one(view: Framed, answers: Mapping[str, Array]) -> Inferred:
    draft = view.draft
    cells = _FOREST + physics.LIGHT_KMS * np.log1p(draft.window.z_qso)
    logs, error = (
        np.interp(draft.pixels.velocity, cells, answers[name])
        for name in ("log_continuum", "continuum_error")
    )
    troughs = masking.runs(answers["broad"] > 0.5, _SPEEDS).round(-2).tolist()
    outflows = [(slow, fast) for fast, slow in troughs[::-1] if fast - slow >= _NARROWEST_KMS]
    continuum = np.exp(logs) * view.unit(draft.wavelength)
    return Inferred(continuum, error, calibrated(answers, draft.window.z_qso), outflows)
