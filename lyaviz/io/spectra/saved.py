"""lyaviz's own output, read as input: the same forests, to reconstruct in another way."""

from collections.abc import Mapping
from typing import Any

from astropy.io import fits

from lyaviz.io import results
from lyaviz.records.raw import Raw


def recognises(hdus: fits.HDUList) -> bool:
    return "LYAVIZ" in hdus[:2][-1].header


def read(hdus: fits.HDUList, *_: Any) -> list[Raw]:
    return from_table(hdus[1].data, hdus[1].header)


def from_table(table: Any, header: Mapping[str, Any]) -> list[Raw]:
    spectra, raws = results.from_table(table, header)[0], []
    for row, (name, facts) in enumerate(zip(spectra.ids or (), spectra.facts or (), strict=True)):
        real = row, slice(facts.pixels)
        raws.append(
            Raw(
                name,
                spectra.wavelength[real],
                spectra.flux[real],
                spectra.noise[real],
                facts.z_qso,
                z_source=facts.z_source,
                ra=facts.ra,
                dec=facts.dec,
                resolution_kms=spectra.resolution_kms[real],
                normalised=True,
                absorbers_masked=True,
                absorbers=facts.absorbers,
                is_forest=True,
                prepared=spectra[row],
                continuum_error=None
                if spectra.continuum_error is None
                else spectra.continuum_error[real],
            )
        )
    return raws
