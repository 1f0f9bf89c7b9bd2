"""Which pixels a column of flags marks as bad. Files disagree on whether that is 0 or 1."""

import numpy as np

from lyaviz._utils.checks import Array, Refused
from lyaviz.records import Note

_SDSS_PIXEL_BITS = 2**29 - 2**16
"""SDSS's lower bits describe a whole fibre or camera, and its higher ones mark spectral lines."""
_NEARLY_ALL = 0.9


def as_named(flags: Array, role: str) -> Array:
    """True in bad pixels, for a "mask" (non-zero is bad) or a "good" column (positive is good)."""
    return ~(flags > 0) if role == "good" else flags != 0


def sdss_pixel_flags(flags: Array) -> Array:
    """A mask of only 0 and 1 has lost its bits, and is kept whole."""
    bits = np.where(flags == flags, flags, _SDSS_PIXEL_BITS).astype(np.int64)
    return bits if bits.max(initial=0) <= 1 else bits & _SDSS_PIXEL_BITS


def verified(name: str, flags: Array, role: str, measured: Array) -> tuple[Array, list[Note]]:
    """`as_named`, if that leaves most of the `measured` pixels: those with a flux and a noise."""
    bad, notes = as_named(flags, role), list[Note]()
    if not measured.any() or bad[measured].mean() <= 0.5:
        return bad, notes
    if role == "mask" and np.nanmax(flags) > 1:
        bits = np.nan_to_num(flags, nan=-1).astype(np.int64)
        shared = sum(1 << n for n in range(32) if (bits[measured] >> n & 1).mean() > _NEARLY_ALL)
        bad, notes = bits & ~shared != 0, [Note("flags_ignored", bits=shared)]
    elif bad[measured].mean() > _NEARLY_ALL and not bad.all():
        bad, notes = ~bad, [Note("mask_inverted")]
    if bad[measured].mean() > 0.5:
        raise Refused(
            f"{name} is set in {np.mean(flags[measured] != 0):.0%} of the pixels, so it may mark "
            f"the bad ones (mask={name}) or the good ones (good={name})",
            "columns",
        )
    return bad, notes
