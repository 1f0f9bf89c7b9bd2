import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

KEV = np.geomspace(1e8, 1e11, 31)
EXPOSURE = 3e4


@pytest.fixture
def write_ogip(tmp_path):
    """Write OGIP files of a source with dN/dE = 4e-11 E^-2.4 / (cm² s TeV), without noise.

    The options are ways in which instruments' files differ.
    """

    def save(name, extension, columns, units=None, **header):
        hdu = fits.table_to_hdu(Table(columns, units=units))
        hdu.header.update(EXTNAME=extension, **header)
        fits.HDUList([fits.PrimaryHDU(), hdu]).writeto(tmp_path / name, overwrite=True)

    def write(first=0, rate=False, keywords=False, square_metres=False, combined=False, **header):
        low, high = KEV[:-1], KEV[1:]
        area = 5e8 / (1 + (6e8 / low) ** 3)
        spread = sum(np.eye(30, k=k) * p for k, p in ((-1, 0.25), (0, 0.5), (1, 0.25)))
        photons = 4e-11 * ((low / 1e9) ** -1.4 - (high / 1e9) ** -1.4) / 1.4
        off, quality = np.linspace(90, 3, 30), (np.arange(30) < 4).astype(int)
        on = spread @ (photons * area) * EXPOSURE + off / 6 + 1e6 * quality
        files = {"BACKFILE": "off.fits", "RESPFILE": "/old/place/rmf.fits"}
        header = files | {"ANCRFILE": "none" if combined else "arf.fits"} | header
        for name, counts, time, region, cards in (
            ("on.fits", on, EXPOSURE, 1.0, header),
            ("off.fits", off, 2 * EXPOSURE, 3.0, {}),
        ):
            columns = {"CHANNEL": np.arange(30) + first, "QUALITY": quality}
            columns |= {"RATE": counts / time} if rate else {"COUNTS": counts}
            columns |= {} if keywords else {"BACKSCAL": np.full(30, region)}
            cards = {"EXPOSURE": time, "BACKSCAL": region if keywords else 99} | cards
            save(name, "SPECTRUM", columns, **cards)

        bins = {"ENERG_LO": low, "ENERG_HI": high}
        unit = {"SPECRESP": "m2"} if square_metres else None
        save("arf.fits", "SPECRESP", bins | {"SPECRESP": area / (1e4 if unit else 1)}, unit)
        groups = {"N_GRP": [2] * 30, "F_CHAN": [[first, first + 12]] * 30}
        groups |= {"N_CHAN": [[12, 18]] * 30, "MATRIX": (spread * (area if combined else 1)).T}
        limit = {} if first else {"TLMIN4": 0}
        save("rmf.fits", "SPECRESP MATRIX" if combined else "MATRIX", bins | groups, **limit)
        return tmp_path / "on.fits"

    return write
