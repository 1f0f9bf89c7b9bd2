"""lyaviz's own output, read as input: the same forests, to reconstruct in another way."""

from typing import Any

from astropy.io import fits
from astropy.table import Table

from lyaviz.io import results
from lyaviz.io.raw import Raw
from lyaviz.records import Spectra


def recognises(hdus: fits.HDUList) -> bool:
    return "LYAVIZ" in hdus[-1].header


def read(hdus: fits.HDUList, *_: Any) -> list[Raw]:
    return _raws(results.from_table(hdus[-1].data, hdus[-1].header)[0])


def read_text(lines: list[str]) -> list[Raw] | None:
    """The forests in a saved ECSV file; None for any other text."""
    if not any(line.startswith("# - {LYAVIZ:") for line in lines[:100]):
        return None
    table = Table.read(lines, format="ascii.ecsv")
    return _raws(results.from_table(table, table.meta)[0])


def _raws(spectra: Spectra) -> list[Raw]:
    raws = []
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
