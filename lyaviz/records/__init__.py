"""The three immutable records that carry everything.

Each validates itself once, on construction. Pixel arrays are read-only float32, shaped
(sightlines, pixels); one sightline is a batch of one. Indexing a record selects sightlines.
"""

from lyaviz.records.quantiles import Quantiles
from lyaviz.records.reconstruction import Reconstruction
from lyaviz.records.sightlines import Sightlines
from lyaviz.records.spectra import Spectra

__all__ = ["Quantiles", "Reconstruction", "Sightlines", "Spectra"]
