"""What a header, a comment or a constant column says of the object."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz.io import names, sky

FWHM = math.sqrt(8 * math.log(2))
_KINDS = {"GALAXY": "galaxy", "STAR": "star", "SKY": "sky fibre"}
_SAME_Z = 0.02  # Estimates from different emission lines differ by this much.


def facts(said: list[tuple[str, Any]], header: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Arguments of `Raw`, from the (column, value) pairs in `said` and then from the `header`."""
    found: dict[str | None, list[tuple[str, Any]]] = {}
    for key, value in (*said, *header.items()):
        found.setdefault(names.role(key), []).append((key, value))
    # The longer keyword wins: SDSS has the plate's centre in RA, and the object in RAOBJ.
    ra, dec = (
        max(found.get(role, [("", None)]), key=lambda pair: (pair in said, len(pair[0])))[1]
        for role in ("ra", "dec")
    )
    listed = sorted(found.get("id", []), key=lambda pair: (pair not in said, pair[0] != "OBJECT"))
    ids = [sdss_name(header), *(str(value).strip() for _, value in listed)]
    first, *aliases = list(filter(None, ids)) or [name]
    return {
        "id": first,
        "aliases": tuple(aliases),
        "kind": next((kind(value) for _, value in found.get("kind", [])), ""),
        **_quasar_redshift(found.get("z_qso", [])),
        **sky.position(ra, dec),
    }


def _quasar_redshift(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A name such as z_em outranks a bare z, which could be an absorber's."""
    known = [(key, z) for key, value in pairs for one in np.ravel(value) if (z := redshift(one))]
    own = [z for key, z in known if key.lower().strip("_ ") not in ("z", "redshift")]
    return one_redshift(own or [z for _, z in known], "the file")


def one_redshift(values: list[float], where: str) -> dict[str, Any]:
    """`z_qso` and `z_doubt` for a `Raw`."""
    if values and max(values) - min(values) > _SAME_Z:
        both = f"{min(values):g} and {max(values):g}"
        return {"z_qso": None, "z_doubt": f"its redshift is ambiguous, since {where} gives {both}"}
    return {"z_qso": values[0] if values else None, "z_doubt": ""}


def sdss_name(said: Mapping[str, Any]) -> str:
    """Plate, MJD and fibre; in SDSS-V, field, MJD and catalogue id. Empty for other surveys."""
    keys = ("PLATE", "PLATEID", "FIELD"), ("MJD",), ("FIBERID", "CATALOGID")
    parts = [next((str(said[k]) for k in either if said.get(k)), "") for either in keys]
    return "{}-{}-{:04d}".format(*map(int, parts)) if all(map(str.isdigit, parts)) else ""


def resolution_kms(header: Mapping[str, Any]) -> float | None:
    if power := _number(header.get("SPEC_RES")):
        return physics.LIGHT_KMS / power / FWHM
    return width / FWHM if (width := _number(header.get("RESVEL"))) else None


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool | np.bool_) else float(value)
    except (TypeError, ValueError):
        return None


def redshift(value: Any) -> float | None:
    """A file's redshift. Zero, NaN and text are how files say that they have none."""
    z = _number(value)
    return z if z and math.isfinite(z) else None


def kind(value: Any) -> str:
    name = value.decode("ascii", "replace") if isinstance(value, bytes) else str(value)
    return _KINDS.get(name.strip().upper(), "")
