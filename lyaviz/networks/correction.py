"""The cubic correction of the two curve fits (Deep Forest, section 4.2)."""

import numpy as np

from lyaviz._utils.checks import Array
from lyaviz.physics import HIGH_TAU

IDENTITY = np.array([0, 0, 0, 1, 0], np.float32)
_FEWEST = 20


def fit(x: Array, predicted: Array, truth: Array) -> Array:
    """Fit truth / predicted as a cubic in `x`, over the pixels where `x` is high.

    Returns the coefficients from the highest power down, then the largest `x` fitted.
    """
    high = (x >= HIGH_TAU) & (predicted > 0.1)
    if np.count_nonzero(high) < _FEWEST:
        return IDENTITY
    top = float(x[high].max())
    design = np.vander(x[high].astype(float) / top, 4)
    scaled = np.linalg.lstsq(design, truth[high] / predicted[high])[0]
    return np.append(scaled / top ** np.arange(3, -1, -1), top).astype(np.float32)


def apply(correction: Array, x: Array, predicted: Array) -> Array:
    """Multiply `predicted` by the cubic where `x` is high. The cubic is never extrapolated."""
    high = x >= HIGH_TAU
    corrected = predicted.copy()
    corrected[high] *= np.polyval(correction[:4], np.minimum(x[high], correction[4]))
    return corrected
