"""lyaviz's own output, read as input: the same forests, to reconstruct in another way."""

from collections.abc import Mapping
from typing import Any

from astropy.io import fits

from lyaviz.io import results
from lyaviz.io.raw import Raw


def recognises(hdus: fits.HDUList) -> bool:
    return "LYAVIZ" in hdus[-1].header


def read(hdus: fits.HDUList, *_: Any) -> list[Raw]:
    return from_table(hdus[-1].data, hdus[-1].header)


def from_table(table: Any, header: Mapping[str, Any]) -> list[Raw]:
    spectra, raws = results.from_table(table, header)[0], []
    for row, name in enumerate(spectra.ids or ()):
        facts = spectra.meta["forests"].get(name, {})
        real = row, slice(facts.get("pixels"))
        raws.append(
            Raw(
                name,
                spectra.wavelength[real],
                spectra.flux[real],
                spectra.noise[real],
                facts.get("z_qso"),
                resolution_kms=spectra.resolution_kms[real],
                normalised=True,
                absorbers_masked=True,
            )
        )
    return raws
