"""Hold a stated redshift against the emission lines and the forest's edge."""

from collections.abc import Sequence

import numpy as np

from lyaviz import networks, physics
from lyaviz._utils.checks import Array, Refused
from lyaviz.networks import frames
from lyaviz.preparation.views import Framed, together
from lyaviz.preparation.window import Window

_TOLERANCE_KMS = 4_500  # Catalogues' redshifts are often off by a thousand or two.
_PEAK_KMS = 2_500
# A redshift is contradicted if its own chance is below the first, and another's above the second.
_UNLIKELY, _LIKELY = 2e-3, 0.7


class WrongRedshift(Refused):
    """The spectrum contradicts its stated redshift. `fits` is the one that it suggests."""

    def __init__(self, stated: float, fits: float, has_forest: bool = True) -> None:
        cause = (
            f"its emission lines and its forest's edge put the quasar at z ≈ {fits:.2f}, "
            f"not {stated:.3f}"
        )
        if not has_forest:
            cause += ", where there is no forest"
        super().__init__(cause, "z_qso", "keep_redshift")
        self.args, self.fits = (stated, fits, has_forest), fits


def other_redshifts(views: Sequence[Framed]) -> dict[Framed, float | None]:
    """For each spectrum that is checked, any redshift that it suggests in place of its own."""
    views = [view for view in views if _is_checked(view.draft.window)]
    if not views:
        return {}
    seen = together([view.observed() for view in views])
    chances = networks.shipped("redshift", "survey").predict(seen)["lya"]
    return dict(zip(views, map(_other, seen.z_qso, chances), strict=True))


def _is_checked(window: Window) -> bool:
    return not (window.options.keep_redshift or window.raw.is_forest)


def _other(stated: float, chances: Array) -> float | None:
    places = frames.LYA_PLACES
    offset = np.abs(places - physics.LIGHT_KMS * np.log1p(stated))
    peak = np.abs(places - places[chances.argmax()]) < _PEAK_KMS
    if chances[offset < _TOLERANCE_KMS].sum() > _UNLIKELY or chances[peak].sum() < _LIKELY:
        return None
    fits = np.expm1(np.average(places[peak], weights=chances[peak]) / physics.LIGHT_KMS)
    return round(float(fits), 3)
