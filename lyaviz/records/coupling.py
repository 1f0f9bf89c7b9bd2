"""Joint draws from a distribution in every pixel: how neighbouring pixels' errors go together.

A draw is a Gaussian field of unit variance, put through each pixel's own quantiles, and so agrees
with the bands exactly. The field is a mix of fields of several shapes. The mix changes along the
sightline with what the quantiles show: a whole trough errs together, while in clear, clean data an
error on one side is made up for on the other.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import fft
from scipy.special import softmax

from lyaviz._utils import grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.records.distribution import KNOTS, MEDIAN, Quantiles

# (a Gaussian's width over σ, how often it is differentiated). A last field is constant.
_SHAPES = np.array([(0.5, 0), (0.95, 0), (2.0, 0), (6.0, 0), (0.7, 1), (1.2, 1)])
FIELDS, FEATURES = len(_SHAPES) + 1, 10
MAX_VALUES = 2**28
_NODES, _NODE_WEIGHTS = (
    np.array([-(3**0.5), 0, 3**0.5], np.float32),
    np.array([1, 4, 1], np.float32) / 6,
)  # Gauss–Hermite


def amplitudes(sigma: float, length: int) -> Array:
    """Each field's Fourier amplitudes on a ring of `length` pixels, at unit variance."""
    width, order = _SHAPES.T[..., None]
    k = 2 * np.pi * fft.rfftfreq(length) * width * max(sigma, 0.1)
    shapes = np.vstack([k**order * np.exp(-np.minimum(k**2 / 2, 40)), k[:1] == 0])
    return shapes / np.sqrt(fft.irfft(shapes**2, length)[:, :1])


def features(logs: Array, sigma: float) -> Array:
    """Terms up to second order in ln τ, ln of the band's width and ln σ, along a last axis."""
    width = np.log(np.maximum(logs[MEDIAN + 1] - logs[MEDIAN - 1], 1e-3))
    scale = np.full_like(width, np.log(np.clip(sigma, 1, 12) / 4))
    terms = [np.ones_like(width), logs[MEDIAN].clip(-4, 4) / 2, width.clip(-5, 2) / 2, scale]
    return np.stack([a * b for n, a in enumerate(terms) for b in terms[n:]], axis=-1)


@dataclass(frozen=True, eq=False)
class Coupled(Quantiles):
    """`Quantiles` of a quantity smoothed over `sigma` pixels, which can also be drawn from."""

    mixing: Array
    """Shaped (`FEATURES`, `FIELDS`). It gives the logarithm of each field's share."""
    sigma: float
    periodic: bool

    def __getitem__(self, key: Any) -> "Coupled":
        return replace(self, logs=self.logs[:, *np.index_exp[key]])

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        lines, pixels = self.shape
        if count * lines * pixels > MAX_VALUES:
            raise Refused(
                f"{count:,} draws of {lines:,} × {pixels:,} pixels exceed the limit of "
                f"{MAX_VALUES:,} values: draw for some sightlines at a time, as result[:100]"
            )
        reach = int(4 * _SHAPES[:, 0].max() * self.sigma)  # Open ends must not meet on the ring.
        length = pixels if self.periodic else fft.next_fast_len(pixels + reach, real=True)
        filters = amplitudes(self.sigma, length).astype(np.float32)
        draws = np.empty((count, lines, pixels), np.float32)
        for rows in grid.chunks(lines, count * pixels, 2**18):
            logs = self.logs[:, rows]
            shares = softmax(features(logs, self.sigma) @ self.mixing, axis=-1)
            normal = np.zeros((count, *logs.shape[1:]), np.float32)
            for share, shape in zip(np.moveaxis(shares, -1, 0), filters, strict=True):
                white = rng.standard_normal((*normal.shape[:2], length), np.float32)
                normal += np.sqrt(share) * fft.irfft(fft.rfft(white) * shape, length)[..., :pixels]
            draws[:, rows] = _through(logs, normal)
        return draws

    def sums(self, lines: Array, pixels: Array, inside: Array) -> Array:
        """The 16%, 50% and 84% quantiles of sums over short runs, without drawing.

        Each row of `pixels` is a run of neighbours in that row of `lines`, while `inside` holds.
        One normal score moves a sum to first order. The sum is taken at that score's quantiles, and
        averaged over the rest of the field.
        """
        logs, length = self.logs[:, lines[:, None], pixels], pixels.shape[1]
        factors = np.sqrt(softmax(features(logs, self.sigma) @ self.mixing, axis=-1)).transpose(
            2, 0, 1
        )
        pull = inside * (np.exp(logs[MEDIAN + 1]) - np.exp(logs[MEDIAN - 1]))
        pull /= pull.max(axis=1, keepdims=True)
        ring = fft.next_fast_len(2 * length + int(8 * _SHAPES[:, 0].max() * self.sigma), real=True)
        correlations = fft.irfft(amplitudes(self.sigma, ring) ** 2, ring).astype(np.float32)
        lags = np.abs(np.subtract.outer(np.arange(length), np.arange(length)))
        shared = (factors * ((factors * pull) @ correlations[:, lags])).sum(axis=0)
        shared /= np.sqrt((shared * pull).sum(axis=1, keepdims=True))
        rest = np.sqrt(np.maximum(1 - shared**2, 0))
        values = [
            _through(logs, score * shared + _NODES[:, None, None] * rest) for score in (-1, 0, 1)
        ]
        return (np.array(values) * inside).sum(axis=-1).transpose(0, 2, 1) @ _NODE_WEIGHTS


def _through(logs: Array, normal: Array) -> Array:
    """The values at these standard normal scores."""
    position = normal - np.float32(KNOTS[0])
    piece = position.clip(0, len(KNOTS) - 2).astype(np.intp)
    low, high = (np.take_along_axis(logs, piece + step, axis=0) for step in (0, 1))
    return np.exp(np.minimum(low + (position - piece) * (high - low), 80))
