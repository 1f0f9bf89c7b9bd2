"""Simulated quasars through many spectrographs, and through what people then do to the files."""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.mocks import gas, instrument
from lyaviz.mocks.absorption import ForestGas
from lyaviz.mocks.light import light
from lyaviz.networks import summaries
from lyaviz.networks.summaries import Stretch
from lyaviz.networks.training import quasar_examples

_VELOCITY = physics.velocity(1020.0) + gas.CELL_KMS * np.arange(14_400)
_WAVENUMBERS = 2 * np.pi * fft.rfftfreq(len(_VELOCITY), gas.CELL_KMS)
_FOREST = physics.velocity(np.array([1040.0, 1200.0]))
_RED_SIDE = physics.velocity(np.array(summaries.RED_SIDE))


class Shining(NamedTuple):
    """A quasar's light before any spectrograph, at about 1 in the forest's clear stretches."""

    modes: Array
    z: float


class _Recorded(NamedTuple):
    velocity: Array
    flux: Array
    noise: Array
    """What averaging many pixels starts from."""
    stated: Array
    resolution_kms: float
    shared_kms: float
    """The width over which its noise is shared."""


def sources(rng: np.random.Generator, library: list[list[ForestGas]], count: int) -> list[Shining]:
    z_qso = rng.uniform(2.1, np.where(rng.random((count, 1)) < 0.7, 4.5, 6.3))
    gases = quasar_examples.gases_for(rng, library, z_qso)
    features = [quasar_examples.features(rng) for _ in range(count)]
    found = light(rng, gases, features, z_qso, _VELOCITY, np.zeros((count, 1)))
    in_forest = (_FOREST[0] < _VELOCITY) & (_FOREST[1] > _VELOCITY)
    continuum = found.continuum / found.continuum[:, in_forest].mean(axis=1, keepdims=True)
    continuum = np.where(rng.random((count, 1)) < 0.3, 1, continuum)
    modes = fft.rfft((continuum * found.transmission).astype(np.float32))
    z = 1120 / physics.LYA * (1 + z_qso[:, 0]) - 1
    return [Shining(*each) for each in zip(modes, z.tolist(), strict=True)]


def example(rng: np.random.Generator, source: Shining) -> tuple[Array, list[float]]:
    """(a summary, the targets of `InstrumentNetwork`)."""
    stretch = rng.lognormal(0, 0.08)  # Real gas may be hotter or colder than the mock's.
    seen = _reworked(rng, _recorded(rng, source, stretch))
    pixel_kms = seen.velocity[1] - seen.velocity[0]
    zero = 0.01 * rng.standard_t(3) if rng.random() < 0.88 else rng.uniform(-0.12, 0.18)
    wrong = rng.lognormal(0, 0.08) if rng.random() < 0.7 else np.exp(rng.uniform(-2.3, 2.3))
    flux, stated = seen.flux + np.clip(zero, -0.2, 0.2), seen.stated * wrong
    if rng.random() < 0.7:
        scale = max(round(physics.BOSS_PIXEL_KMS / pixel_kms * rng.random()), 1)
        gaps = instrument.gaps(rng, 1, len(flux) // scale + 1)[0].repeat(scale)
        stated[gaps[: len(flux)]] = np.inf

    blue, red = _FOREST
    if rng.random() < 0.35:
        length = (red - blue) * rng.uniform(0.08, 1)
        blue = rng.uniform(blue, red - length)
        red = blue + length
    red_end = _RED_SIDE[0] + np.ptp(_RED_SIDE) * np.clip(rng.uniform(-1.5, 3), 0, 1)
    forest, red_side = (
        Stretch(flux[rows], stated[rows]).usable()
        for ends in ((blue, red), (_RED_SIDE[0], red_end))
        for rows in [slice(*np.searchsorted(seen.velocity, stretch * np.array(ends)))]
    )
    if len(forest.flux) < 10:
        return example(rng, source)
    numbers, level = summaries.summary(forest, red_side, pixel_kms, source.z + rng.normal(0, 0.1))
    return numbers, [
        np.log(np.hypot(seen.resolution_kms, summaries.BLUR_KMS)),
        np.log(seen.noise.mean() / seen.stated.mean() / wrong),
        np.log(max(seen.shared_kms / pixel_kms, 1)),
        np.clip(zero / level, -0.3, 0.3),
    ]


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _recorded(rng: np.random.Generator, source: Shining, stretch: float) -> _Recorded:
    """On the spectrograph's own pixels. Most are about as wide as its line spread."""
    pixel_kms = _log_uniform(
        rng, *[(2, 10), (10, 45), (45, 80), (45, 80), (80, 160)][rng.integers(5)]
    )
    resolution = pixel_kms * rng.lognormal(0, 0.25)
    if rng.random() < 0.35:
        resolution = _log_uniform(rng, 0.3 * pixel_kms, 280)
    k = _WAVENUMBERS / stretch
    blur = np.exp(-0.5 * (k * resolution) ** 2) * np.sinc(k * pixel_kms / (2 * np.pi))
    finer = 4 if pixel_kms < 2 * gas.CELL_KMS else 1
    cells = finer * fft.irfft(source.modes * blur.astype(np.float32), finer * len(_VELOCITY))
    velocity = np.arange(stretch * _FOREST[0], stretch * _RED_SIDE[1], pixel_kms)
    position = (velocity / stretch - _VELOCITY[0]) * (finer / gas.CELL_KMS)
    flux = np.interp(position, np.arange(len(cells)), cells)

    snr = _log_uniform(rng, *((2, 40) if rng.random() < 0.5 else (0.4, 300)))
    noise = instrument.noise_pattern(rng, 1, len(flux))[0] ** rng.uniform(0, 1.2) / snr
    noise *= np.exp(rng.normal(-0.3, 0.5) * np.linspace(-0.2, 0.8, len(flux)))
    if rng.random() < 0.5:  # The quasar's own photons add some.
        noise *= np.sqrt(1 + rng.uniform(0, 0.95) * (flux - 1).clip(-1))
    stated = noise.copy()
    kind = rng.random()
    if kind < 0.03:  # A model, with the noise that it is to get, or with none.
        stated = np.maximum(stated * rng.integers(2), 1e-9)
        return _Recorded(velocity, flux, stated, stated.copy(), resolution, pixel_kms)
    if kind < 0.1:  # One error is quoted for all.
        stated[:] = np.sqrt(np.mean(noise**2))
    # Pipelines resample, which shares a little of the noise between neighbours.
    leak = rng.uniform(0, 0.4) * (rng.random() < 0.5)
    unit = rng.standard_normal(len(flux), np.float32)
    flux += noise * (unit + leak * np.roll(unit, 1)) / (1 + leak)
    if rng.random() < 0.5:  # The error may be quoted as one pixel's scatter.
        stated *= np.sqrt(1 + leak**2) / (1 + leak)
    hits = rng.integers(len(flux), size=rng.poisson(1))
    flux[hits] += rng.exponential(1, len(hits))  # cosmic rays
    if rng.random() < 0.03:  # Two exposures of different levels are interleaved.
        flux[::2] *= rng.lognormal(0, 0.1)
    return _Recorded(velocity, flux, noise, stated, resolution, pixel_kms)


def _reworked(rng: np.random.Generator, seen: _Recorded) -> _Recorded:
    """Left alone, interpolated onto finer pixels, smoothed, or averaged into wider ones."""
    kind, pixel_kms = rng.random(), seen.shared_kms
    if kind < 0.27 and pixel_kms > 5:
        return _interpolated(rng, seen, _log_uniform(rng, 1, min(pixel_kms / 2.5, 12)))
    if kind < 0.34:
        sigma = _log_uniform(rng, 0.4, 2.5)
        return seen._replace(
            flux=gaussian_filter1d(seen.flux, sigma),
            resolution_kms=np.hypot(seen.resolution_kms, sigma * pixel_kms),
            shared_kms=pixel_kms * max(6**0.5 * sigma, 1),
        )
    if kind < 0.45 and pixel_kms < 80:
        count = int(rng.integers(2, 4))
        (flux, noise), (_, stated) = (Stretch(seen.flux, v).merged(count) for v in seen[2:4])
        velocity = seen.velocity[::count][: len(flux)]
        return _Recorded(velocity, flux, noise, stated, seen.resolution_kms, count * pixel_kms)
    return seen


def _interpolated(rng: np.random.Generator, seen: _Recorded, times: float) -> _Recorded:
    """Its errors are usually interpolated too, which overstates what the pixels tell together."""
    old, old_kms = seen.velocity, seen.shared_kms
    velocity = np.arange(old[0], old[-1], old_kms / times)
    kind = rng.random()
    if kind < 0.6:
        flux, blur = np.interp(velocity, old, seen.flux), 1 / 4
    elif kind < 0.8:
        flux, blur = CubicSpline(old, seen.flux)(velocity), 1 / 12
    else:  # Each new pixel takes the mean of what it overlaps.
        edges = np.append(velocity, velocity[-1] + old_kms / times)
        sums = np.interp(edges, old + old_kms / 2, np.cumsum(seen.flux))
        flux, blur = np.diff(sums) * times, 1 / 6
    # `blur` is the variance of the old pixel with the interpolation. The new pixel has its own.
    blur_kms = old_kms * np.sqrt(max(blur - 1 / (12 * times**2), 0))
    noise, stated = (np.interp(velocity, old, values) for values in seen[2:4])
    stated *= times**0.5 if rng.random() < 0.2 else 1
    resolution = np.hypot(seen.resolution_kms, blur_kms)
    return _Recorded(velocity, flux, noise * times**0.5, stated, resolution, old_kms)
