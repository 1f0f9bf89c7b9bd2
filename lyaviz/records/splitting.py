"""A coarse forest joins a batch of fine pixels by repeating its own, which can be undone exactly.

Each part of a pixel has its flux, and so much more noise that together they tell no more than it.
"""

import math
from dataclasses import replace

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.records.forest import PIXEL_FIELDS, Forest
from lyaviz.records.series import FIELDS, Series
from lyaviz.records.spectra import Spectra

LEAST = 1.5
"""Pixels that are less than this many times too wide are shared out by their overlaps instead."""


def ratios(spectra: Spectra) -> Array:
    """For each sightline, into how many of these pixels one of its own was split."""
    own = [each.own_pixel_kms or 0 for each in spectra.facts or ()] or [0] * len(spectra)
    return np.maximum(np.divide(own, spectra.pixel_kms), 1)


def split(forest: Forest, pixel_kms: float) -> Forest:
    ratio = forest.pixel_kms / pixel_kms
    places = (np.arange(round(len(forest.flux) * ratio)) + 0.5) / ratio
    index = places.astype(int).clip(max=len(forest.flux) - 1)
    arrays = {name: getattr(forest, name)[index] for name in PIXEL_FIELDS}
    arrays["noise"] *= math.sqrt(ratio)
    arrays["wavelength"] = _along(forest.wavelength[0], (places - 0.5) * forest.pixel_kms)
    if (higher := forest.higher_lines) is not None:
        higher = higher[..., index]
        higher[FIELDS.index("noise")] *= math.sqrt(ratio)
    facts = replace(forest.facts, pixels=len(index), own_pixel_kms=forest.pixel_kms)
    return replace(forest, **arrays, higher_lines=higher, facts=facts, pixel_kms=pixel_kms)


def rejoined(spectra: Spectra) -> Spectra:
    """Sightlines that were all split alike, on their own pixels again."""
    if (ratio := float(ratios(spectra)[0])) == 1:
        return spectra
    places = (np.arange(round(spectra.shape[1] / ratio)) + 0.5) * ratio
    index = places.astype(int).clip(max=spectra.shape[1] - 1)
    fields = vars(spectra).items()
    changes = {name: v[:, index] for name, v in fields if getattr(v, "shape", ()) == spectra.shape}
    changes["noise"] = changes["noise"] / math.sqrt(ratio)
    changes["wavelength"] = _along(spectra.wavelength[:, :1], (places - 0.5) * spectra.pixel_kms)
    if spectra.series is not None:
        flux, noise, *others = (values[..., index] for values in spectra.series.arrays)
        changes["series"] = Series(flux, noise / math.sqrt(ratio), *others)
    facts = tuple(
        replace(each, pixels=each.pixels and round(each.pixels / ratio), own_pixel_kms=None)
        for each in spectra.facts or ()
    )
    return replace(spectra, **changes, facts=facts, pixel_kms=spectra.pixel_kms * ratio)


def _along(first: Array, offset_kms: Array) -> Array:
    return first * np.exp(offset_kms / physics.LIGHT_KMS)
