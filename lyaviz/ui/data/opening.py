"""Turn what a user brings, in Python, on the command line or as an upload, into a dataset."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz.records import Sightlines, Spectra
from lyaviz.ui.data.datasets import Dataset, Observed, Simulation
from lyaviz.ui.data.quasars import Quasars

# Simulations leave τ's scale free. Deep Forest's own is 16% from the observed mean flux.
_FAIR_MEAN_FLUX = 0.25
_WEIGHTS = ".safetensors"


def dataset(data: Any, z: float | None = None, pixel_kms: float | None = None) -> Dataset:
    """`z` is the quasar's, or a simulation's; it and `pixel_kms` supply what a file lacks."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, Spectra):
        return Observed(data)
    if isinstance(data, Sightlines):
        return Simulation(data)
    from lyaviz import io  # It loads astropy, which the built-in mock does not need.

    uploads = isinstance(data, Mapping) and all(isinstance(v, bytes) for v in data.values())
    if not (uploads or isinstance(data, str | os.PathLike)) or not io.holds_sightlines(data):
        raws = io.read_raw(data)
        return Quasars(raws, raws[0].file or raws[0].id, z)
    name = Path(next(iter(data)) if uploads else data).name
    lines = io.read_sightlines(data, z=z, pixel_kms=pixel_kms)
    stored = np.exp(-lines.tau[:: len(lines) // 1000 + 1]).mean()
    unphysical = abs(stored / physics.mean_flux(lines.z) - 1) > _FAIR_MEAN_FLUX
    return Simulation(lines, name, rescale=bool(unphysical and 2 <= lines.z <= 5))


def network(weights: Any) -> Any:
    """A network from a path, a file's bytes or itself; None stays None."""
    from lyaviz import networks

    return None if weights is None else networks.load(weights)


def uploaded(files: Mapping[str, bytes]) -> Any:
    """The network or the dataset in the first and newest file, which older ones may complete."""
    from lyaviz import io

    name, content = next(iter(files.items()))
    if name.endswith(_WEIGHTS):
        try:
            return network(content)
        except ValueError as problem:
            raise ValueError(f"{name}: {problem}") from None
    data = {name: content for name, content in files.items() if not name.endswith(_WEIGHTS)}
    return dataset(data if io.holds_sightlines(data) else _newest_spectrum(data))


def _newest_spectrum(files: dict[str, bytes]) -> dict[str, bytes]:
    """Leave out older spectra, but keep catalogues and error files."""
    from lyaviz.io import catalog
    from lyaviz.io.source import Source
    from lyaviz.io.spectra import images

    sources = Source.all_of(files)
    spectra = [s.name for s in sources if not (catalog.has_usual_name(s) or images.flux_file(s))]
    return {name: content for name, content in files.items() if name not in spectra[1:]}
