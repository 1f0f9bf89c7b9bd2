"""Build a network, or read one from a file. Reading its `Scope` alone needs no torch."""

from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from lyaviz._utils.checks import Array, Refused
from lyaviz._utils.files import PathLike
from lyaviz.networks import migration, storage
from lyaviz.networks import scope as scopes
from lyaviz.networks.scope import Scope
from lyaviz.networks.settings import Settings
from lyaviz.records.coupling import Coupled
from lyaviz.records.distribution import Quantiles

if TYPE_CHECKING:
    from lyaviz.networks.base import Network

WEIGHTS = Path(__file__).parent / "weights"


def build(settings: Settings, scope: Scope | None = None) -> "Network":
    """A new network, seeded by its settings. The global random state is left as it was."""
    import torch

    # Once glibc has freed a block this large, it keeps such blocks instead of returning each
    # layer's output to the system. That halves the time of a training step.
    torch.empty(32_000_000, dtype=torch.uint8)
    architecture = resolve_name(settings.kind.network)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        return architecture(settings, scope or scopes.of_training(settings))


def load(source: "PathLike | bytes | Network", name: str | None = None) -> "Network":
    """A network from a weights file, or from its bytes, which `name` then stands for."""
    import torch

    from lyaviz.networks.base import Network

    if isinstance(source, Network):
        return source
    arrays, header = storage.read(source, "weights", name)
    network = build(*described(header))
    if migration.is_needed(header):
        now = network.state_dict()
        arrays = {name: migration.fitted(arrays.get(name), now[name].shape) for name in now}
    try:
        network.load_state_dict({key: torch.tensor(values) for key, values in arrays.items()})
    except RuntimeError:
        raise Refused(f"{header['source']} does not fit a lyaviz network") from None
    network.history, network.source = header["history"], header["source"]
    network.name = f"weights from {header['name']}"
    return network.requires_grad_(False)


def scope_of(source: Any) -> Scope:
    """What a network, or a weights file, was trained for."""
    if isinstance(scope := getattr(source, "scope", None), Scope):
        return scope
    return described(storage.read(source, "weights")[1])[1]


def described(header: dict[str, Any]) -> tuple[Settings, Scope]:
    """The settings and the scope in the header of a weights file or a checkpoint."""
    try:
        settings = Settings(**header["settings"])
        if header["format_version"] == 1:
            return settings, scopes.of_version_1(settings)
        return settings, Scope.from_json(header["scope"])
    except (KeyError, TypeError, ValueError) as error:
        raise Refused(f"{header['source']} does not fit a lyaviz network ({error})") from None


def shipped_path(method: str, scenario: str, snr: float | None = None) -> Path:
    suffix = "" if snr is None else f"-snr{snr:g}"
    return WEIGHTS / f"{method}-{scenario}{suffix}.safetensors"


@cache
def shipped(method: str, scenario: str, snr: float | None = None) -> Any:
    """The weights that come with lyaviz, loaded once per process."""
    return load(shipped_path(method, scenario, snr))


@cache
def shipped_scope(method: str, scenario: str) -> Scope:
    return scope_of(shipped_path(method, scenario))


def coupled(quantiles: Quantiles, scenario: str, sigma: float, periodic: bool) -> Coupled:
    """`posterior`'s quantiles of τ, with the shipped mixing that gives their joint draws."""
    return Coupled(quantiles.logs, _mixing(scenario), sigma, periodic)


@cache
def _mixing(scenario: str) -> Array:
    """Rounded as a saved result holds it, so that both give the same draws."""
    return storage.read(shipped_path("coupling", scenario), "weights")[0]["mixing"].round(3)
