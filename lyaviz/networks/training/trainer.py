"""The training loop that all networks share, with checkpoints."""

from dataclasses import asdict, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from lyaviz import networks
from lyaviz._utils import files
from lyaviz._utils.checks import Array, Refused
from lyaviz._utils.devices import choose_device
from lyaviz.networks import migration, storage
from lyaviz.networks.base import Network, as_arrays
from lyaviz.networks.loading import described
from lyaviz.networks.scope import of_training
from lyaviz.networks.settings import PAPER_HYPERPARAMETERS, Settings
from lyaviz.records import Sightlines

_VALIDATIONS = 25


class Trainer:
    """A training run that advances one step at a time.

    It learns from the training split of `lines`, or of a seeded mock, and is validated on their
    validation split. Each step's draws depend only on the seed and the step's number, so a
    resumed run ends with the same weights as an unbroken one.
    """

    def __init__(
        self, settings: Settings, lines: Sightlines | None = None, device: str = "cpu"
    ) -> None:
        if lines is not None:
            settings = replace(settings, data=lines.fingerprint)
        self.settings = settings
        self.network = networks.build(settings, of_training(settings, lines)).to(
            choose_device(device)
        )
        self.task = resolve_name(settings.kind.task)(self.network, lines)
        self.optimizers = self._optimizers()
        self.steps_done = 0
        self.history = self.network.history
        self._recent: list[float] = []

    def _optimizers(self) -> list[torch.optim.Optimizer]:
        settings, named = self.settings, dict(self.network.named_parameters())
        options = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
        if settings.optimizer != "muon":
            adam = torch.optim.Adam if settings.optimizer == "adam" else torch.optim.AdamW
            return [adam(named.values(), **options)]
        # Muon orthogonalises the updates of the large inner matrices; Adam takes the rest.
        inner = {n for n, p in named.items() if p.ndim == 2 and p.numel() >= 512}
        inner -= {n for n in named if "head" in n or "gain" in n}
        matrices = [p for n, p in named.items() if n in inner]
        others = [p for n, p in named.items() if n not in inner]
        rest = torch.optim.Adam(others, settings.learning_rate, (0.9, 0.99), fused=True)
        if not matrices:
            return [rest]
        return [torch.optim.Muon(matrices, adjust_lr_fn="match_rms_adamw", **options), rest]

    def step(self) -> float:
        """Learn from one batch, and return its loss."""
        settings = self.settings
        rate = settings.learning_rate
        if settings.schedule == "decay":
            progress = (self.steps_done + 0.5) / settings.steps
            rate *= max(0.0, min(progress / 0.02, 1 - progress))
        self.network.zero_grad()
        loss = self.task.loss(np.random.default_rng([settings.seed, self.steps_done]))
        if not loss.isfinite():
            raise Refused(
                f"training diverged at step {self.steps_done}: lower the learning rate, "
                "or rescale τ to a realistic mean flux"
            )
        loss.backward()
        if settings.clip:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), settings.clip, foreach=True)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
        self.steps_done += 1
        self._recent.append(loss.item())
        return self._recent[-1]

    def validate(self) -> float:
        """Add a point to `history`, and return the validation loss."""
        point = {"step": self.steps_done, "validation": self.task.validate()}
        if self._recent:
            point["training"] = float(np.mean(self._recent))
            self._recent = []
        self.history.append(point)
        return point["validation"]

    def snapshot(self) -> Network:
        """A copy of the network as it stands, on the CPU, usable as `weights=`."""
        network = networks.build(self.settings, self.network.scope)
        network.load_state_dict(self.task.weights())
        network.history = list(self.history)
        return network.requires_grad_(False)

    def save_checkpoint(self, path: files.PathLike) -> None:
        tensors = {f"network/{k}": v for k, v in self.network.state_dict().items()}
        for number, optimizer in enumerate(self.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{k}": v for k, v in state.items()}
        header = {**self.network.header(), "steps_done": self.steps_done}
        storage.write(path, "checkpoint", as_arrays(tensors), header, overwrite=True)

    def load_checkpoint(self, path: files.PathLike) -> None:
        arrays, header = storage.read(path, "checkpoint")
        for name, value in asdict(self.settings).items():
            if (saved := header["settings"].get(name, value)) != value:
                raise ValueError(
                    f"{path} belongs to a run with {name} = {saved}, not {value}: "
                    "use its settings, or delete it to start afresh"
                )
        if migration.is_needed(header):
            arrays = self._migrated(arrays)
        elif (scope := described(header)[1]).inputs != self.network.scope.inputs:
            # A run goes on with the inputs that it began with.
            self.network = networks.build(self.settings, scope).to(self.network.device)
            self.task.network, self.history = self.network, self.network.history
            self.optimizers = self._optimizers()
        weights, states = {}, [{**o.state_dict(), "state": {}} for o in self.optimizers]
        for key, values in arrays.items():
            tensor = torch.tensor(values)
            owner, *rest = key.split("/")
            if owner == "network":
                weights[rest[0]] = tensor
            else:
                states[int(owner)]["state"].setdefault(int(rest[0]), {})[rest[1]] = tensor
        self.network.load_state_dict(weights)
        for optimizer, state in zip(self.optimizers, states, strict=True):
            optimizer.load_state_dict(state)
        self.history[:], self.steps_done = header["history"], header["steps_done"]

    def _migrated(self, arrays: dict[str, Array]) -> dict[str, Array]:
        """A checkpoint's weights, and its optimisers' running means, in today's shapes."""
        shapes = {f"network/{name}": v.shape for name, v in self.network.state_dict().items()}
        for key, values in arrays.items():
            owner, index, *_ = key.split("/")
            if owner != "network" and values.ndim:
                parameters = self.optimizers[int(owner)].param_groups[0]["params"]
                shapes[key] = parameters[int(index)].shape
        return arrays | {key: migration.fitted(arrays.get(key), shapes[key]) for key in shapes}


def train(
    method: str = "cnn",
    lines: Sightlines | None = None,
    *,
    paper_hyperparameters: bool = False,
    checkpoint: files.PathLike | None = None,
    device: str = "auto",
    progress: bool = True,
    **settings: Any,
) -> Network:
    """Train a network on `lines`, or on a mock. `settings` are the fields of `Settings`.

    With `checkpoint`, the run is saved there as it goes, and resumes from it if it exists.
    The result's `.history` is the validation curve, and `.save(path)` writes its weights.
    """
    chosen = Settings(method, **(PAPER_HYPERPARAMETERS if paper_hyperparameters else {}) | settings)
    if checkpoint is not None:
        files.check_writable(checkpoint, overwrite=True)
    trainer = Trainer(chosen, lines, device)
    if checkpoint is not None and Path(checkpoint).exists():
        trainer.load_checkpoint(checkpoint)
    every = min(max(50, chosen.steps // _VALIDATIONS), 1000)
    with tqdm(
        total=chosen.steps, initial=trainer.steps_done, disable=not progress, unit="step"
    ) as bar:
        while trainer.steps_done < chosen.steps:
            trainer.step()
            bar.update()
            if trainer.steps_done % every == 0 or trainer.steps_done == chosen.steps:
                bar.set_postfix(validation=f"{trainer.validate():.4g}")
                if checkpoint is not None:
                    trainer.save_checkpoint(checkpoint)
    return trainer.snapshot()
