"""Writers of each spectrum format, from simulated quasars, for tests and benchmarks."""

from functools import cache

import numpy as np
from astropy.io import fits
from astropy.table import Table

import lyaviz
from lyaviz import physics
from lyaviz.mocks.quasar import simulate_quasar

Z = 3.0
AS_STATED = {"normalised": True, "resolution_kms": 50, "check_noise": False, "keep_redshift": True}
"""Options for flux that is no forest's, such as a sine."""


@cache
def quasar(seed=0, snr=8.0, z=Z, log_column=None):
    return simulate_quasar(z, snr, seed, log_column)


def arrays(seed=0, **settings):
    """Wavelength, flux and error, with every pixel good."""
    raw = quasar(seed, **settings).raw
    good = ~raw.mask
    flux, error = (
        np.interp(raw.wavelength, raw.wavelength[good], a[good]) for a in (raw.flux, raw.noise)
    )
    return raw.wavelength.copy(), flux, error


def table(columns, name=None, **header):
    hdu = fits.table_to_hdu(Table(columns))
    hdu.header.update(header)
    if name:
        hdu.name = name
    return hdu


def write(path, *hdus, data=None, **header):
    primary = fits.PrimaryHDU(data)
    primary.header.update(header)
    fits.HDUList([primary, *hdus]).writeto(path)
    return path


def sdss(path, seed=0, z=Z, kind="QSO", case=str.upper, fillers=3, **changes):
    wavelength, flux, error = arrays(seed)
    pixels = {
        "flux": flux,
        "loglam": np.log10(wavelength),
        "ivar": error**-2,
        "wdisp": np.ones(len(flux)),
        "model": 0 * flux,
    }
    pixels = {name: np.float32(values) for name, values in pixels.items()}
    pixels |= {"and_mask": np.zeros(len(flux), "i4"), "or_mask": np.ones(len(flux), "i4")} | changes
    facts = {f"filler{n}": np.zeros((1, 5), "f4") for n in range(fillers)}
    facts |= {"plate": [4000], "mjd": [55000], "fiberid": [seed + 1], "class": [kind]}
    facts |= {"z": np.float32([z]), "zwarning": [0], "specobjid": np.uint64([2**63 + 1])}
    hdus = [table({case(name): values for name, values in t.items()}) for t in (pixels, facts)]
    return write(path, *hdus, VACUUM=True)


def desi(path, targets=(11, 12, 13)):
    """Target n has the flux of quasar n on two overlapping arms; pixel 1000 of B is flagged."""
    hdus = [table({"TARGETID": np.int64(targets)}, "FIBERMAP")]
    for arm, start, pixels in (("B", 3600, 1400), ("R", 4680, 2000)):
        wavelength = start + 0.8 * np.arange(pixels)
        flux, error = (
            np.float32([np.interp(wavelength, arrays(n)[0], arrays(n)[k]) for n in targets])
            for k in (1, 2)
        )
        mask = np.zeros(flux.shape, "u4")
        if arm == "B":
            mask[:, 1000], flux[:, 1000] = 1, 1e6
        spread = np.exp(-0.5 * (np.arange(-5, 6) / 0.9) ** 2)[:, None] * np.ones(pixels)
        images = {"WAVELENGTH": wavelength, "FLUX": flux, "IVAR": error**-2, "MASK": mask}
        images["RESOLUTION"] = np.float32([spread / spread.sum(axis=0)] * len(targets))
        hdus += [fits.ImageHDU(data, name=f"{arm}_{name}") for name, data in images.items()]
    return write(path, *hdus)


def deltas(seed):
    """Wavelength, δ, its error and picca's continuum, across one forest."""
    wavelength, flux, error = arrays(seed)
    inside = np.abs(wavelength / (1 + Z) - 1120) < 80
    expected = quasar(seed).continuum * physics.rough_mean_flux(wavelength / physics.LYA - 1)
    return [a[inside] for a in (wavelength, flux / expected - 1, error / expected, expected)]


def assorted(folder):
    """{name: bytes} of files whose names say nothing, or the wrong thing, about their roles."""
    wavelength, flux, error = arrays()
    axis = {"CRVAL1": np.log10(wavelength[0]), "CDELT1": np.log10(wavelength[1] / wavelength[0])}
    for name, values in ("flux.fits", flux), ("second.fits", error):
        write(folder / name, data=values, **axis, **{"DC-FLAG": 1})
    other = Table(arrays(1), names=["wavelength", "flux", "error"])
    other.write(folder / "high_redshift_qso.csv")
    sdss(folder / "galaxy.fits", z=0.05, kind="GALAXY")
    write(folder / "my_quasars.fits.gz", table({"name": ["flux", "x"], "z": [2.99, 2.0]}))
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def bare_tau(folder):
    np.save(folder / "tau.npy", lyaviz.simulate(4).tau)
    return (folder / "tau.npy").read_bytes()
