"""The particle-mesh box against linear theory, and its forest against the measured flux power.

128³ cells at z = 3, one seed. Growth is that of the three longest waves, and the flux power is at
0.005, 0.01 and 0.02 s/km.
"""

import numpy as np

import lyaviz
from benchmarks.harness import print_table
from lyaviz.metrics import flux_power
from lyaviz.mocks.particle_mesh import linear_density
from lyaviz.physics import cosmology, eboss

CELLS, Z = 128, 3.0
WAVENUMBERS = (0.005, 0.01, 0.02)  # s/km


def growth_over_linear(box) -> float:
    """How much the waves as long as the box have grown, over what linear theory says."""
    now, start = (np.fft.rfftn(a) for a in (box.density, linear_density(box.size_mpc_h, CELLS, 0)))
    longest = (1, 0, 0), (0, 1, 0), (0, 0, 1)
    ratio = sum((now * start.conj())[k].real for k in longest) / sum(
        abs(start[k]) ** 2 for k in longest
    )
    return ratio / cosmology.growth(1 / (1 + Z))


def row(size: float) -> list[str]:
    box = lyaviz.universe(size, CELLS, Z, progress=False)
    lines = box.sightlines(32**2)
    k, power = flux_power(np.exp(-lines.tau), lines.pixel_kms)[:2]
    ratios = np.interp(WAVENUMBERS, k, power) / np.interp(WAVENUMBERS, *eboss.flux_power(Z)[:2])
    drift = np.abs((box.density * box.velocity).mean(axis=(1, 2, 3), dtype=float)).max()
    return [
        f"{size:g}",
        f"{growth_over_linear(box):.3f}",
        f"{abs(box.density.mean(dtype=float) - 1):.0e}",
        f"{drift / box.velocity.std():.0e}",
        ", ".join(f"{ratio:.2f}" for ratio in ratios),
    ]


def accuracy() -> None:
    header = "Side (h⁻¹ Mpc)", "Growth ÷ linear", "Mass lost", "Net ÷ rms velocity", "Power ÷ eBOSS"
    print_table(header, map(row, (400, 100, 25)))
