"""Apply a stationary covariance between scattered points, by way of a periodic mesh.

Values are spread onto the mesh with quadratic B-splines, convolved by FFT, and read back with the
same splines. Dividing the kernel by the splines' own transform undoes their smoothing.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft, sparse
from scipy.sparse.linalg import LinearOperator, cg

from lyaviz._utils.checks import Array, Refused

MAX_NODES = 2**26
_TOLERANCE = 3e-4  # of the residual, over the data
_MOST_ITERATIONS = 5_000


class Mesh:
    """Nodes `step` apart from `low` to `high`, and on by `reach`, so that no kernel wraps round."""

    def __init__(self, low: Array, high: Array, step: Array, reach: Array | float) -> None:
        self.step, self.origin = step, (np.floor(low / step) - 1) * step
        counts = np.ceil((high - self.origin + reach) / step) + 2
        if counts.prod() > MAX_NODES:
            raise Refused(
                f"too large: this volume needs {counts.prod():.3g} mesh points at that correlation "
                f"length, and the limit is {MAX_NODES:,}"
            )
        self.shape = tuple(fft.next_fast_len(int(count), real=True) for count in counts)
        self.k = wavenumbers(self.shape, step)
        x, y, z = (np.sinc(k * h / (2 * np.pi)) ** 3 for k, h in zip(self.k, step, strict=True))
        self.window = x * y * z
        """The splines' transform."""

    def _splines(self, axis: int, places: Array) -> tuple[Array, Array]:
        """(the three nodes near each place, their weights)."""
        position = (places - self.origin[axis]) / self.step[axis]
        offset = position - (nearest := np.rint(position))
        weights = np.stack(
            [(0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2], axis=1
        )
        return (nearest.astype(np.int32)[:, None] + np.arange(-1, 2, dtype=np.int32)) % self.shape[
            axis
        ], weights

    def reader(self, xyz: Array) -> sparse.csr_array:
        """The matrix that reads a flattened mesh at these points. Its transpose spreads onto it."""
        (i, u), (j, v), (k, w) = (self._splines(axis, xyz[:, axis]) for axis in range(3))
        nodes = (i[:, :, None, None] * self.shape[1] + j[:, None, :, None]) * self.shape[2] + k[
            :, None, None
        ]
        weights = u[:, :, None, None] * v[:, None, :, None] * w[:, None, None]
        return _rows(nodes, weights, int(np.prod(self.shape)))

    def convolved(self, values: Array, multiplier: Array) -> Array:
        workers = -1 if values.size > 2**17 else 1
        modes = fft.rfftn(values.reshape(self.shape), workers=workers)
        modes *= multiplier
        return fft.irfftn(modes, self.shape, workers=workers, overwrite_x=True)

    def on_axes(self, values: Array, axes: Sequence[Array]) -> Array:
        """Read the mesh on the grid that three lists of positions span."""
        values = values.astype(np.float32)
        for axis, places in enumerate(axes):  # Each turn reads the first axis, and moves it last.
            matrix = _rows(*self._splines(axis, places), self.shape[axis]).astype(np.float32)
            values = (matrix @ values.reshape(len(values), -1)).T.reshape(*values.shape[1:], -1)
        return np.ascontiguousarray(values)


def wavenumbers(shape: Sequence[int], step: Array) -> tuple[Array, ...]:
    """Along each axis, shaped to broadcast over a real transform."""
    across = (fft.fftfreq(count, width) for count, width in zip(shape[:2], step, strict=False))
    return np.ix_(*(2 * np.pi * k for k in (*across, fft.rfftfreq(shape[2], step[2]))))


def _rows(nodes: Array, weights: Array, size: int) -> sparse.csr_array:
    starts = np.arange(len(nodes) + 1) * int(np.prod(nodes.shape[1:]))
    return sparse.csr_array((weights.ravel(), nodes.ravel(), starts), (len(nodes), size))


class Wiener:
    """Solves (C + N) α = δ by conjugate gradients. The map is then C α, anywhere.

    `spectrum` is C's transform on the mesh. N is `variance`, plus `shared` `shared`ᵀ if that is
    given: a column for each error that many pixels have in common.
    """

    def __init__(
        self,
        mesh: Mesh,
        xyz: Array,
        spectrum: Array,
        variance: Array,
        shared: sparse.csr_array | None = None,
    ) -> None:
        self.mesh, self.reader, self.variance, self.shared = (
            mesh,
            mesh.reader(xyz),
            variance,
            shared,
        )
        self._multiplier = spectrum / mesh.window**2
        # Single precision halves the time, and serves unless the noise is tiny beside the signal.
        self._signal = float(spectrum.mean())
        self._type = np.float32 if variance.min() > 1e-3 * self._signal else np.float64
        self._multiplier, self.reader = (
            self._multiplier.astype(self._type),
            self.reader.astype(self._type),
        )

    def _apply(self, weights: Array) -> Array:
        signal = self.reader @ self.mesh.convolved(self.spread(weights), self._multiplier).ravel()
        common = 0 if self.shared is None else self.shared @ (self.shared.T @ weights)
        return signal + self.variance * weights + common

    def spread(self, weights: Array) -> Array:
        return self.reader.T @ weights.astype(self._type)

    def solve(self, delta: Array) -> Array:
        """α, spread onto the mesh."""
        # Very noisy pixels are scaled down, or their residuals alone would decide when to stop.
        scale = 1 / np.sqrt(self.variance + 0.1 * self._signal)
        operator = LinearOperator(
            (len(delta),) * 2, lambda v: scale * self._apply(scale * v), dtype=float
        )
        weights, failed = cg(operator, scale * delta, rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)
        if failed:
            raise Refused(
                "the filter does not converge: the noise is far too small for these pixels"
            )
        return self.spread(scale * weights)
