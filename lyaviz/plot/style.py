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


def colour_of(method: str) -> str:
    return METHODS[method].colour if method in METHODS else PURPLE


def name_of(method: str, note: str = "") -> str:
    """A method in plain words, with its result's note. It never hides that one reads the answer."""
    if entry := METHODS.get(method):
        method, note = entry.title or method, note or "uses true τ" * entry.uses_truth
    return f"{method} ({note})" if note else method


def label_of(result: Reconstruction) -> str:
    return name_of(result.method, result.note)


def ramp(colour: str, steps: int = 64) -> list[str]:
    """A colour map from transparent to `colour` (#rrggbb), which suits any background."""
    return [f"{colour}{round(255 * step / (steps - 1)):02x}" for step in range(steps)]
