"""Real and simulated quasars through the whole pipeline."""

from dataclasses import replace
from io import BytesIO

import numpy as np
from astropy.io import fits
from scipy.interpolate import CubicSpline

import lyaviz
from benchmarks.harness import DATA, print_table
from lyaviz import io
from lyaviz.mocks.quasar import simulate_quasar
from lyaviz.records.forest import stack

FIRST_SEED = 10_000  # Preparation's constants were chosen on seeds below 100.
QUASARS = 150
SURVEY_Z = (2.3, 3.5)


def show(title: str, rows: list[dict]) -> None:
    print(f"{title}\n")
    print_table(list(rows[0]), [list(row.values()) for row in rows])


def quasars(z_range, snr, count, log_column=None):
    redshifts = np.linspace(*z_range, count)
    return [simulate_quasar(z, snr, FIRST_SEED + n, log_column) for n, z in enumerate(redshifts)]


def at(spectra, quasar, values):
    return np.interp(spectra.wavelength[0], quasar.raw.wavelength, values)


def on_desi_pixels(raw, noise_scale):
    """A nearly noise-free spectrum on DESI's 0.8 Å grid, with noise of the same S/N per Å."""
    good, wavelength = ~raw.mask, np.arange(3610, 7000, 0.8)
    flux, noise = CubicSpline(raw.wavelength[good], np.c_[raw.flux, raw.noise][good])(wavelength).T
    noise = noise * noise_scale * np.sqrt(wavelength * 1e-4 * np.log(10) / 0.8)
    flux = flux + noise * np.random.default_rng(int(raw.z_qso * 1e6)).standard_normal(len(flux))
    return replace(raw, wavelength=wavelength, flux=flux, noise=noise, resolution_kms=70.0)


def pipeline(z_range, snr, log_column=None, pixels="BOSS") -> dict:
    errors, ranks = [], []
    for quasar in quasars(z_range, snr if pixels == "BOSS" else 1e4, QUASARS, log_column):
        raw = quasar.raw if pixels == "BOSS" else on_desi_pixels(quasar.raw, 1e4 / snr)
        spectra = io.prepare(raw).spectra
        good = ~spectra.mask[0]
        true = at(spectra, quasar, quasar.continuum * quasar.damped)
        errors.append(spectra.continuum[0, good] / true[good] - 1)
        ranks.append(lyaviz.reconstruct(spectra).cdf(quasar.truth(spectra))[0, good])
    error, distance = np.concatenate(errors), np.abs(np.concatenate(ranks) - 0.5)
    return {
        "quasar z": "{:g}–{:g}".format(*z_range),
        "S/N": f"{snr:g}",
        "pixels": pixels,
        "damped absorber": log_column or "none",
        "continuum error, rms": f"{np.sqrt(np.mean(error**2)):.1%}",
        "68% band covers": f"{np.mean(distance < 0.34):.1%}",
        "95% band covers": f"{np.mean(distance < 0.475):.1%}",
    }


def absorbers(snr: float, count: int = 60) -> dict:
    row = {"S/N": f"{snr:g}"}
    for log_column in (20.3, 21.0):
        masked = []
        for quasar in quasars(SURVEY_Z, snr, count, log_column):
            spectra = io.prepare(quasar.raw).spectra
            masked.append(spectra.mask[0][at(spectra, quasar, quasar.damped) < 0.8].mean())
        row[f"log N = {log_column:g}: masked where T < 0.8"] = f"{np.mean(masked):.0%}"
    false = [len(io.prepare(quasar.raw).absorbers) for quasar in quasars(SURVEY_Z, snr, count)]
    return row | {"false finds per forest": f"{np.mean(false):.2f}"}


def hidden_pixels(draws: int = 20, share: float = 0.1) -> list[dict]:
    """χ² of the measured flux against its prediction from the other pixels."""
    rng, rows, pooled = np.random.default_rng(0), [], []
    for path in sorted((DATA / "sdss").glob("*.fits")):
        (raw,) = io.read_raw(path)
        if raw.kind:
            continue
        spectra = stack([io.prepare(raw)] * draws)
        hidden = ~spectra.mask & (rng.random(spectra.shape) < share)
        seen = replace(spectra, mask=spectra.mask | hidden)
        pixel = np.arange(spectra.shape[1])
        lines = [
            np.interp(pixel, pixel[~m], f[~m]) for f, m in zip(seen.flux, seen.mask, strict=True)
        ]
        guesses = np.array([lyaviz.reconstruct(seen).flux, lines])
        pooled.append(((guesses - spectra.flux) / spectra.noise)[:, hidden] ** 2)
        rows.append({"spectrum": raw.id, "S/N": f"{spectra.snr[0]:.1f}"})
    rows.append({"spectrum": "all", "S/N": ""})
    for row, chi2 in zip(rows, [*pooled, np.concatenate(pooled, axis=1)], strict=True):
        row |= {
            "posterior": f"{chi2[0].mean():.2f}",
            "linear interpolation": f"{chi2[1].mean():.2f}",
        }
    return rows


def estimated_noise() -> list[dict]:
    """Real picca forests read with and without their IVAR column."""
    rows = []
    for name in ("boss_loglam_bintable_delta-28", "pk1d_delta-64"):
        path, buffer = DATA / "picca" / f"{name}.fits.gz", BytesIO()
        with fits.open(path) as hdus:
            for hdu in hdus[1:]:
                hdu.columns.del_col("IVAR")
            hdus.writeto(buffer)
        pairs = zip(io.read_raw({name: buffer.getvalue()}), io.read_raw(path), strict=True)
        ratios = [np.median(guess.noise / stated.noise) for guess, stated in pairs]
        low, middle, high = np.quantile(ratios, [0.16, 0.5, 0.84])
        rows.append(
            {
                "file": name,
                "forests": len(ratios),
                "median": f"{middle:.2f}",
                "68% range": f"{low:.2f}–{high:.2f}",
            }
        )
    return rows


def accuracy() -> None:
    cases = [(SURVEY_Z, snr) for snr in (5, 2, 20)] + [
        ((3.5, 4.5), 5),
        (SURVEY_Z, 5, 20.6),
        (SURVEY_Z, 5, None, "DESI"),
    ]
    show(f"Simulated raw quasars, {QUASARS} a row, σ = 3", [pipeline(*case) for case in cases])
    show("Damped absorbers in simulated quasars", [absorbers(snr) for snr in (2, 5, 20)])
    if DATA.is_dir():
        show("Real BOSS forests: χ² per hidden pixel, with a tenth hidden", hidden_pixels())
        show("Estimated noise over the file's own, per forest", estimated_noise())
