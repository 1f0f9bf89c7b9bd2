"""The two networks, their training and their shipped weights. Importing this loads torch."""

from functools import cache
from pathlib import Path

import torch

from lyaviz.files import PathLike
from lyaviz.networks import storage
from lyaviz.networks.base import Network
from lyaviz.networks.cnn import PaperNetwork
from lyaviz.networks.posterior import PosteriorNetwork
from lyaviz.networks.settings import Settings

__all__ = ["Network", "Settings", "build", "load", "shipped"]

WEIGHTS = Path(__file__).parent / "weights"
SHIPPED_SNR = (2.5, 5.0, 10.0)


def build(settings: Settings) -> Network:
    """A new network, seeded by its settings. The global random state is left as it was."""
    # Once glibc has freed a block this large, it keeps such blocks instead of returning each
    # layer's output to the system. That halves the time of a training step.
    torch.empty(32_000_000, dtype=torch.uint8)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        return (PaperNetwork if settings.method == "cnn" else PosteriorNetwork)(settings)


def load(source: PathLike | bytes | Network) -> Network:
    """A network from a weights file, or from its bytes."""
    if isinstance(source, Network):
        return source
    tensors, header = storage.read(source, "weights")
    try:
        network = build(Settings(**header["settings"]))
        network.load_state_dict(tensors)
    except (KeyError, TypeError, RuntimeError):
        raise ValueError(f"{header['source']} does not fit a lyaviz network") from None
    network.history, network.source = header["history"], header["source"]
    return network.requires_grad_(False)


def shipped_path(method: str, scenario: str, snr: float | None = None) -> Path:
    suffix = "" if snr is None else f"-snr{snr:g}"
    return WEIGHTS / f"{method}-{scenario}{suffix}.safetensors"


@cache
def shipped(method: str, scenario: str, snr: float | None = None) -> Network:
    """The weights that come with lyaviz, loaded once per process."""
    return load(shipped_path(method, scenario, snr))
