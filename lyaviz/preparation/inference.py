"""What the `quasar` network makes of a spectrum.

It is asked first whether there is a forest, and whether the flux is normalised. That settles whose
continuum is used, and so what it must see to give the continuum, absorbers and broad absorption.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lyaviz import networks, physics
from lyaviz._utils.checks import Array, Refused
from lyaviz.networks import frames
from lyaviz.physics import lines
from lyaviz.preparation.absorbers import calibrated
from lyaviz.preparation.draft import BY_HAND, FROM_FILE, RED_SIDE
from lyaviz.preparation.views import Framed, together
from lyaviz.records import Note, masking
from lyaviz.records.masking import Absorber

Answers = dict[str, Array]

_FOREST = frames.CELLS[: frames.FOREST_CELLS]
_NARROWEST_KMS = 2_000  # of a trough that counts as broad
_FADING_KMS = 100_000  # over which Lyman limits may well dim the light e times
_NO_FOREST = 0.1  # the probability of a forest below which a spectrum is refused
_SPEEDS = physics.velocity(lines.C_IV) - frames.CELLS
# These are natural logarithms of odds that flux is normalised.
_EVEN_PRIOR = 1.8  # It is so in half of all files, and in a seventh of the network's training.
_QUASAR_UNIT = -3.0  # In a unit such as 1e-17 cgs or µJy, raw flux is often near 1.
_CALLED_SO = 4.6  # for a unit, or a column such as norm_flux, that says so
_BEYOND_DOUBT = 7.0
_RAW_RANGE = 7.0  # In any other unit, ln of raw flux could be anywhere in a range this wide.


class Continuum(NamedTuple):
    """In units of the raw flux, or of the given continuum where that is the one in use."""

    velocity: Array
    logs: Array
    error: Array

    def at(self, velocity: Array) -> tuple[Array, Array]:
        """(the continuum, its error). Blueward of the network's view it is held, in more doubt."""
        logs, error = (np.interp(velocity, self.velocity, v) for v in (self.logs, self.error))
        beyond = np.maximum(self.velocity[0] - velocity, 0)
        return np.exp(logs), error + beyond / _FADING_KMS


class Inferred(NamedTuple):
    source: Note
    """Whose continuum the forest gets."""
    continuum: Continuum
    """The network's own, whatever the source."""
    maybe_raw: bool
    """Whether flux that is taken as normalised could also be raw, with a continuum near 1."""
    has_forest: bool
    absorbers: list[Absorber]
    outflows_kms: list[tuple[float, float]]


def infer(views: Sequence[Framed]) -> list[Inferred | Refused]:
    first = asked([view.at_rest() for view in views])
    odds = [_log_odds_normalised(view, answers) for view, answers in zip(views, first, strict=True)]
    sources = [_source(view, each) for view, each in zip(views, odds, strict=True)]
    rows = [row for row, source in enumerate(sources) if source in (FROM_FILE, BY_HAND, RED_SIDE)]
    again = asked([_as_source_needs(views[row], sources[row]) for row in rows])
    for row, answers in zip(rows, again, strict=True):
        blind = sources[row] == RED_SIDE
        names = ("log_continuum", "continuum_error") if blind else answers.keys() - {"forest"}
        first[row] |= {name: answers[name] for name in names}
    return [
        source if isinstance(source, Refused) else _inferred(view, answers, source, each)
        for view, answers, source, each in zip(views, first, sources, odds, strict=True)
    ]


def asked(rows: Sequence[tuple]) -> list[Answers]:
    """The network's answers for each row of `Seen`, in `frames.CELLS`."""
    if not rows:
        return []
    seen = together(rows)
    answers = networks.shipped("quasar", "survey").predict(seen)
    seen_cells = seen.noise.reshape(len(rows), -1, 4).min(axis=2) < np.inf
    answers["damped"] *= seen_cells[:, : frames.FOREST_CELLS]
    # No C IV trough can be seen beyond the spectrum's red end.
    answers["broad"] *= np.maximum.accumulate(seen_cells[:, ::-1], axis=1)[:, ::-1]
    return [{name: v[row] for name, v in answers.items()} for row in range(len(rows))]


def _log_odds_normalised(view: Framed, answers: Answers) -> float:
    """Normalised flux has a continuum that is level, and that is 1 to within its error."""
    draft = view.draft
    if draft.stated_normalised is not None:
        return np.inf if draft.stated_normalised else -np.inf
    continuum, error = _continuum(view, answers, divided=False).at(draft.pixels.velocity)
    miss = np.log(max(continuum.mean() + draft.window.checked.zero, 1e-300))
    # Whoever normalised it was usually within 3%, and at times only within 8%.
    widths = np.hypot(error.mean(), [0.03, 0.08])
    near_one = [0.9, 0.1] @ (np.exp(-0.5 * (miss / widths) ** 2) / (widths * np.sqrt(2 * np.pi)))
    in_quasar_unit = re.search(r"-\s*\(?[12]\d|[mµun]Jy", draft.raw.unit)
    prior = _EVEN_PRIOR + _QUASAR_UNIT * bool(in_quasar_unit)
    prior += _CALLED_SO * draft.raw.unit.lower().startswith("norm")
    return float(prior + answers["flat"] + np.log(near_one * _RAW_RANGE + 1e-300))


def _source(view: Framed, log_odds: float) -> Note | Refused:
    # A user who asks for a continuum to be fitted has said that the flux is raw.
    needed = _BEYOND_DOUBT if isinstance(view.draft.window.options.continuum, str) else 0
    try:
        return view.draft.source(normalised=log_odds > needed)
    except Refused as refusal:
        return refusal.with_traceback(None)


def _as_source_needs(view: Framed, source: Note | Refused) -> tuple:
    if source != RED_SIDE:
        return view.at_rest(view.draft.given)
    flux, noise, *told = view.at_rest()
    return np.where(frames.REST < 0, 0, flux), np.where(frames.REST < 0, np.inf, noise), *told


def _continuum(view: Framed, answers: Answers, divided: bool) -> Continuum:
    cells = _FOREST + physics.LIGHT_KMS * np.log1p(view.draft.window.z_qso)
    unit = 1 if divided else view.unit(physics.wavelength(cells))
    return Continuum(cells, answers["log_continuum"] + np.log(unit), answers["continuum_error"])


def _inferred(view: Framed, answers: Answers, source: Note, log_odds: float) -> Inferred:
    troughs = masking.runs(answers["broad"] > 0.5, _SPEEDS).round(-2).tolist()
    return Inferred(
        source=source,
        continuum=_continuum(view, answers, divided=source in (FROM_FILE, BY_HAND)),
        maybe_raw=log_odds < _BEYOND_DOUBT,
        has_forest=bool(answers["forest"] > _NO_FOREST),
        absorbers=calibrated(answers, view.draft.window.z_qso),
        outflows_kms=[
            (slow, fast) for fast, slow in troughs[::-1] if fast - slow >= _NARROWEST_KMS
        ],
    )
