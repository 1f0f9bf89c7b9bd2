"""Everything that decides a network's weights. A weights file carries these inside it."""

from dataclasses import dataclass
from typing import Any

from lyaviz._utils import checks
from lyaviz._utils.checks import Refused
from lyaviz.networks.kinds import KINDS, Kind
from lyaviz.physics import scenarios
from lyaviz.records.base import field_name

POOLINGS = ("max", "min", "average")
LOSSES = ("mse", "class-weighted")
OPTIMIZERS = ("muon", "adam", "adamw")
SCHEDULES = ("decay", "constant")

PAPER_HYPERPARAMETERS: dict[str, Any] = {
    "steps": 50_000,
    "batch": 20,  # 10,240 pixels, for the paper's 10,000
    "learning_rate": 1e-4,
    "weight_decay": 5e-4,
    "optimizer": "adam",
    "schedule": "constant",
    "clip": 0.0,
    "taper": False,
}


@dataclass(frozen=True)
class Settings:
    """How to train. Fields left at None take the defaults of the method's `Kind`."""

    method: str = "cnn"
    scenario: str = "paper-tables"
    snr: float = 5.0
    """`cnn` only; `posterior` learns the whole range of S/N, and of σ."""
    sigma: float = 6.0
    seed: int = 0
    steps: Any = None
    batch: Any = None
    """Sightlines per step."""
    learning_rate: Any = None
    weight_decay: Any = None
    optimizer: str = "muon"
    """"adam" couples the weight decay, as Deep Forest's code does; "adamw" follows its text."""
    schedule: str = "decay"
    clip: Any = None
    """The largest gradient norm, or 0 for none."""
    taper: bool = True
    """`cnn` only: weights far from the target pixel start smaller and learn more slowly."""
    pooling: str = "max"
    loss: str = "mse"
    """`cnn` only; "class-weighted" is Deep Forest's equation 4."""
    fields: Any = None
    """`posterior` only: the fields to estimate besides τ. By default density, if the gas has it."""
    mock_sightlines: int = 160_000
    """The size of the mock, when no sightlines are given."""
    data: str = "mock"
    """Filled in by training: "mock", or a fingerprint of the sightlines given."""

    def __post_init__(self) -> None:
        checks.one_of("network", self.method, KINDS)
        values = vars(self)
        values |= {k: v for k, v in self.kind.defaults.items() if values[k] is None}
        for name, choices in (
            ("scenario", scenarios.SCENARIOS),
            ("optimizer", OPTIMIZERS),
            ("schedule", SCHEDULES),
            ("pooling", POOLINGS),
            ("loss", LOSSES),
        ):
            checks.one_of(name, values[name], choices)
        for name, least in (("seed", 0), ("steps", 1), ("batch", 1), ("mock_sightlines", 16)):
            values[name] = checks.whole(name, values[name], least)
        for name in ("snr", "learning_rate"):
            values[name] = checks.number(name, values[name])
        for name in ("sigma", "weight_decay", "clip"):
            values[name] = checks.number(name, values[name], inclusive=True)
        if self.fields is not None:
            names = [self.fields] if isinstance(self.fields, str) else self.fields
            values["fields"] = list(dict.fromkeys(map(field_name, names)))
        if not self.kind.takes_gaps and not scenarios.get(self.scenario).periodic:
            raise Refused(
                f"{self.method} needs periodic, unmasked spectra: "
                f"train posterior for {self.scenario}"
            )
        for name, default in ("pooling", "max"), ("loss", "mse"), ("fields", None):
            if values[name] != default and name not in self.kind.options:
                raise ValueError(f"{name} is not a setting of {self.method}")

    @property
    def kind(self) -> Kind:
        return KINDS[self.method]

    @property
    def serves(self) -> str:
        """The `Method.network` of the methods that these weights are for."""
        return self.kind.serves or self.method
