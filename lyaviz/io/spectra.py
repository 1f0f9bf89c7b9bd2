"""A file's forests, ready to reconstruct."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lyaviz.files import PathLike
from lyaviz.io.forest import Forest, describe, stack
from lyaviz.io.options import Options
from lyaviz.io.preparation import extract
from lyaviz.io.raw import Raw
from lyaviz.io.reading import read_raw
from lyaviz.io.source import FileError
from lyaviz.io.window import Window
from lyaviz.records import Spectra


class SkippedWarning(UserWarning):
    """Some of a file's spectra could not be used."""


def read_spectra(
    source: Any,
    z_qso: Any = None,
    *,
    catalog: PathLike | None = None,
    wavelength_unit: str | None = None,
    air: bool | None = None,
    **options: Any,
) -> Spectra:
    """The normalised Lyα forests in `source`, as one padded batch that `posterior` accepts.

    `source` is a path, uploaded files as {name: bytes}, a specutils spectrum, a table, or
    (wavelength, flux, error) as arrays or quantities. `z_qso` replaces the file's redshift: one
    value, one per spectrum, or {id: value}. `catalog` is a table of ids and redshifts.
    `wavelength_unit` and `air` override what the file says of its wavelengths.
    `lyaviz.io.Options` lists the other keywords.

    `meta["notes"]` tells what was assumed. Spectra that cannot be used are left out with a
    warning, and `meta["skipped"]` gives each one's cause.
    """
    settings = Options(**options)
    raws = read_raw(source, catalog=catalog, wavelength_unit=wavelength_unit, air=air)
    forests, skipped = prepare_all(raws, z_qso, settings)
    if skipped:
        warnings.warn(
            f"{len(skipped)} of {len(raws)} spectra were left out (see .meta['skipped']): "
            + _digest(skipped),
            SkippedWarning,
            stacklevel=2,
        )
    return stack(forests, describe(forests, skipped))


def prepare_all(
    raws: Sequence[Raw], z_qso: Any, options: Options
) -> tuple[list[Forest], dict[str, str]]:
    """One file's usable forests on a common pixel, and the cause for each of the others."""
    origin = f"{raws[0].origin}: " if raws[0].origin else ""
    windows, forests, skipped = [], [], {}
    for raw, z in zip(raws, _redshifts(raws, z_qso, origin), strict=True):
        try:
            windows.append(Window(raw, z, options))
        except ValueError as error:
            skipped[raw.id] = str(error)
    pixel_kms = max((window.pixel_kms for window in windows), default=0.0)
    for window in windows:
        try:
            forests.append(extract(window, pixel_kms))
        except ValueError as error:
            skipped[window.raw.id] = str(error)
    if not forests and len(raws) == 1:
        raise FileError(origin + skipped[raws[0].id])
    if not forests:
        raise FileError(f"{origin}none of its {len(raws)} spectra can be used: {_digest(skipped)}")
    return forests, skipped


def _redshifts(raws: Sequence[Raw], z_qso: Any, origin: str) -> list[Any]:
    """The user's redshift for each spectrum, or None."""
    if isinstance(z_qso, Mapping):
        by_id = {str(name): z for name, z in z_qso.items()}
        return [by_id.get(raw.id) for raw in raws]
    if np.ndim(z_qso) and len(z_qso) == len(raws):
        return list(z_qso)
    # Unnamed spectra in one file can be exposures of one quasar. A survey's targets cannot.
    several = len({raw.z_qso for raw in raws}) > 1 or sum(raw.id.isdigit() for raw in raws) > 1
    if np.ndim(z_qso) or (z_qso is not None and several):
        raise FileError(f"{origin}it holds {len(raws)} quasars: give a redshift each, or a catalog")
    return [z_qso] * len(raws)


def _digest(skipped: dict[str, str]) -> str:
    """The commonest causes, each with one example."""
    examples = {cause: name for name, cause in reversed(skipped.items())}
    parts = [
        f"{examples[cause]}{f' and {count - 1} more' if count > 1 else ''}: {cause}"
        for cause, count in Counter(skipped.values()).most_common(3)
    ]
    return "; ".join(parts) + ("; …" if len(examples) > 3 else "")
