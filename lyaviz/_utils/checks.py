"""Turn what users pass into clean numbers and arrays, or say what is wrong with it."""

import math
from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


class Refused(ValueError):
    """This input is out of range, or cannot be used, and the message says why.

    Whatever goes on without one spectrum or one method catches only this. Any other error is a
    fault, in lyaviz or in the call, and is never passed over.

    `needs` names the options that would settle it, so that a page can point to its own control.
    """

    def __init__(self, cause: str, *needs: str) -> None:
        super().__init__(cause, *needs)
        self.cause, self.needs = cause, needs

    def __str__(self) -> str:
        options = (f"{name} (--{name.replace('_', '-')})" for name in self.needs)
        return f"{self.cause}: give {' or '.join(options)}" if self.needs else self.cause

    def about(self, name: str) -> "Refused":
        """The same refusal, beginning with the name of a file or a spectrum."""
        return Refused(f"{name}: {self.cause}", *self.needs) if name else self


def in_unit(value: Any, unit: str) -> Any:
    """Convert an astropy quantity to `unit`; plain numbers are taken to be in it already."""
    return value.to_value(unit) if hasattr(value, "to_value") else value


def number(name: str, value: Any, low: float = 0.0, *, inclusive: bool = False) -> float:
    """A finite float above `low`, or equal to it if `inclusive`."""
    try:
        result = float(value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be one number, not {value!r:.60}") from None
    if not math.isfinite(result) or result < low or (result == low and not inclusive):
        bound = "at least" if inclusive else "above"
        raise ValueError(f"{name} must be finite and {bound} {low:g}, not {result:g}")
    return result


def whole(name: str, value: Any, low: int = 1) -> int:
    """An integer of at least `low`."""
    if not isinstance(value, Integral) or int(value) < low:
        raise ValueError(f"{name} must be a whole number of at least {low}, not {value!r:.60}")
    return int(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """One of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {value!r:.60}: choose from {', '.join(choices)}")
    return value


def array(name: str, value: Any, dtype: DTypeLike = np.float32) -> Array:
    """A private, C-ordered copy in native byte order."""
    try:
        if np.iscomplexobj(value):
            raise TypeError
        with np.errstate(over="ignore"):
            return np.array(value, dtype=dtype, order="C")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a rectangular array of real numbers") from None


def batch(name: str, value: Any, dtype: DTypeLike = np.float32) -> Array:
    """A clean (sightlines, pixels) copy; one sightline becomes a batch of one."""
    result = array(name, value, dtype)
    if result.ndim not in (1, 2) or result.size == 0:
        raise ValueError(
            f"{name} must be non-empty and shaped (pixels,) or (sightlines, pixels), "
            f"not {result.shape}"
        )
    return np.atleast_2d(result)


def is_frozen_batch(value: Any) -> bool:
    """Whether it is a clean batch that nothing can write to, and so needs no private copy."""
    if type(value) is not np.ndarray or value.flags.writeable or not value.flags.owndata:
        return False
    clean = value.dtype == np.float32 and value.flags.c_contiguous
    return clean and value.ndim == 2 and value.size > 0


def spread(name: str, value: Any, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """A read-only view of `shape` from one value, one per pixel, or one per sightline."""
    result = value if dtype is np.float32 and is_frozen_batch(value) else array(name, value, dtype)
    if result.shape == shape[:1] and shape[0] != shape[1]:
        result = result[:, None]
    try:
        return np.broadcast_to(result, shape)
    except ValueError:
        raise ValueError(
            f"{name} has shape {result.shape}, which does not match the flux's {shape}"
        ) from None


def require(good: Array, problem: str) -> None:
    """Raise unless `good` holds in every pixel, naming the first one where it does not."""
    if not good.all():
        row, pixel = np.unravel_index(np.argmin(good), good.shape)
        raise ValueError(f"{problem} (first at sightline {row}, pixel {pixel})")


def frozen(values: Array) -> Array:
    """Make an array that we own read-only."""
    values.flags.writeable = False
    return values
