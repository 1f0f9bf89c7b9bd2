"""Mocks, methods, scores and training, from Python and from the command line.

A baseline that loops over sightlines or pixels is timed on a few of them, and scaled to the batch.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

import lyaviz
from benchmarks.harness import Timing, best_of, measure
from lyaviz import networks
from lyaviz.networks import Settings
from lyaviz.networks.training import Trainer

# (sightlines, pixels, S/N, σ)
CASES = (
    (1, 512, 5, 6),
    (1000, 512, 5, 6),
    (65_536, 512, 5, 6),
    (1000, 300, 1, 1),
    (50, 20_000, 1, 12),
)
CHUNKS = (125, 250, 500, 1000)


def scipy_loop(flux, sigma=0):
    pixels = flux.shape[1]
    for row in gaussian_filter1d(flux, sigma, mode="wrap") if sigma else flux:
        x = np.flatnonzero(row > 0)
        y = -np.log(row[x])
        spline = CubicSpline(np.append(x, x[0] + pixels), np.append(y, y[0]), bc_type="periodic")
        spline(np.arange(pixels))


def clipped_log(flux, sigma=0):
    """The simplest inversion, which gives a fixed τ where the flux is not positive."""
    smooth = gaussian_filter1d(flux, sigma, mode="wrap") if sigma else flux
    return -np.log(np.maximum(smooth, 0.01))


@torch.inference_mode()
def rolled_seconds(flux) -> float:
    """The paper's form, a roll for each pixel, in chunks of whichever size suits it best."""
    network = networks.shipped("cnn", "paper-tables", 5.0)
    windows = torch.tensor(np.resize(flux, (max(CHUNKS), 512)))

    def per_pixel(chunk: int) -> float:
        def rolls() -> None:
            for shift in range(20):
                network.layers(windows[:chunk].roll(shift, 1))

        return best_of(rolls) / (20 * chunk)

    return flux.size * min(map(per_pixel, CHUNKS))


def methods() -> Iterator[Timing]:
    for count, pixels, snr, sigma in CASES:
        case = f"{count:,} × {pixels:,} pixels, S/N {snr}, σ = {sigma}"
        spectra = lyaviz.observe(lyaviz.simulate(count, pixels=pixels), snr=snr, sigma=sigma)
        few = spectra.flux[: max(1, 50_000 // pixels)]

        paper = {"one roll per pixel": rolled_seconds(spectra.flux)}
        baselines = {"cnn": paper, "posterior": paper}
        for method, width in ("log", 0), ("smoothed-log", sigma):
            baselines[method] = {
                "SciPy's splines": best_of(partial(scipy_loop, few, width)) * count / len(few),
                "clipping, without splines": best_of(partial(clipped_log, spectra.flux, width)),
            }
        for method, rivals in baselines.items():
            lyaviz.reconstruct(spectra[0], method)
            run = partial(lyaviz.reconstruct, spectra, method)
            seconds, peak = measure(run)
            # A virtual machine can take a second to hand over each gigabyte for the first time.
            ours = min(seconds, best_of(run, 1)), peak
            yield from (Timing(method, "Python", case, *ours, *rival) for rival in rivals.items())


def mocks_and_scores() -> Iterator[Timing]:
    for scenario, counts in (("paper-tables", (1, 1000, 65_536)), ("survey", (1, 1000, 10_000))):
        for count in counts:
            case = f"{count:,} × 512 pixels, {scenario}"
            yield Timing(
                "simulate", "Python", case, *measure(partial(lyaviz.simulate, count, scenario))
            )
            observe = partial(lyaviz.observe, lyaviz.simulate(count, scenario), scenario)
            yield Timing("observe", "Python", case, *measure(observe))
    spectra = lyaviz.observe(lyaviz.simulate(1000))
    for method in ("cnn", "posterior"):
        score = partial(lyaviz.score, lyaviz.reconstruct(spectra, method), spectra.truth)
        yield Timing("score", "Python", f"1,000 sightlines, {method}", *measure(score))


def draws_and_universe() -> Iterator[Timing]:
    spectra = lyaviz.observe(lyaviz.simulate(100, "survey"), "survey")
    result = lyaviz.reconstruct(spectra)
    for count in 1, 100:
        case = f"100 draws of {count} × 512 pixels"
        yield Timing("sample", "Python", case, *measure(partial(result[:count].sample, 100)))
    troughs = partial(lyaviz.troughs, spectra, result)
    yield Timing("troughs", "Python", "100 × 512 pixels", *measure(troughs))
    for cells in 32, 128:
        box = partial(lyaviz.universe, cells=cells, progress=False)
        yield Timing("universe", "Python", f"{cells}³ cells", *measure(box, 1))


def training() -> Iterator[Timing]:
    network, windows = networks.build(Settings()), torch.rand(10_000, 512)
    optimizer = torch.optim.Adam(network.parameters())

    def rolled_step():
        optimizer.zero_grad()
        network.layers(windows)["output"].square().mean().backward()
        optimizer.step()

    trainer = Trainer(Settings(mock_sightlines=1000))
    trainer.step()
    baseline = ("10,000 rolled samples", best_of(rolled_step, budget=4))
    yield Timing("training step", "Python", "10,240 pixels", *measure(trainer.step, 30), *baseline)


def commands() -> Iterator[Timing]:
    def python(*words):
        return partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)

    bare = ("an empty Python", best_of(python("-c", "")))
    yield Timing("--help", "command", "", *measure(python("-m", "lyaviz", "--help")), *bare)
    with tempfile.TemporaryDirectory() as folder:
        for words in (
            *(f"simulate {count}" for count in (1, 1000, 65_536)),
            "evaluate --count 1000 --draws 1",
            "evaluate --draws 1",
            "train --steps 500 --mock-sightlines 4000",
        ):
            name, *options = words.split()
            output = [] if name == "evaluate" else ["-o", f"{folder}/{name}.npz", "--overwrite"]
            action = python("-m", "lyaviz", name, *options, *output)
            yield Timing(name, "command", " ".join(options), *measure(action, 1))


def speed() -> Iterator[Timing]:
    for part in (methods, mocks_and_scores, draws_and_universe, training, commands):
        yield from part()
