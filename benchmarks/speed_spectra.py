"""Reading, preparing and saving spectra, from one file to a survey.

Our reading includes the redshift check, continuum, absorbers and resampling. The baselines only
read. A survey is a few files linked many times, so the disk's cache serves both sides.
"""

import gzip
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.table import Table

import lyaviz
import lyaviz.io
from benchmarks.harness import DATA, Timing, best_of, measure, memory_growth
from tests import spectrum_files

FILES = 2000
OPEN_WITH_ASTROPY = """
import pathlib, sys
import numpy as np
from astropy.io import fits
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    with fits.open(path) as hdus:
        [np.array(hdus[1].data[name]) for name in ("FLUX", "LOGLAM", "IVAR", "AND_MASK", "WDISP")]
"""


def command(*words) -> tuple[float, float]:
    """(seconds, peak MB) of Python run with these arguments."""
    with memory_growth() as peak:
        start = time.perf_counter()
        subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)
        return time.perf_counter() - start, peak()


def survey(folder: Path, quasars: list[Path], count: int) -> Path:
    (inputs := folder / str(count)).mkdir()
    for number in range(count):
        (inputs / f"spec-{number}.fits").symlink_to(quasars[number % len(quasars)])
    return inputs


def batches(folder: Path, quasars: list[Path]) -> Iterator[Timing]:
    for count, extras in ((1, [[]]), (FILES, [[], ["--jobs", 2]]), (10 * FILES, [[]])):
        inputs = survey(folder, quasars, count)
        if count <= FILES:
            baseline = "astropy reading 5 columns", command("-c", OPEN_WITH_ASTROPY, inputs)[0]
        else:
            baseline = f"astropy on {FILES:,} files, × 10", 10 * baseline[1]
        for extra in extras:
            cost = command("-m", "lyaviz", "reconstruct", inputs, "-o", folder / "tau", *extra)
            case = f"{count:,} links to {len(quasars)} BOSS files" if count > 1 else "a BOSS file"
            case += ", 2 processes" * bool(extra)
            yield Timing("reconstruct, end to end", "command", case, *cost, *baseline)
            shutil.rmtree(folder / "tau")


def read_columns(path: Path) -> None:
    with fits.open(path) as hdus:
        [np.array(hdu.data) for hdu in hdus[1:] if hdu.is_image or hdu is hdus[1]]


def refused(path: Path) -> None:
    with suppress(ValueError):
        lyaviz.read_spectra(path)


def single_files(folder: Path, boss: Path) -> Iterator[Timing]:
    coadd = spectrum_files.desi(folder / "coadd.fits", range(500))
    text = folder / "echelle.csv"
    wavelength, flux, error = spectrum_files.arrays()
    fine = np.geomspace(3600, 9000, 100_000)
    columns = [fine, np.interp(fine, wavelength, flux), np.interp(fine, wavelength, error)]
    np.savetxt(text, np.transpose(columns), "%.5f", ",", header="wave,flux,error", comments="")
    for case, path, z, load in (
        ("a BOSS file", boss, None, read_columns),
        ("a DESI coadd of 500 quasars", coadd, [3.0] * 500, read_columns),
        ("a CSV file of 100,000 rows", text, 3.0, Table.read),
    ):
        cost = measure(lambda path=path, z=z: lyaviz.read_spectra(path, z))
        baseline = best_of(lambda path=path, load=load: load(path))
        yield Timing("read_spectra", "Python", case, *cost, "astropy, reading only", baseline)

    eight = lyaviz.observe(lyaviz.simulate(1000, "survey", 1), "survey", lyman_lines=8)
    alone = best_of(lambda: lyaviz.reconstruct(eight.with_lyman_lines(1)))
    cost = measure(lambda: lyaviz.reconstruct(eight))
    yield Timing("posterior", "Python", "1,000 sightlines of 8 lines", *cost, "Lyα alone", alone)

    spectra = lyaviz.read_spectra(coadd, [3.0] * 500)
    result, saved = lyaviz.reconstruct(spectra), folder / "tau.fits"
    cost = measure(lambda: lyaviz.write_reconstruction(saved, spectra, result, overwrite=True))
    table = Table.read(saved)
    baseline = best_of(lambda: table.write(folder / "plain.fits", overwrite=True))
    yield Timing("write_reconstruction", "Python", "500 forests", *cost, "Table.write", baseline)

    (bomb := folder / "bomb.gz").write_bytes(gzip.compress(bytes(2**26)) * 80)
    yield Timing(
        "refusing a file", "Python", "5 GiB, compressed", *measure(lambda: refused(bomb), 1)
    )

    lyaviz.write_sightlines(lyaviz.simulate(16_384), lines := folder / "lines.npz")
    baseline = best_of(lambda: np.load(lines)["tau"])
    cost = measure(lambda: lyaviz.read_sightlines(lines))
    yield Timing("read_sightlines", "Python", "16,384 × 512", *cost, "numpy.load", baseline)


def speed() -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        quasars = [p for p in sorted(DATA.glob("sdss/*.fits")) if not lyaviz.io.read_raw(p)[0].kind]
        quasars = [p for p in quasars if not p.stem.endswith("0110")]  # Its redshift is refused.
        quasars = quasars or [spectrum_files.sdss(folder / f"{n}.fits", n) for n in range(7)]
        yield from single_files(folder, quasars[1])
        yield from batches(folder, quasars)
