"""What is known of a sightline besides its pixels: one row of `Spectra.table`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lyaviz.records.masking import Absorber
from lyaviz.records.notes import Note

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "id": "string",
    "file": "string",
    "z_qso": "float64",
    "z_source": "string",
    "ra": "float64",
    "dec": "float64",
    "snr": "float64",
    "masked": "float64",
    "notes": "object",
}


@dataclass(frozen=True)
class Facts:
    file: str = ""
    z_qso: float | None = None
    z_source: str = ""
    """Where the redshift came from: "user", "catalog" or "file"."""
    ra: float | None = None
    """In degrees, as is `dec`."""
    dec: float | None = None
    notes: tuple[Note, ...] = ()
    pixels: int | None = None
    """The sightline's own length, where masked padding may follow it in a batch."""
    absorbers: tuple[Absorber, ...] = ()
    own_pixel_kms: float | None = None
    """The width of its own pixels, if they were split to join a batch of finer ones."""


def as_table(rows: Iterable[Mapping[str, Any]]) -> "pd.DataFrame":
    """Rows with the keys of `COLUMNS`, as a table of their types. An unknown number is NaN."""
    import pandas as pd  # Slow to load, and a batch of files needs no table.

    return pd.DataFrame(list(rows), columns=list(COLUMNS)).astype(COLUMNS)
