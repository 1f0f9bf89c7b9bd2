"""From a `Raw` spectrum to its `Forest`: window, resampling, continuum and absorbers."""

from lyaviz.preparation.extraction import prepare
from lyaviz.preparation.options import Options
from lyaviz.preparation.sample import prepare_all

__all__ = ["Options", "prepare", "prepare_all"]
