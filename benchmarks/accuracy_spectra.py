"""Real survey forests through the whole pipeline.

χ² per pixel when a random tenth of a BOSS forest is hidden and then predicted. The margin is small,
because BOSS noise is correlated between neighbours, which interpolation picks up and a denoiser
removes. Then the estimated noise, over that which a picca file states.
"""

from dataclasses import replace
from io import BytesIO

import numpy as np
from astropy.io import fits

import lyaviz
from benchmarks.harness import DATA, print_table
from lyaviz import io
from lyaviz.records.forest import stack


def show(title: str, rows: list[dict]) -> None:
    print(f"{title}\n")
    print_table(list(rows[0]), [list(row.values()) for row in rows])


def hidden_pixels(draws: int = 20, share: float = 0.1) -> list[dict]:
    """χ² of the measured flux against its prediction from the other pixels."""
    rng, rows, pooled = np.random.default_rng(0), [], []
    for path in sorted((DATA / "sdss").glob("*.fits")):
        (raw,) = io.read_raw(path)
        if raw.kind or raw.id.endswith("0110"):  # That one has a wrong redshift.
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
    if DATA.is_dir():
        show("Real BOSS forests: χ² per hidden pixel, with a tenth hidden", hidden_pixels())
        show("Estimated noise over the file's own, per forest", estimated_noise())
