"""Read tables of events, with one row per event, from HDF5 or text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import h5py
import numpy as np
import pandas as pd

from lyaviz._utils.checks import Refused
from lyaviz._utils.files import PathLike
from lyaviz.io import delimited
from lyaviz.io.source import FITS_MAGIC, Source, first_bytes
from lyaviz.unfolding.inputs import MAX_EVENTS, is_weight

FACT_ENERGY = "corsika_event_header_total_energy"
FACT_FEATURES = (
    *("size", "length", "width", "num_islands", "leakage1", "leakage2"),
    *("skewness_long", "skewness_trans", "concentration_cog", "concentration_core"),
)
_TARGETS = (FACT_ENERGY, "true_energy", "mc_energy", "energy_true", "energy")
# Simulations store what really happened beside what was measured, and number their events.
_NOT_MEASURED = re.compile(
    r"(^|[\W_])(corsika|ceres|mc|true|truth|sim|id|idx|index|run|event|evt|night|label|weights?"
    r"|unnamed|time_?stamp|unix|utc|gps|mjd|date|datetime|(run|event|evt|obs)(id|no|nr|num|number))"
    r"([\W_\d]|$)|^(trigger_)?time(_(s|ns|sec))?$"
)


def read_events(path: PathLike, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """The named `columns` of a table, in any letter case, or else all its numeric ones."""
    with _columns(path) as stored:
        if columns is None:
            return pd.DataFrame({name: np.asarray(stored[name]) for name in _numeric(stored)})
        return pd.DataFrame({name: _numbers(stored, name) for name in columns})


def choose_columns(
    train: PathLike,
    observed: PathLike,
    target: str | None = None,
    features: Sequence[str] | None = None,
) -> tuple[str, list[str]]:
    """The column of true values and the feature columns, where they are not given.

    The features are FACT's image parameters if the tables have them. Otherwise they are the numeric
    columns of both tables, less those whose names mark them as truth or bookkeeping.
    """
    with _columns(observed) as stored:
        measured = {_key(name) for name in stored}
    with _columns(train) as stored:
        names = {_key(name): name for name in _numeric(stored)}
        target = target or next((names[name] for name in _TARGETS if name in names), None)
        if target is None:
            raise Refused(f"say which column holds the true value ({_listed(stored)})")
    if features is None:
        shared = [key for key in names if key in measured and key != _key(target)]
        if not set(FACT_FEATURES) - set(shared):
            shared = list(FACT_FEATURES)
        features = [names[key] for key in shared if not _is_bookkeeping(names[key])]
        features = _without_counters(train, target, features)
    if not features:
        raise Refused("the observed and the training table share no measured column")
    if _key(target) in map(_key, features):
        raise Refused(f"{target} is the true value, so it cannot be a feature too")
    return target, list(features)


def weight_columns(path: PathLike) -> list[str]:
    with _columns(path) as stored:
        return [name for name in stored if is_weight(name)]


def _is_bookkeeping(name: str) -> bool:
    return bool(_NOT_MEASURED.search(_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))))


def _without_counters(train: PathLike, target: str, features: list[str]) -> list[str]:
    """A column that only rises down the table, and tells nothing of the truth, counts its rows."""
    with _columns(train) as stored:
        table = pd.DataFrame({name: np.asarray(stored[name][:2000]) for name in features})
        related = table.corrwith(pd.Series(_numbers(stored, target)[:2000]).rank()).abs() > 0.3
    rising = (table.diff() > 0)[1:].all() & (len(table) >= 50)
    return [name for name in features if related[name] or not rising[name]]


@contextmanager
def _columns(path: PathLike) -> Iterator[Mapping[str, Any]]:
    """A file's columns, of which HDF5 reads only those used. Errors in the block name the file."""
    with Source.all_of(path)[0].open() as stream:
        start = first_bytes(stream)
        if start.startswith(FITS_MAGIC):
            raise Refused("event tables are read from HDF5 or text such as CSV, not from FITS")
        if start.startswith(b"\x89HDF"):
            with h5py.File(stream) as file:
                yield _hdf5_table(file)
        else:
            yield delimited.table(delimited.lines_of(stream))


def _hdf5_table(file: h5py.File) -> Mapping[str, Any]:
    """The file's one table, or the one called events: a group of columns or a compound dataset."""
    tables: dict[str, dict[str, Any]] = {}

    def collect(name: str, node: Any) -> None:
        if not isinstance(node, h5py.Dataset) or node.ndim != 1:
            return
        group, _, column = name.rpartition("/")
        if fields := node.dtype.names:
            tables[name] = {field: node.fields(field) for field in fields}
        elif "__table_column_meta__" not in column:
            tables.setdefault(group or "/", {})[column] = node

    file.visititems(collect)
    found = [name for name in tables if name.rpartition("/")[2] == "events"] or list(tables)
    if len(found) != 1:
        listed = f" ({_listed(tables)}): name one of them events" if tables else ""
        raise Refused(f"it holds {len(found)} tables{listed}")
    lengths = {len(column) for column in tables[found[0]].values()}
    if len(lengths) > 1:
        raise Refused(f"the columns in {found[0]} differ in length")
    if max(lengths) > MAX_EVENTS:
        raise Refused(f"too large: the limit for a table is {MAX_EVENTS:,} events")
    return tables[found[0]]


def _numeric(stored: Mapping[str, Any]) -> list[str]:
    heads = {name: column[:1] for name, column in stored.items()}
    return [name for name, head in heads.items() if head.dtype.kind in "fiub" and head.ndim == 1]


def _numbers(stored: Mapping[str, Any], wanted: str) -> Any:
    matches = [wanted] if wanted in stored else [n for n in stored if _key(n) == _key(wanted)]
    if len(matches) != 1:
        raise Refused(f"it has no column {wanted} ({_listed(stored)})")
    if matches[0] not in _numeric({matches[0]: stored[matches[0]]}):
        raise Refused(f"its column {wanted} does not hold one number per event")
    values = np.array(stored[matches[0]][:], float)
    if (bad := ~np.isfinite(values)).any():
        raise Refused(
            f"{wanted} is missing or not finite in {bad.sum()} of its events (first in event "
            f"{bad.argmax() + 1}): remove them from every table alike, or leave that feature out"
        )
    return values


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def _listed(names: Any) -> str:
    text = ", ".join(names)
    return "it has " + (text if len(text) < 200 else text[:200] + "…")
