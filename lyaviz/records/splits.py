"""Which sightlines are for training, validation and testing."""

import numpy as np
from scipy.ndimage import maximum_filter

from lyaviz._utils.checks import Array

SPLITS = ("train", "validation", "test")
_TRAIN, _VALIDATION, _TEST, _BUFFER = range(4)
_LEAST_TRAINING = 0.25


def labels(shape: tuple[int, ...], buffer: bool) -> Array:
    """Each sightline's place in `SPLITS`, or 3 for none. `shape` is (count,) or a grid's."""
    corner = np.array([max(1, round(n * 0.2 ** (1 / len(shape)))) for n in shape])
    plain = _corners(shape, corner)
    if not buffer or len(shape) == 1:
        return plain
    # The buffer takes much of a small grid, whose corners then shrink to leave some to train on.
    buffered = _buffered(plain)
    while np.mean(buffered == _TRAIN) < _LEAST_TRAINING and corner.max() > 1:
        corner[corner.argmax()] -= 1
        buffered = _buffered(_corners(shape, corner))
    # On a grid of about 3 × 3, every sightline touches every other.
    return buffered if (buffered == _TRAIN).any() else plain


def _corners(shape: tuple[int, ...], size: Array) -> Array:
    corner = tuple(slice(n) for n in size)
    found = np.full(shape, _TRAIN)
    found[corner] = _VALIDATION
    np.flip(found)[corner] = _TEST
    return found


def _buffered(plain: Array) -> Array:
    """Clear 1/32 of the grid's side, and at least one row, around each corner. The grid wraps."""
    window = [2 * max(1, side // 32) + 1 for side in plain.shape]
    near = maximum_filter(plain != _TRAIN, window, mode="wrap")
    return np.where(near & (plain == _TRAIN), _BUFFER, plain)
