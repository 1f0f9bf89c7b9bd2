"""The simple rival for the continuum: a linear fit, regulated to the published mean flux.

It has every principal component of the mock's own continua, with their variances as its prior. Its
data are the flux in bins, divided by the mean flux, with the forest's scatter added to their noise.
"""

from functools import cache

import numpy as np

from lyaviz import physics
from lyaviz.mocks.quasar import simulate_quasar

_BIN_KMS = 1500
EDGES = np.arange(physics.velocity(1022.0), physics.velocity(1598.0), _BIN_KMS)
CENTRES = EDGES[1:] - _BIN_KMS / 2


@cache
def prior():
    """(the mean of ln continuum, its covariance). Its level is left free."""
    some = (simulate_quasar(3, seed=50_000 + seed, log_column=None) for seed in range(2000))
    logs = np.log(
        [np.interp(CENTRES, physics.velocity(q.raw.wavelength / 4), q.continuum) for q in some]
    )
    return logs.mean(axis=0), np.cov(logs.T) + 1


def regulated(raw, wavelength, scatter):
    """The continuum at `wavelength`. A bin's forest scatters by `scatter` × its τ_eff."""
    velocity = physics.velocity(raw.wavelength / (1 + raw.z_qso))
    usual = np.where(velocity < 0, physics.rough_mean_flux(raw.wavelength / physics.LYA - 1), 1)
    good = np.isfinite(raw.noise)

    def summed(values):
        return np.histogram(velocity[good], EDGES, weights=values[good])[0]

    pixels = summed(good * 1.0)
    seen = pixels > 5
    flux, usual, variance = (
        summed(v)[seen] / pixels[seen] for v in (raw.flux, usual, raw.noise**2)
    )
    mean, covariance = prior()
    logs = mean + np.log(np.median(flux / usual / np.exp(mean[seen])))
    start = logs
    for _ in range(4):  # The flux is not linear in ln continuum.
        model = np.exp(logs[seen]) * usual
        noise = variance / pixels[seen] / model**2 + (scatter * -np.log(usual)) ** 2 + 0.02**2
        data = flux / model - 1 + (logs - start)[seen]
        logs = start + covariance[:, seen] @ np.linalg.solve(
            covariance[np.ix_(seen, seen)] + np.diag(noise), data
        )
    return np.exp(np.interp(physics.velocity(wavelength / (1 + raw.z_qso)), CENTRES, logs))
