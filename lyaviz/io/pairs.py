"""Flux and its error in two FITS files, as in KODIAQ.

On disk, a name such as `_f` and `_e` proposes a pair; among uploads, any two files may be one.
Only their content makes them so: one grid, and values that fit the flux's scatter.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lyaviz._utils import scatter
from lyaviz._utils.checks import Array, Refused
from lyaviz.io import fitsfile, names
from lyaviz.io.source import FITS_MAGIC, Source, first_bytes

# How the name of a flux file ends, and then that of its error file.
_PAIRS = [
    *[("F", "E"), ("f", "e"), ("F", "sig")],
    *[("flux", ending) for ending in ("err", "error", "sig", "sigma", "noise", "ivar", "var")],
    *[("", f"{mark}{ending}") for mark in "_.-" for ending in ("err", "error", "sig", "e")],
]


_ERROR_NAME = re.compile(r"[_.-]([nx]?E|e|err(or)?|sig(ma)?|noise|i?var)$")
_GRID = ("CRVAL1", "CDELT1", "CD1_1", "CRPIX1")


class Image(NamedTuple):
    source: Source
    values: Array
    grid: tuple[float | None, ...]


def lone_image(source: Source) -> Image | None:
    """A file's values, if it holds one row of them and nothing else that a spectrum needs."""
    with suppress(Refused), source.open() as stream:
        if first_bytes(stream).startswith(FITS_MAGIC):
            with fitsfile.opened(stream) as hdus:
                images = fitsfile.images(hdus)
                if len(images) == 1 and (values := np.squeeze(images[0].data)).ndim == 1:
                    grid = tuple(images[0].header.get(key) for key in _GRID)
                    return Image(source, values.astype(float), grid)
    return None


def _fits(flux: Image, error: Image, named: bool) -> bool:
    on_grid = error.grid[0] is None or error.grid == flux.grid
    if flux.values.shape != error.values.shape or not on_grid:
        return False
    both = flux.values, error.values
    is_noise = bool(scatter.readings(*both)) if named else scatter.is_surely_noise(*both)
    return is_noise or scatter.is_placeholder(*both)


def named_partners(source: Source, of_flux: bool) -> Iterator[Source]:
    """The files beside `source` that are named as its error file, or else as its flux file."""
    stem, suffix = source.stem, source.name.removeprefix(source.stem)
    for pair in _PAIRS if re.match(r"(?i)\.fi?ts?\b", suffix) else ():
        mine, other = pair if of_flux else reversed(pair)
        if stem.endswith(mine) and (
            it := source.neighbour(stem.removesuffix(mine) + other + suffix)
        ):
            yield it


def _partners(source: Source, of_flux: bool) -> list[Image]:
    def fitting(candidates: list[Source], named: bool) -> list[Image]:
        if not candidates or not (own := lone_image(source)):
            return []
        others = filter(None, map(lone_image, candidates))
        return [
            it for it in others if (_fits(own, it, named) if of_flux else _fits(it, own, named))
        ]

    if found := fitting(list(named_partners(source, of_flux)), named=True):
        return found
    # A file that its name pairs with another is not offered to the rest.
    nearby = source.neighbours() if source.uploads else []
    return fitting([it for it in nearby if not any(named_partners(it, not of_flux))], named=False)


def error_file(source: Source) -> Image | None:
    """The error array that belongs to the flux in `source`."""
    found = _partners(source, of_flux=True)
    if len(found) > 1:
        both = " and ".join(each.source.name for each in found[:2])
        raise Refused(f"both {both} could be its error array: keep one beside it")
    return found[0] if found else None


def noise_kind(flux: Array, errors: Image) -> str:
    """What `errors` holds: as its name suggests if the data allow, or else the likeliest."""
    ending = _ERROR_NAME.search(errors.source.stem)
    named = ending and (names.role(ending[1]) or "error")
    kinds = list(scatter.readings(flux, errors.values))
    return named if named in kinds else next(iter(kinds), "error")


def flux_file(source: Source) -> Source | None:
    """The flux file that `source` is the error array of."""
    return next((found.source for found in _partners(source, of_flux=False)), None)


def is_orphan(source: Source) -> bool:
    """Whether `source` is named as an error array, and its values bear that out."""
    if not (_ERROR_NAME.search(source.stem) and (image := lone_image(source))):
        return False
    return scatter.is_smooth(image.values)
