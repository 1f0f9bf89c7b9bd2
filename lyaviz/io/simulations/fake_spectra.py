"""The HDF5 files of fake_spectra, which CAMELS and PRIYA use too."""

from typing import IO, Any

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array, Refused
from lyaviz.io.simulations.found import Found, in_box
from lyaviz.io.source import MAX_BYTES, Source, check_size

_BOX_UNITS = (1e-3, 1.0)  # In h⁻¹ Mpc. The box is in the snapshot's unit, which the file omits.


def read(stream: IO[bytes], source: Source) -> Found:
    """HDF5 with τ in tau/H/1/1215: https://github.com/sbird/fake_spectra."""
    import h5py

    with h5py.File(stream) as file:
        data = file.get("tau/H/1/1215")
        if not isinstance(data, h5py.Dataset) or "Header" not in file:
            raise Refused("no true τ: fake_spectra files have Header and tau/H/1/1215")
        if not _is_own(data, file):
            raise Refused("its τ is stored in other files, which lyaviz does not follow")
        check_size(data.nbytes, MAX_BYTES, "an array")
        header = file["Header"].attrs
        z = float(header["redshift"])
        if header.get("Hz"):
            speed = header["Hz"] / header["hubble"] / (1 + z)
        else:
            speed = physics.kms_per_mpc_h(z, header["omegam"], header["omegal"])
        tau = data.astype(np.float32)[...]
        found = {"tau": tau, "z": z, "fields": _fields(file, tau.shape)}
        readings = [in_box(tau, z, float(header["box"]) * unit, speed) for unit in _BOX_UNITS]
        plausible = [
            each for each in readings if each["box_mpc_h"] >= 1 and 0.1 < each["pixel_kms"] < 250
        ]
        return found | (plausible[0] if len(plausible) == 1 else {})


def _is_own(data: Any, file: Any) -> bool:
    return not (data.external or data.is_virtual or data.file != file)


def _fields(file: Any, shape: tuple[int, ...]) -> dict[str, Array]:
    """The temperature, weighted by H I, and the column density of all hydrogen over its mean."""
    found = {}
    for name, path in ("density", "colden/H/-1"), ("temperature", "temperature/H/1"):
        if getattr(data := file.get(path), "shape", None) == shape and _is_own(data, file):
            values = np.nan_to_num(data[...].astype(float))
            found[name] = values / values.mean() if name == "density" and values.any() else values
    return found
