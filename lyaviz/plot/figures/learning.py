"""Figures of a network at work: its layers' activations, and its learning curve."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lyaviz._utils.checks import Array
from lyaviz.methods import METHODS
from lyaviz.plot.chart import Chart, band, boxes, image, line, points, rule, text
from lyaviz.plot.style import FAINT, name_of

History = Sequence[Mapping[str, float]]

# Each layer's name, and its half width in the drawing, which is one unit wide.
_LAYERS = {
    "conv": ("filters", 0.496),
    "pool": ("max pool", 0.492),
    "hidden": ("dense", 0.3),
    "neck": ("dense", 0.12),
}
_HALF_HEIGHT = 0.33


def architecture(window: Array, activations: Mapping[str, Array], height: int = 300) -> Chart:
    """Deep Forest's network from the top down, shaded by its `activations` for a flux `window`."""
    colour, top = METHODS["cnn"].colour, len(_LAYERS) + 1
    trace = top - _HALF_HEIGHT + 0.7 * np.clip(window, -0.2, 1.4)
    layers = {
        "window": line(np.linspace(-0.5, 0.5, len(window)), trace, width=1),
        "target": line([0, 0], [top - _HALF_HEIGHT, top + 0.7], width=1.5),
    }
    names, above = {float(top): f"flux {len(window)}"}, 0.5
    for depth, (key, (name, half)) in enumerate(_LAYERS.items(), 1):
        values, y = activations[key], top - depth
        frame = (-half, half), (y - _HALF_HEIGHT, y + _HALF_HEIGHT)
        # Each channel has a scale of its own, or one would outshine the rest.
        shades = values / np.maximum(values.max(axis=1, keepdims=True), 1e-9)
        layers[f"{key}:links"] = _funnel(above, half, y)
        layers[f"{key}:frame"] = boxes(*frame[0], *frame[1], alpha=0.14)
        layers[key] = image(shades[::-1], *frame, colour=colour)
        names[y], above = "{} {}×{}".format(name, *values.shape), half
    layers["output:links"] = _funnel(above, 0.01, 0)
    layers["output"] = points(0, 0.15, colour=colour, width=3)
    layers["value"] = text(0, -0.25, f"τ = {activations['output']:.2f}", colour=colour, width=2.2)
    return Chart(
        layers, "At the marked pixel", xlim=(-0.51, 0.51),
        ylim=(-0.55, top + 0.75), xticks={}, yticks={**names, 0: "output"}, height=height,
        zoom=False,
    )  # fmt: skip


def _funnel(upper: float, lower: float, y: float) -> Any:
    """The connections from a layer of half width `upper` down to the one at `y`."""
    bottom, top = y + _HALF_HEIGHT, y + 1 - _HALF_HEIGHT
    return band([-upper, -lower, lower, upper], [top, bottom, bottom, top], top, alpha=0.06)


def loss_chart(
    history: History, steps: int, baseline: float | None = None, height: int = 260
) -> Chart:
    """The loss over a run of `steps`, beside the smoothed log's on the same validation data."""
    layers = {}
    if baseline is not None:
        colour = METHODS["smoothed-log"].colour
        layers["baseline"] = rule(
            y=baseline, colour=colour, width=1.75, label=name_of("smoothed-log")
        )
    for part, colour, width in ("training", FAINT, 1), ("validation", METHODS["cnn"].colour, 2.5):
        known = [point for point in history if part in point]
        x, y = ([point[key] for point in known] for key in ("step", part))
        layers[part] = line(x, y, colour=colour, width=width, label=part)
    layers["latest"] = points(x[-1:], y[-1:], colour=colour)
    # The first few losses are far larger than the rest, and would flatten them.
    top = 3 * (baseline or (np.median(y) if y else 0.3))
    top = max(top, 1.1 * min(y, default=0))
    return Chart(
        layers, "", "training step", "loss", (0, steps), (0, top), height=height, zoom=False
    )
