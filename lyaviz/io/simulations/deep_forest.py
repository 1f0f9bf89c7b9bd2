"""Deep Forest's own file of τ."""

from typing import IO

import numpy as np

from lyaviz._utils.checks import Refused
from lyaviz.io.simulations.found import Found
from lyaviz.io.source import Source, first_bytes

FAULTY_TAU = 5e8


def read(stream: IO[bytes], source: Source) -> Found:
    """Fortran records: sightlines, pixels, z, box in km/s, box in kpc/h, then τ per sightline."""
    order = "<" if first_bytes(stream)[0] else ">"
    data = np.frombuffer(stream.read(), np.uint8)
    # Each record lies between two copies of its length in bytes.
    header = data[:60].view(f"{order}i4").reshape(5, 3)[:, 1].copy()
    count, pixels = header[:2].tolist()
    z, box_kms, box_kpc_h = header[2:].view(f"{order}f4").tolist()
    if min(count, pixels) < 1 or len(data) != 60 + 4 * count * (pixels + 2):
        raise Refused(f"truncated or damaged: it should hold {count:,} × {pixels:,} values")
    tau = data[60:].view(f"{order}f4").reshape(count, pixels + 2)[:, 1:-1]
    if (faulty := tau > FAULTY_TAU).any():
        tau = np.where(faulty, tau.max(initial=0, where=~faulty), tau)
    side = round(count**0.5)
    return {
        "tau": tau,
        "pixel_kms": box_kms / pixels,
        "z": z,
        "grid": (side, side) if side * side == count else None,
        "box_mpc_h": box_kpc_h / 1000,
    }
