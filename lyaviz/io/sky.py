"""Sky positions, as tables and headers write them."""

import math
import re
from typing import Any

_SEXAGESIMAL = re.compile(r"([-+]?)(\d{1,3})[:hd ]\s*(\d{1,2})[:m ]\s*(\d{1,2}(?:\.\d*)?)s?")


def position(ra: Any, dec: Any) -> dict[str, Any]:
    """`ra` and `dec` in degrees, for a `Raw`; neither, unless both make sense.

    Numbers are degrees. In sexagesimal text, the right ascension is in hours.
    """
    ra, dec = _degrees(ra, 15), _degrees(dec, 1)
    return {"ra": ra % 360, "dec": dec} if abs(ra) <= 360 and abs(dec) <= 90 else {}


def _degrees(value: Any, per_unit: float) -> float:
    if isinstance(value, str) and (parts := _SEXAGESIMAL.fullmatch(value.strip())):
        sign, whole, minutes, seconds = parts.groups()
        return (
            float(sign + "1") * per_unit * (int(whole) + int(minutes) / 60 + float(seconds) / 3600)
        )
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
