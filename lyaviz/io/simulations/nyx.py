"""Skewers through the Nyx simulation, in FITS."""

from typing import IO, Any

import numpy as np

from lyaviz._utils.checks import Refused
from lyaviz.io import fitsfile
from lyaviz.io.simulations.found import Found, with_fields
from lyaviz.io.source import Source

_FIELDS = {"ODEN": "density", "T": "temperature", "VEL_Z": "velocity"}


def read(stream: IO[bytes], source: Source) -> Found:
    """HDU 1 has the box's parameters, and HDU 2 a row per skewer."""
    with fitsfile.opened(stream) as hdus:
        if not recognises(hdus):
            raise Refused("no true τ: Nyx skewers have VSIDE in HDU 1 and TAU in HDU 2")
        box, tau = hdus[1].data[0], np.array(hdus[2].data["TAU"], np.float32)
        pixel_kms = box["VSIDE"] / tau.shape[-1]
        held = [name for name in _FIELDS if name in fitsfile.column_names(hdus[2])]
        fields = {_FIELDS[name]: np.array(hdus[2].data[name], np.float32) for name in held}
        found = {"tau": tau, "pixel_kms": pixel_kms, "z": box["z"], "box_mpc_h": box["Lbox"]}
        return with_fields(found, fields)


def recognises(hdus: Any) -> bool:
    names = [fitsfile.column_names(hdu) for hdu in hdus[1:3]]
    return len(names) == 2 and "VSIDE" in names[0] and "TAU" in names[1]
