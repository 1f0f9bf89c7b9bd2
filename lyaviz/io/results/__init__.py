"""Save a reconstruction with its spectra as one FITS or ECSV table, and read it back.

The table has a row per pixel. A field's median and three bands hold its whole distribution.
The header's provenance has a row per sightline, from which `Spectra.table` is rebuilt.
"""

from lyaviz.io.results.layout import check_suffix
from lyaviz.io.results.reading import from_table, read_provenance, read_reconstruction, rows_of
from lyaviz.io.results.writing import Saver, write_reconstruction

__all__ = [
    "Saver",
    "check_suffix",
    "from_table",
    "read_provenance",
    "read_reconstruction",
    "rows_of",
    "write_reconstruction",
]
