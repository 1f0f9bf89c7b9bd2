"""The shipped `cnn` across the explorer's sliders, beside one trained at each setting alone.

It trains twelve networks, in about 30 minutes. Give LYAVIZ_BENCHMARK_CACHE a folder to keep them.

"Trained there" is a `cnn` from `lyaviz train` at that one setting, with its default steps. A ratio
above 1 is a loss for the shipped weights.
"""

import os
import tempfile
from pathlib import Path

import lyaviz
from benchmarks.harness import print_table

SETTINGS = [(10, 2), (1, 1), (1, 12), (50, 1), (50, 12), (20, 4)]
HEADER = ("S/N, σ", "RMSE", "÷ trained there", "÷ posterior mean", "÷ smoothed-log")
FITS = ("curve-fit ÷ trained there", "oracle ÷ trained there")


def specialist(folder: Path, scenario: str, snr: float, sigma: float) -> Path:
    path = folder / f"{scenario}-{snr}-{sigma}.safetensors"
    if not path.exists():
        lyaviz.train("cnn", scenario=scenario, snr=snr, sigma=sigma).save(path)
    return path


def row(folder: Path, scenario: str, snr: float, sigma: float) -> list[str]:
    case = {"scenario": scenario, "snrs": [snr], "sigma": sigma, "draws": 1}
    ours = lyaviz.evaluate(**case).loc[snr].rmse_all
    fitted = ["cnn", "curve-fit", "curve-fit-oracle"]
    weights = specialist(folder, scenario, snr, sigma)
    theirs = lyaviz.evaluate(**case, methods=fitted, weights=weights).loc[snr].rmse_all
    rivals = theirs["cnn"], ours["posterior mean"], ours["smoothed-log"]
    ratios = [ours["cnn"] / rival for rival in rivals] + [ours[n] / theirs[n] for n in fitted[1:]]
    return [f"{snr}, {sigma}", *(f"{value:.3f}" for value in (ours["cnn"], *ratios))]


def accuracy() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("LYAVIZ_BENCHMARK_CACHE", scratch))
        for scenario in ("paper-tables", "paper-text"):
            rows = [row(folder, scenario, *setting) for setting in SETTINGS]
            print_table((f"{scenario}: {HEADER[0]}", *HEADER[1:], *FITS), rows)
