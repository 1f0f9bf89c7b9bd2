"""The metal lines that fall among hydrogen's, by their vacuum Å and their usual relative τ."""

import numpy as np

from lyaviz._utils.checks import Array
from lyaviz.physics.positions import velocity

# fmt: off
NEUTRAL_GAS = {
    988.77: 0.6, 1039.23: 0.2, 1302.17: 1.2,  # O I
    1036.34: 0.7, 1334.53: 1.0,  # C II
    989.87: 0.2, 1190.42: 0.3, 1193.29: 0.55, 1260.42: 1.1, 1304.37: 0.15, 1526.71: 0.2,  # Si II
    1134.98: 0.02, 1199.55: 0.06, 1200.22: 0.04, 1200.71: 0.02, 1083.99: 0.04,  # N I, N II
    1144.94: 0.05, 1608.45: 0.05,  # Fe II
}
"""What a damped or nearly damped absorber shows."""
IONISED_GAS = {
    977.02: 2.5, 1206.50: 1.0, 1122.52: 0.01,  # C III, Si III, Fe III
    1393.76: 0.3, 1402.77: 0.15, 1548.20: 0.5, 1550.78: 0.25,  # Si IV, C IV
    1031.93: 0.1, 1037.62: 0.05,  # O VI
}
"""What any strong hydrogen absorber shows."""
# fmt: on
DOUBLETS = ((1548.20, 1550.78), (2796.35, 2803.53), (1393.76, 1402.77), (1190.42, 1193.29))
"""C IV, Mg II, Si IV and Si II."""

KNOWN_ODDS = 40.0
"""How many times likelier than usual a metal line is where a damped absorber predicts one."""
KNOWN_KMS = 120.0
"""How closely that place is known, as a Gaussian's σ."""
_PLAIN = 0.1  # the relative τ from which a damped absorber's line is usually strong
DAMPED_OFFSETS_KMS = velocity(
    np.array([line for line, tau in (NEUTRAL_GAS | IONISED_GAS).items() if tau >= _PLAIN])
)
"""Where a damped absorber's strong lines lie, counted from its Lyα."""


def known_odds(offset_kms: Array) -> Array:
    """What a predicted line adds to the odds of a metal, at these distances from it."""
    return KNOWN_ODDS * np.exp(-0.5 * np.minimum(np.abs(offset_kms) / (1.5 * KNOWN_KMS), 8) ** 2)
