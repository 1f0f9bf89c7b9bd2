"""The kinds of network. Their classes are named, not imported, so that this loads no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Kind:
    network: str
    """Its `Network` subclass, as "module:Class"."""
    task: str
    """The class that trains it, likewise."""
    defaults: Mapping[str, Any]
    """Its steps, batch, learning_rate, weight_decay and clip."""
    inputs: tuple[str, ...] = ("flux",)
    """What it is told. A network that is told `noise` or `sigma` learns their whole range."""
    targets: tuple[str, ...] = ("tau",)
    takes_gaps: bool = False
    options: tuple[str, ...] = ()
    """Which of the settings `pooling`, `loss` and `fields` apply to it."""
    serves: str = ""
    """Another kind whose methods it serves."""


KINDS = {
    "cnn": Kind(
        "lyaviz.networks.cnn:PaperNetwork",
        "lyaviz.networks.training.cnn_task:CnnTask",
        {"steps": 5_000, "batch": 20, "learning_rate": 1e-2, "weight_decay": 0.02, "clip": 1},
        options=("pooling", "loss"),
    ),
    "cnn-mixed": Kind(
        "lyaviz.networks.mixed:MixedNetwork",
        "lyaviz.networks.training.mixed_task:MixedTask",
        {"steps": 80_000, "batch": 20, "learning_rate": 2e-3, "weight_decay": 0.02, "clip": 10},
        inputs=("flux", "noise", "sigma"),
        serves="cnn",
    ),
    "posterior": Kind(
        "lyaviz.networks.posterior:PosteriorNetwork",
        "lyaviz.networks.training.posterior_task:PosteriorTask",
        {"steps": 30_000, "batch": 64, "learning_rate": 4e-3, "weight_decay": 0.02, "clip": 1},
        inputs=("flux", "noise", "sigma"),
        targets=("tau", "flux"),
        takes_gaps=True,
        options=("fields",),
    ),
    "coupling": Kind(
        "lyaviz.networks.coupling:CouplingNetwork",
        "lyaviz.networks.training.coupling_task:CouplingTask",
        {"steps": 1_000, "batch": 64, "learning_rate": 0.05, "weight_decay": 0, "clip": 1},
        inputs=("flux", "noise", "sigma"),
        takes_gaps=True,
    ),
    "quasar": Kind(
        "lyaviz.networks.quasar:QuasarNetwork",
        "lyaviz.networks.training.quasar_task:QuasarTask",
        {"steps": 60_000, "batch": 32, "learning_rate": 3e-3, "weight_decay": 0.03, "clip": 2},
        inputs=("flux", "noise"),
        targets=("continuum", "absorbers", "broad_absorption", "forest", "flat"),
        takes_gaps=True,
    ),
    "redshift": Kind(
        "lyaviz.networks.quasar:RedshiftNetwork",
        "lyaviz.networks.training.quasar_task:RedshiftTask",
        {"steps": 36_000, "batch": 32, "learning_rate": 3e-3, "weight_decay": 0.03, "clip": 2},
        inputs=("flux", "noise"),
        targets=("z_qso",),
        takes_gaps=True,
    ),
    "instrument": Kind(
        "lyaviz.networks.instrument:InstrumentNetwork",
        "lyaviz.networks.training.instrument_task:InstrumentTask",
        {"steps": 8_000, "batch": 256, "learning_rate": 3e-3, "weight_decay": 0.1, "clip": 2},
        inputs=("flux", "noise"),
        targets=("resolution_kms", "noise", "shared_pixels", "zero"),
        takes_gaps=True,
    ),
}
