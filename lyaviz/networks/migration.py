"""Bring a saved network's arrays to the shapes that its architecture has now.

In format version 2, `quasar` was told whether the flux is normalised, and its view
began at 1004 Å. It had no stem for Lyβ, and no head for the whole spectrum.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lyaviz._utils.checks import Array


def is_needed(header: Mapping[str, Any]) -> bool:
    return header["format_version"] < 3 and header["settings"]["method"] == "quasar"


def fitted(saved: Array | None, shape: tuple[int, ...]) -> Array:
    """`saved` at the end of each axis of `shape`, with zeros for what is new.

    What was added lies blueward of the old positions, and what was dropped was the first input.
    """
    values = np.zeros(shape, np.float32)
    if saved is not None:
        common = tuple(
            slice(-min(old, new), None) for old, new in zip(saved.shape, shape, strict=True)
        )
        values[common] = saved[common]
    return values
