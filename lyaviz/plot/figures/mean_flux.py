"""A sample's effective optical depth against redshift, beside the published fit."""

import numpy as np
import pandas as pd

from lyaviz import physics
from lyaviz.physics.transmission import MEAN_FLUX_Z
from lyaviz.plot.chart import Chart, errorbars, line, points
from lyaviz.plot.style import BLUE


def chart(table: pd.DataFrame) -> Chart:
    """`table` is from `lyaviz.tau_eff`."""
    z = np.linspace(table.z_low.min(), table.z_high.max(), 100).clip(*MEAN_FLUX_Z)
    layers = {
        "published": line(z, -np.log(physics.mean_flux(z)), dashed=True, label="published fit"),
        "errors": errorbars(table.z, table.tau_eff, table.error, colour=BLUE),
        "measured": points(table.z, table.tau_eff, colour=BLUE, label="these spectra"),
    }
    return Chart(layers, xlabel="redshift", ylabel="effective optical depth")
