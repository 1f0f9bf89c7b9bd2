"""lyaviz's own output, read as input: the same forests, to reconstruct in another way."""

from collections.abc import Mapping
from typing import Any

from astropy.io import fits

from lyaviz.io import results
from lyaviz.records import Raw, Spectra, splitting


def recognises(hdus: fits.HDUList) -> bool:
    return "LYAVIZ" in hdus[:2][-1].header


def read(hdus: fits.HDUList, *_: Any) -> list[Raw]:
    return from_table(hdus[1].data, hdus[1].header)


def from_table(table: Any, header: Mapping[str, Any]) -> list[Raw]:
    spectra = results.from_table(table, header)[0]
    return [_raw(splitting.rejoined(spectra[row])) for row in range(len(spectra))]


def _raw(one: Spectra) -> Raw:
    (name,), (facts,) = one.ids or (), one.facts or ()
    real = 0, slice(facts.pixels)
    return Raw(
        name,
        one.wavelength[real],
        one.flux[real],
        one.noise[real],
        facts.z_qso,
        z_source=facts.z_source,
        ra=facts.ra,
        dec=facts.dec,
        resolution_kms=one.resolution_kms[real],
        normalised=True,
        absorbers_masked=True,
        absorbers=facts.absorbers,
        is_forest=True,
        prepared=one,
        continuum_error=None if one.continuum_error is None else one.continuum_error[real],
    )
