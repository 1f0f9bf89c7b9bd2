"""What the records share: selecting sightlines, and summarising themselves."""

import re
from html import escape
from typing import Any

import numpy as np

from lyaviz._utils import checks
from lyaviz._utils.checks import Array


class Record:
    @property
    def shape(self) -> tuple[int, ...]:
        """(sightlines, pixels)."""
        raise NotImplementedError

    def summary(self) -> dict[str, str]:
        """The facts that the record shows in a notebook."""
        raise NotImplementedError

    def __len__(self) -> int:
        return self.shape[0]

    def _rows(self, key: Any) -> Array:
        return np.atleast_1d(np.arange(len(self))[key])

    def _set(self, **fields: Any) -> None:
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            object.__setattr__(self, name, value)

    def _facts(self) -> dict[str, str]:
        return {"size": "{:,} × {:,} pixels".format(*self.shape), **self.summary()}

    def __repr__(self) -> str:
        facts = "; ".join(f"{key}: {value}" for key, value in self._facts().items())
        return f"<{type(self).__name__} {facts}>"

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th>{escape(key)}</th><td style="text-align:left">{escape(value)}</td></tr>'
            for key, value in self._facts().items()
        )
        return f"<table><caption><b>{type(self).__name__}</b></caption>{rows}</table>"


def span(values: Any) -> str:
    """'3' or '2.4–3.1'."""
    low, high = f"{np.min(values):.3g}", f"{np.max(values):.3g}"
    return low if low == high else f"{low}–{high}"


def field_name(name: Any) -> str:
    """The name of a field besides τ, which must also serve as an attribute and as a column."""
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise ValueError(f"a field's name must be lower-case letters, digits and _, not {name!r}")
    if name == "tau":
        raise ValueError("tau has an argument of its own: give only other quantities as fields")
    return name


def checked_positions(given: Any, count: int) -> Array | None:
    """An (x, y) pair for each of `count` sightlines, or None."""
    if given is None:
        return None
    places = checks.array("positions", given, float)
    if places.shape != (count, 2) or not np.isfinite(places).all():
        raise ValueError(f"positions must be {count} finite (x, y) pairs, in h⁻¹ Mpc")
    return places
