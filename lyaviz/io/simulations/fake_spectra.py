"""The HDF5 files of fake_spectra, which CAMELS and PRIYA use too."""

from typing import IO

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Refused
from lyaviz.io.simulations.found import Found, in_box
from lyaviz.io.source import MAX_BYTES, Source, check_size


def read(stream: IO[bytes], source: Source) -> Found:
    """HDF5 with τ in tau/H/1/1215: https://github.com/sbird/fake_spectra."""
    import h5py

    with h5py.File(stream) as file:
        data = file.get("tau/H/1/1215")
        if not isinstance(data, h5py.Dataset) or "Header" not in file:
            raise Refused("no true τ: fake_spectra files have Header and tau/H/1/1215")
        if data.external or data.is_virtual or data.file != file:
            raise Refused("its τ is stored in other files, which lyaviz does not follow")
        check_size(data.nbytes, MAX_BYTES, "an array")
        header = file["Header"].attrs
        z, box = float(header["redshift"]), float(header["box"]) / 1000
        if header.get("Hz"):
            speed = header["Hz"] / header["hubble"] / (1 + z)
        else:
            speed = physics.kms_per_mpc_h(z, header["omegam"], header["omegal"])
        return in_box(data.astype(np.float32)[...], z, box, speed)
