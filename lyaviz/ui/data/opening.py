"""Turn what a user brings, in Python, on the command line or as an upload, into a dataset."""

import hashlib
import os
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz.records import Sightlines, Spectra
from lyaviz.ui.data.datasets import Dataset, Observed, Simulation
from lyaviz.ui.data.quasars import Quasars

# Simulations leave τ's scale free. Deep Forest's own is 16% from the observed mean flux.
_FAIR_MEAN_FLUX = 0.25


def dataset(
    data: Any, z: float | None = None, pixel_kms: float | None = None, **stated: Any
) -> Dataset:
    """`z` is the quasar's, or a simulation's. The keywords supply what a file lacks."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, Spectra):
        return _keyed(Observed(data), data.flux, data.noise, *data.truths.values())
    if isinstance(data, Sightlines):
        return _keyed(Simulation(data), data.tau)
    from lyaviz import io  # It loads astropy, which the built-in mock does not need.
    from lyaviz.io.source import Source

    if not isinstance(data, str | os.PathLike | Source):
        raws = io.read_raw(data, **stated)
        return _keyed(Quasars(raws, raws[0].file or raws[0].id, z), *(raw.flux for raw in raws))
    (source,) = Source.all_of(data)
    if io.holds_sightlines(source):
        found = _simulation(io.read_sightlines(source, z=z, pixel_kms=pixel_kms), source.name)
    else:
        found = Quasars(io.read_raw(source, **stated), source.name, z)
    found.key = source.checksum()
    return found


def _simulation(lines: Sightlines, name: str) -> Dataset:
    stored = np.exp(-lines.tau[:: len(lines) // 1000 + 1]).mean()
    unphysical = abs(stored / physics.rough_mean_flux(lines.z) - 1) > _FAIR_MEAN_FLUX
    return Simulation(lines, name, rescale=bool(unphysical and 2 <= lines.z <= 6))


def _keyed(found: Dataset, *arrays: np.ndarray) -> Dataset:
    digest = hashlib.sha256()
    for values in arrays:
        digest.update(np.ascontiguousarray(values).data)
    found.key = digest.hexdigest()
    return found
