"""The numbers in `lyaviz.maps.covariance`, fitted to boxes that no map is tested on."""

import numpy as np
from scipy import fft, optimize
from scipy.ndimage import gaussian_filter

import lyaviz
from benchmarks.harness import print_table
from lyaviz._utils import grid
from lyaviz.maps import covariance
from lyaviz.maps.mesh import wavenumbers

SIZE, SIDE, SEED = 64, 96, 77


def fitted(z):
    lines = lyaviz.universe(SIZE, 128, z, SEED, progress=False).sightlines(SIDE**2)
    flux, density = (
        grid.rebin(values, 2 * SIDE).reshape(SIDE, SIDE, -1)
        for values in (np.exp(-lines.tau), lines.fields["density"])
    )
    delta, step = flux / flux.mean() - 1, SIZE / np.array(flux.shape)
    x, y, along = wavenumbers(delta.shape, step)
    across, along = np.broadcast_arrays(np.hypot(x, y), along)
    power, k = np.abs(fft.rfftn(delta)) ** 2 * step.prod() / delta.size, np.hypot(across, along)
    used = (k > 0) & (k < 3.5)
    across, along, power, k = (values[used] for values in (across, along, power, k))
    # The likelihood of Gaussian modes, with each octave counting about alike.
    weight = 1 / (1 + (k / 0.4) ** 2.5)

    def loss(logs):
        model = covariance.flux_power(across, along, z, np.exp(logs))
        return np.average(power / model + np.log(model), weights=weight)

    start = np.log([np.sqrt(delta.var()) / 2, 1.3, 0.5, 1, 5])
    fit = np.exp(optimize.minimize(loss, start, bounds=[(-4, 3)] * 5).x)
    smooth, dense = (gaussian_filter(values, 2 / step, mode="wrap") for values in (delta, density))
    slope = np.polyfit(smooth.ravel(), np.log(dense).ravel(), 1)[0]
    return z, *(f"{value:.3g}" for value in (*fit, -slope))


def accuracy():
    header = "z", "Bias", "β", "Rise", "Velocity scale", "Pressure scale", "−d ln density / dδ"
    print_table(header, map(fitted, covariance.FITS))
