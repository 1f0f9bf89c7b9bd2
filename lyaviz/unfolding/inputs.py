"""Clean copies of the arrays that unfolding takes, or the reason why they will not do."""

import re
from typing import Any

import numpy as np

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused

MAX_BINS = 5000
MAX_EVENTS = 2_000_000


def amounts(name: str, value: Any, length: int | None = None) -> Array:
    """A vector of finite, non-negative numbers. Given a `length`, one number fills it."""
    values = _unmasked(name, value)
    if length is not None and values.ndim == 0:
        values = np.full(length, values)
    if values.ndim != 1 or values.size == 0 or length not in (None, len(values)):
        wanted = "one value per bin" if length is None else f"{length} values"
        raise Refused(f"{name} must hold {wanted}, but its shape is {values.shape}")
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        raise Refused(
            f"{name} must be finite and at least 0, but entry {bad.argmax()} is {values[bad][0]:g}"
        )
    return values


def positive(name: str, value: Any, length: int) -> Array:
    """Like `amounts`, without zeros. None gives ones."""
    values = amounts(name, 1 if value is None else value, length)
    if not values.all():
        raise Refused(f"{name} must be above 0 in every bin, but bin {values.argmin()} is 0")
    return values


def acceptance(value: Any, bins: int) -> Array:
    """The share of each true bin's events that is detected. None means all."""
    values = amounts("acceptance", 1 if value is None else value, bins)
    if values.max() > 1:
        raise Refused(f"acceptance is a share of events, so it cannot be {values.max():g}")
    return values


def indices(name: str, value: Any, bins: int | None = None) -> Array:
    """Bin numbers, counted from 0."""
    values = amounts(name, value)
    if (values % 1).any() or values.max() >= (bins or MAX_BINS):
        raise Refused(
            f"{name} must be bin numbers from 0 to {(bins or MAX_BINS) - 1}: "
            "put a continuous quantity into bins first"
        )
    return values.astype(np.intp)


def edges(value: Any) -> Array:
    values = _unmasked("edges", value)
    if values.ndim != 1 or len(values) < 3 or not (values[1:] > values[:-1]).all():
        raise Refused("edges must be three or more increasing values")
    if len(values) > MAX_BINS + 1:
        raise Refused(f"{len(values) - 1:,} bins is above the limit of {MAX_BINS:,}")
    return checks.frozen(values)


def features(name: str, value: Any, like: Any = None) -> Array:
    """An (events, features) array. Tables are matched to the table `like` by column name."""
    if hasattr(value, "columns") and hasattr(like, "columns"):
        if missing := [column for column in like.columns if column not in value.columns]:
            raise Refused(f"{name} lacks the feature {missing[0]!r}")
        value = value[list(like.columns)]
    values = _unmasked(name, value)
    if values.ndim not in (1, 2) or values.size == 0:
        raise Refused(f"{name} must hold at least one event, shaped (events, features)")
    values = values.reshape(len(values), -1)
    if like is not None and values.shape[1] != (wanted := np.size(like) // len(like)):
        raise Refused(f"{name} has {values.shape[1]} features, but train has {wanted}")
    if (bad := ~np.isfinite(values)).any():
        event, feature = np.argwhere(bad)[0]
        raise Refused(f"{name} must be finite (first at event {event}, feature {feature})")
    return values


def response(value: Any, observed: int) -> Array:
    """A matrix of probabilities with one row for each of the `observed` bins."""
    matrix = _unmasked("response", value)
    layout = "response[j, i] must be P(observed in bin j | true bin i)"
    if matrix.ndim != 2 or matrix.size == 0:
        raise Refused(f"{layout}, but its shape is {matrix.shape}")
    if len(matrix) != observed:
        hint = ", so it looks transposed" if matrix.shape[1] == observed else ""
        raise Refused(f"{layout}, but it has {len(matrix)} rows for {observed} counts{hint}")
    if matrix.shape[1] > MAX_BINS:
        raise Refused(f"{matrix.shape[1]:,} true bins is above the limit of {MAX_BINS:,}")
    if not (np.isfinite(matrix) & (matrix >= 0)).all():
        raise Refused(f"{layout}, but it has negative or non-finite entries")
    columns, rows = matrix.sum(axis=0), matrix.sum(axis=1)
    # A table typed to two or three decimals may sum to a little over 1.
    slack = 1e-5 if np.allclose(rows, 1) else 0.011
    if columns.max() > 1 + slack:
        hint = "it looks transposed"
        if rows.max() > 1 + slack:
            hint = "if it holds raw counts, divide each column by the events simulated in that bin"
        raise Refused(
            f"{layout}, but column {columns.argmax()} sums to {columns.max():.6g}: {hint}"
        )
    return matrix


def _unmasked(name: str, value: Any) -> Array:
    if np.ma.isMaskedArray(value) and np.ma.is_masked(value):
        raise Refused(f"{name} has masked entries: remove or fill them first")
    return checks.array(name, value, np.float64)


def weights(name: str, value: Any, events: int) -> Array:
    """One weight for each event. None gives ones."""
    values = _unmasked(name, 1 if value is None else value)
    if values.ndim and values.shape != (events,):
        raise Refused(f"{name} must hold one value for each of {events:,} events")
    if not (np.isfinite(values) & (values >= 0)).all() or not values.any():
        raise Refused(f"{name} must be finite and at least 0, and not all 0")
    return np.broadcast_to(values, events)


def weighted(name: str, table: Any) -> tuple[Any, Array | None]:
    """(a table of events less its column of weights, those weights if it has any)."""
    found = [column for column in getattr(table, "columns", ()) if is_weight(str(column))]
    if not found:
        return table, None
    if len(found) > 1:
        raise Refused(f"{name} has several columns of weights ({', '.join(found)}): keep one")
    rest = table[[column for column in table.columns if column not in found]]
    return rest, weights(f"{name}'s {found[0]}", table[found[0]], len(table))


def is_weight(column: str) -> bool:
    return bool(
        re.fullmatch(r"(?i)((event|evt|sample|mc|sim)[\W_]*)?(weights?|wgt)", column.strip())
    )
