"""Catalogues of damped absorbers and of broad absorption, as SDSS and DESI publish them.

Either may have a row for each absorber, or a row of vectors for each quasar, padded with −1 or 0.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array, Refused
from lyaviz._utils.files import PathLike
from lyaviz.io import lookup
from lyaviz.io.source import Source
from lyaviz.records import Note, Raw
from lyaviz.records.masking import Absorber

_USUAL_ERROR = 0.2  # of a listed log N
_COLUMNS = (17, 23)  # log N
_HIGHEST_Z = 12


class AbsorberCatalog(lookup.Lookup):
    refusal = (
        "not a catalogue of absorbers, which has their redshift (Z_DLA or z_abs), "
        f"their column density (NHI or log_n), and {lookup.KEYS}"
    )

    @staticmethod
    def wanted(found: Sequence[str]) -> dict[str, str]:
        # A bare Z is the absorber's only where nothing else is.
        preferred = {
            "z": ("Z_DLA", "ZDLA", "Z_ABS", "ZABS", "DLA_Z", "Z", "REDSHIFT"),
            "log_n": ("NHI", "NHI_DLA", "N_HI", "LOG_N", "LOGN", "LOGNHI", "LOG_NHI", "LOG_N_HI"),
            "error": ("NHI_ERR", "LOG_N_ERROR", "LOGNHI_ERR"),
        }
        chosen = lookup.columns(found, preferred)
        return chosen if chosen.keys() >= {"z", "log_n"} else {}

    def facts(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        absorbers = []
        for z, column, error in zip(
            *(_values(rows, role) for role in ("z", "log_n", "error")), strict=True
        ):
            if not column > 0 and not z > 0:
                continue
            if not 0 < z < _HIGHEST_Z:
                raise Refused(f"{self.name} gives an absorber a redshift of {z:g}")
            log_n, error = (np.log10(column), np.nan) if column > 1e10 else (column, error)
            if not _COLUMNS[0] <= log_n <= _COLUMNS[1]:
                raise Refused(f"{self.name} gives an absorber a column density of {column:g}")
            error = error if error >= 0 else _USUAL_ERROR
            absorbers.append(
                Absorber(physics.LYA * (1 + float(z)), float(log_n), float(error), 1.0)
            )
        return {"absorbers": tuple(absorbers)}


class BalCatalog(lookup.Lookup):
    refusal = (
        "not a catalogue of broad absorption, which has its speeds in km/s (VMIN_CIV_450 and "
        f"VMAX_CIV_450, or vmin and vmax) or an index (BI_CIV), and {lookup.KEYS}"
    )

    @staticmethod
    def wanted(found: Sequence[str]) -> dict[str, str]:
        preferred = {
            "slow": ("VMIN_CIV_450", "VMIN_CIV_2000", "VMIN", "V_MIN"),
            "fast": ("VMAX_CIV_450", "VMAX_CIV_2000", "VMAX", "V_MAX"),
            "index": ("BI_CIV", "BI"),
        }
        chosen = lookup.columns(found, preferred)
        return chosen if "index" in chosen or chosen.keys() >= {"slow", "fast"} else {}

    def facts(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        ends = np.sort(
            np.abs([_values(rows, role, like="slow") for role in ("slow", "fast")]), axis=0
        )
        speeds = [(slow, fast) for slow, fast in ends.T.tolist() if fast > slow]
        flagged = any(row.get("index", 0) > 0 for row in rows)
        return {"outflows_kms": tuple(speeds or [(np.nan, np.nan)] * flagged)}


def _values(rows: list[dict[str, Any]], role: str, like: str = "z") -> Array:
    """One column of some rows, flat. Where it is missing, NaN for each value of `like`."""
    try:
        each = [
            np.full(np.shape(row.get(like, 0)), row.get(role, np.nan), np.float64) for row in rows
        ]
    except ValueError:
        raise Refused("a catalogue of absorption holds text where a number is needed") from None
    return np.concatenate([np.empty(0), *map(np.ravel, each)])


def joined(raws: list[Raw], absorbers: PathLike | None, broad: PathLike | None) -> list[Raw]:
    """Give each spectrum what those catalogues list under its id or, for a lone one, its file."""
    for kind, path in (AbsorberCatalog, absorbers), (BalCatalog, broad):
        if path:
            catalog: Any = kind.load(Source.all_of(path)[0])
            raws = [_with_rows(raw, catalog, lone=len(raws) == 1) for raw in raws]
    return raws


def _with_rows(raw: Raw, catalog: Any, lone: bool) -> Raw:
    by_file = [raw.file, Path(raw.file).name, Path(raw.file).stem] if lone and raw.file else []
    if not (rows := catalog.rows(raw, [*by_file, raw.id, *raw.aliases])):
        return raw
    return raw.relabelled(
        **catalog.facts(rows), notes=(*raw.notes, Note("masks_listed", catalog=catalog.name))
    )
