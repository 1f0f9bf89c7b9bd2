"""Read and write files.

    read_sightlines, write_sightlines          true τ from simulations
    read_spectra = read_raw, then prepare      quasar spectra, as normalised forests
    write_reconstruction, read_reconstruction  results, as FITS or ECSV

`read_raw(source)` gives a list of `Raw` spectra, each with an id, whether or not it has a forest.
`prepare(raw, z_qso, **options)` gives a `Forest`: its `.spectra` to reconstruct, and its
`.continuum`, `.window`, `.masked_ranges` and `.notes` to show. `Options` lists the corrections that
can be made by hand. `lyaviz.mocks.quasar.simulate_quasar` makes a raw spectrum to try them on.

A source is a path, or uploaded files as {name: bytes}, which never touch the disk. An error file
or a redshift catalogue is found in the same folder or upload. `holds_sightlines(source)` tells
which reader a file is for. Whatever is wrong with a file raises a one-line `Refused`, and so does
one above `MAX_BYTES`, `MAX_UNPACKED_BYTES` (if compressed) or `MAX_TEXT_BYTES` (if text).
"""

from lyaviz.io.delimited import MAX_TEXT_BYTES, read_table
from lyaviz.io.reader import Reader, SkippedWarning, read_spectra
from lyaviz.io.results import read_provenance, read_reconstruction, write_reconstruction
from lyaviz.io.simulations.arrays import write_sightlines
from lyaviz.io.simulations.recognition import holds_sightlines, read_sightlines
from lyaviz.io.source import MAX_BYTES, MAX_UNPACKED_BYTES
from lyaviz.io.spectra.recognition import read_raw, role_of
from lyaviz.preparation.extraction import prepare
from lyaviz.preparation.options import Options
from lyaviz.records.forest import Forest
from lyaviz.records.raw import Raw

__all__ = [
    "MAX_BYTES",
    "MAX_TEXT_BYTES",
    "MAX_UNPACKED_BYTES",
    "Forest",
    "Options",
    "Raw",
    "Reader",
    "SkippedWarning",
    "holds_sightlines",
    "prepare",
    "read_provenance",
    "read_raw",
    "read_reconstruction",
    "read_sightlines",
    "read_spectra",
    "read_table",
    "role_of",
    "write_reconstruction",
    "write_sightlines",
]
