"""What the writer and the reader of results agree on."""

from pathlib import Path

import numpy as np

from lyaviz._utils.files import PathLike
from lyaviz.records import masking

FORMAT_VERSION = 3
SUFFIXES = (".fits", ".ecsv")
REASONS = np.array(masking.REASONS, "S")
# A field's columns are its name with these endings: tau_lo68, density_hi95.
BANDS = {
    **{"_lo68": 0.16, "_hi68": 0.84, "_lo95": 0.025, "_hi95": 0.975},
    **{"_lo997": 0.0015, "_hi997": 0.9985},
}


def series_columns(line: int) -> list[str]:
    """The names for the fields of a `Series` in one line, where 0 is Lyβ: flux_ly2, noise_ly2…"""
    return [f"{name}_ly{line + 2}" for name in ("flux", "noise", "resolution", "continuum_error")]


def check_suffix(path: PathLike) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise ValueError(f"cannot write {path}: its name must end in .fits or .ecsv")
