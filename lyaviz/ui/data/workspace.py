"""Everything that a visitor has brought: each file's role, and what came of reading it.

Items never change. Adding or removing one makes a new list, which `read` then brings up to date,
so that a late error file or catalogue completes the spectra that came before it.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lyaviz import networks
from lyaviz._utils.checks import Refused
from lyaviz.methods import METHODS
from lyaviz.ui.data import opening
from lyaviz.ui.data.datasets import Dataset
from lyaviz.ui.kit.background import attempt, pause

KEY_LENGTH = 10
ROLES = {
    "spectrum": "Spectrum",
    "error": "Error array",
    "catalog": "Catalogue",
    "simulation": "Simulation",
    "weights": "Weights",
    "": "File",
}
_HELPERS = ("error", "catalog")


@dataclass(frozen=True, eq=False)
class Item:
    name: str
    checksum: str
    content: bytes | None = None
    """None for what was given in Python or on the command line, and so is read already."""
    number: int | None = None
    """The browser's number for the upload."""
    stated: Mapping[str, Any] = field(default_factory=dict)
    """What the visitor says of the file: keywords of `opening.dataset`."""
    role: str = ""
    """One of `lyaviz.io.role_of`'s answers, or empty if the file cannot be opened."""
    dataset: Dataset | None = None
    network: Any = None
    problem: Exception | None = None
    serves: tuple[str, ...] = ()
    """For an error array or a catalogue, the names of the files that it completes."""
    read_with: Any = None
    """What it was read with, so that it is read again only if that changes."""

    @classmethod
    def uploaded(cls, name: str, content: bytes, number: int | None = None) -> "Item":
        return cls(name, hashlib.sha256(content).hexdigest(), content, number)

    @classmethod
    def of_dataset(cls, dataset: Dataset) -> "Item":
        role = "simulation" if dataset.has_truth else "spectrum"
        return cls(dataset.name, dataset.key, role=role, dataset=dataset, problem=dataset.problem)

    @classmethod
    def of_network(cls, network: Any) -> "Item":
        name = network.name.removeprefix("weights from ")
        return cls(name, f"{id(network):x}"[::-1], role="weights", network=network)

    @property
    def key(self) -> str:
        return self.checksum[:KEY_LENGTH]

    @property
    def nbytes(self) -> int:
        """The memory that an upload takes, as it came or as it was read, whichever is more."""
        if self.content is None:
            return 0
        return max(len(self.content), self.dataset.nbytes if self.dataset else 0)


def read(items: Sequence[Item]) -> tuple[Item, ...]:
    """`items`, each read in the light of the others. It runs on the worker thread."""
    uploads = [item for item in items if item.content is not None]
    found = {item.key: _with_role(item, uploads) for item in uploads}
    helpers = [item for item in found.values() if item.role in _HELPERS]
    for key in list(found):
        pause()
        if found[key].role and found[key].role not in _HELPERS:
            found[key] = _opened(
                found[key], uploads if found[key].role == "simulation" else helpers
            )
    for helper in helpers:
        served = [item.name for item in found.values() if _uses(item, helper.name)]
        found[helper.key] = replace(helper, serves=tuple(served), dataset=None, problem=None)
    return tuple(found.get(item.key, item) for item in items)


def _source(item: Item, beside: Sequence[Item]) -> Any:
    from lyaviz.io.source import Source

    return Source(Path(item.name), {each.name: each.content or b"" for each in (*beside, item)})


def _with_role(item: Item, uploads: Sequence[Item]) -> Item:
    from lyaviz.io import role_of

    if item.role in ("weights", "simulation", "catalog"):
        return item  # Only whether a file is an error array depends on the others.
    pause()
    if isinstance(role := attempt(lambda: role_of(_source(item, uploads))), Exception):
        return replace(item, role="", problem=role)
    return item if role == item.role else replace(item, role=role, read_with=None)


def _opened(item: Item, beside: Sequence[Item]) -> Item:
    # A simulation can have its header in a second file, and so is tried again until it opens.
    alone = item.role == "weights" or (item.role == "simulation" and item.dataset)
    read_with = dict(item.stated), [] if alone else [each.key for each in beside]
    if (
        item.read_with
        and item.read_with[0] == read_with[0]
        and (alone or item.read_with == read_with)
    ):
        return item
    item = replace(item, read_with=read_with, dataset=None, problem=None)
    outcome = attempt(lambda: _value(item, beside))
    if isinstance(outcome, Exception):
        return replace(item, problem=outcome)
    if isinstance(outcome, Dataset):
        return replace(item, dataset=outcome, problem=outcome.problem)
    return replace(item, network=outcome)


def _value(item: Item, beside: Sequence[Item]) -> Any:
    if item.role == "weights":
        network = networks.load(item.content or b"", item.name)
        if all(method.network != network.settings.serves for method in METHODS.values()):
            raise Refused(f"no method uses weights of the kind {network.settings.method}")
        return network
    return opening.dataset(_source(item, beside), **item.stated)


def _uses(item: Item, helper: str) -> bool:
    raws = getattr(item.dataset, "raws", ())
    return any(helper in raw.other_inputs for raw in raws)


def refused(item: Item, problem: Refused) -> Item:
    """`item`, holding nothing but the reason why it could not be kept."""
    return Item(item.name, item.checksum, problem=problem)
