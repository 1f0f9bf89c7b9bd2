"""The column density in a stretch of the sightline, as a sentence."""

from collections.abc import Sequence

import numpy as np

from lyaviz.physics import lyman
from lyaviz.plot.chart import Limits
from lyaviz.plot.style import label_of
from lyaviz.records.distribution import Sampler
from lyaviz.ui.data.analysis import Analysis

_DRAWS = 200


def column_in_words(analysis: Analysis, methods: Sequence[str], unit: str, limits: Limits) -> str:
    """By the first method that gives joint draws. Without one, there is nothing to say."""
    from lyaviz.analysis.troughs import is_lower_limit, log_column  # It loads scipy.signal.

    spectra, x = analysis.spectra, analysis.spectra.axis(unit)
    pixels = np.flatnonzero((x >= limits[0]) & (x <= limits[1]))
    able = [r for r in analysis.results(methods).values() if isinstance(r.distribution, Sampler)]
    if not able or not len(pixels):
        return ""
    draws = able[0].sample(_DRAWS)[:, 0, pixels].sum(axis=1, dtype=float)
    low, median, high = np.quantile(log_column(draws, spectra.pixel_kms), (0.16, 0.5, 0.84))
    parts = [
        f"In view: log N(H I) = {median:.2f}, with a 68% interval of "
        f"{low:.2f} to {high:.2f} ({label_of(able[0])})."
    ]
    if low < lyman.WINGED_LOG_N and is_lower_limit(spectra, able[0])[0, pixels].any():
        parts.append("It is saturated, so the flux gives only a lower limit.")
    if able[0].is_metal[0, pixels].any():
        parts.append("Metal lines are left out.")
    if spectra.mask[0, pixels].any():
        parts.append("Masked pixels count as ordinary forest.")
    if spectra.truth is not None:
        truth = log_column(spectra.truth[0, pixels].sum(), spectra.pixel_kms)
        parts.append(f"The truth is {truth:.2f}.")
    return " ".join(parts)
