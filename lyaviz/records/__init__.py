"""The immutable records that carry everything.

Each validates itself once, on construction. Pixel arrays are read-only float32, shaped
(sightlines, pixels); one sightline is a batch of one. Indexing a record selects sightlines.
`Raw` and `Forest` hold one spectrum each, on its way from a file to `Spectra`.
"""

from lyaviz.records.distribution import Distribution, Quantiles, Sampler
from lyaviz.records.estimate import Estimate
from lyaviz.records.facts import Facts
from lyaviz.records.forest import Forest
from lyaviz.records.notes import Note
from lyaviz.records.raw import Raw
from lyaviz.records.reconstruction import Reconstruction
from lyaviz.records.series import Series
from lyaviz.records.sightlines import Sightlines
from lyaviz.records.spectra import Spectra

__all__ = [
    "Distribution",
    "Estimate",
    "Facts",
    "Forest",
    "Note",
    "Quantiles",
    "Raw",
    "Reconstruction",
    "Sampler",
    "Series",
    "Sightlines",
    "Spectra",
]
