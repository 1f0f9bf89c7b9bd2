"""What the user says of a file. It overrides whatever the file or its data would suggest."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lyaviz._utils.checks import Refused

ROLES = (
    *("wavelength", "loglam", "flux", "error", "variance", "ivar", "mask", "good"),
    *("continuum", "z_qso", "id"),
)
ABSENT = "none"


@dataclass(frozen=True, kw_only=True)
class Stated:
    wavelength_unit: str | None = None
    air: bool | None = None
    rest_frame: bool | None = None
    columns: Any = field(default_factory=dict)
    """{role: a column's name, or "none"}. Text such as "flux=f2, error=e2" is parsed."""

    def __post_init__(self) -> None:
        given = self.columns or {}
        if isinstance(given, str):
            parts = re.split(r"[,;\s]+(?=\w+\s*=)", given.strip())
            given = {part.partition("=")[0].strip(): part.partition("=")[2] for part in parts}
        if not isinstance(given, Mapping) or set(given) - set(ROLES) or "" in given.values():
            raise Refused(
                f"columns must be given as ROLE=NAME, with roles among {', '.join(ROLES)}, "
                f"not as {self.columns!r:.60}"
            )
        names = {role: str(name or ABSENT).strip() for role, name in given.items()}
        object.__setattr__(self, "columns", names)
