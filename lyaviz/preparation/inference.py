"""What the `quasar` network makes of a spectrum: its continuum, absorbers and broad absorption."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lyaviz import networks, physics
from lyaviz._utils.checks import Array
from lyaviz.networks import frames
from lyaviz.physics import lines
from lyaviz.preparation.draft import RED_SIDE
from lyaviz.preparation.views import Framed, together
from lyaviz.records import masking
from lyaviz.records.masking import Absorber

_FOREST = frames.CELLS[: frames.FOREST_CELLS]
_LISTED = 0.05  # the least probability of an absorber that is worth a row
# Training shows more damped absorbers than nature does, so the network's odds are too high. These
# factors on them, by S/N, were fitted to the doubtful ones (under 0.7) in 4,200 validation quasars:
# one in five had a damped absorber, and one in three an undamped trough.
_ODDS = {2.0: 0.47, 3.0: 0.34, 5.0: 0.28, 10.0: 0.25}
_DARKEST_Z = 5.5  # Beyond it, real forests have long black troughs that the mock lacks.
_SPREAD = 3  # cells to each side, over which one absorber's probability can lie
_NARROWEST_KMS = 2_000  # of a trough that counts as broad
_SPEEDS = physics.velocity(lines.C_IV) - frames.CELLS


class Inferred(NamedTuple):
    continuum: Array
    """In the draft's pixels, as is its error."""
    continuum_error: Array
    absorbers: list[Absorber]
    outflows_kms: list[tuple[float, float]]


def infer(views: Sequence[Framed]) -> list[Inferred]:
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
    return [
        _one(view, {name: v[row] for name, v in answers.items()}) for row, view in enumerate(views)
    ]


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
    good = draft.reason == masking.GOOD
    noise = np.median((draft.pixels.noise / continuum)[good])
    snr = (frames.PIXEL_KMS / draft.pixel_kms) ** 0.5 / max(noise, 1e-6)
    odds = float(np.interp(snr, list(_ODDS), list(_ODDS.values())))
    return Inferred(continuum, error, _absorbers(answers, cells, odds), outflows)


def _absorbers(answers: Mapping[str, Array], cells: Array, odds: float) -> list[Absorber]:
    """Each cell has the chance that a damped absorber is centred there. Neighbours' add up."""
    telling = physics.wavelength(cells) < physics.LYA * (1 + _DARKEST_Z)
    chances, found = answers["damped"].astype(float) * telling, []
    while chances.max() > _LISTED / (2 * _SPREAD + 1):
        peak = chances.argmax()
        near = slice(max(peak - _SPREAD, 0), peak + _SPREAD + 1)
        said = min(total := chances[near].sum(), 1)
        if (probability := odds * said / (odds * said + 1 - said)) >= _LISTED:
            place, log_n, error = (
                float(values[near] @ chances[near] / total)
                for values in (cells, answers["log_n"], answers["log_n_error"])
            )
            numbers = physics.wavelength(place), log_n, error, probability
            found.append(Absorber._make([*np.array(numbers).round(3).tolist(), True]))
        chances[near] = 0
    return sorted(found)
