"""Names, and colours that read on both a light and a dark page."""

from lyaviz.methods import METHODS
from lyaviz.records import Reconstruction

# Okabe and Ito's colour-blind-safe palette.
BLUE = "#0072B2"
SKY = "#56B4E9"
GREEN = "#009E73"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"

INK = "#737d8c"  # the truth, and measured data
FAINT = "#98a1b0"  # guides, such as a 1:1 line

FONT = "system-ui, sans-serif"


def colour_of(result: Reconstruction) -> str:
    return METHODS[result.method].colour if result.method in METHODS else PURPLE


def name_of(method: str) -> str:
    """A short name for a title or a table, which never hides that a method reads the answer."""
    return f"{method} (uses true τ)" if method in METHODS and METHODS[method].uses_truth else method


def ramp(colour: str, steps: int = 64) -> list[str]:
    """A colour map from transparent to `colour` (#rrggbb), which suits any background."""
    return [f"{colour}{round(255 * step / (steps - 1)):02x}" for step in range(steps)]
