"""Spectra already in memory: specutils objects, tables, data frames, or plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lyaviz._utils.checks import Refused
from lyaviz.io.columns import Columns

ORDER = ("wavelength", "flux", "error", "continuum")


def as_columns(given: Any) -> Columns:
    header, flags_role = dict(getattr(given, "meta", None) or {}), None
    if hasattr(given, "spectral_axis"):
        values = {"wavelength": given.spectral_axis, "flux": given.flux}
        if (errors := given.uncertainty) is not None:
            role = {"ivar": "ivar", "var": "variance"}.get(errors.uncertainty_type, "error")
            values[role] = errors.quantity
        if given.mask is not None:
            values["mask"], flags_role = given.mask, "mask"
        header = dict(header.get("header", header))
        if z := float(given.redshift):
            header["REDSHIFT"] = z
        if getattr(given.spectral_axis, "medium", None) == "air":
            header["AIRORVAC"] = "air"
    elif isinstance(given, np.ndarray) and given.dtype.names:
        values = {name: given[name] for name in given.dtype.names}
    elif isinstance(given, Mapping) or hasattr(given, "columns"):
        values = {str(name): given[name] for name in getattr(given, "columns", given)}
    elif isinstance(given, np.ndarray) and given.ndim == 2 and min(given.shape) <= len(ORDER):
        rows = given.T if len(given) > len(ORDER) else given
        values = {f"col{number}": row for number, row in enumerate(rows, 1)}
    elif type(given) in (tuple, list) and len(given) <= len(ORDER):
        values = dict(zip(ORDER, given, strict=False))
    else:
        raise Refused(
            "expected a path, a specutils spectrum, a table or (wavelength, flux, error), "
            f"not {type(given).__name__}"
        )
    return Columns(
        {name: _plain(column) for name, column in values.items()},
        {name: str(getattr(column, "unit", None) or "") for name, column in values.items()},
        {str(key).upper(): value for key, value in header.items()},
        flags_role=flags_role,
    )


def _plain(column: Any) -> Any:
    """astropy's masked quantities as NumPy's masked arrays."""
    if hasattr(column, "unmasked"):
        return np.ma.array(np.asarray(column.unmasked), mask=column.mask)
    return column
