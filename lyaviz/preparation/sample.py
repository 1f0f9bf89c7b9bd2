"""Prepare many spectra together, going on without those that cannot be used."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lyaviz._utils.checks import Refused
from lyaviz.networks.scope import Scope
from lyaviz.preparation.extraction import extract
from lyaviz.preparation.options import Options
from lyaviz.preparation.window import Window
from lyaviz.records import Forest, Raw


def prepare_all(
    raws: Sequence[Raw], z_qso: Any, options: Options, scope: Scope | None = None
) -> tuple[list[Forest], dict[str, str]]:
    """One file's usable forests on a common pixel, and the cause for each of the others."""
    origin = f"{raws[0].file}: " if raws[0].file else ""
    windows, forests, skipped = [], [], {}
    for raw, z in zip(raws, _redshifts(raws, z_qso, origin), strict=True):
        try:
            windows.append(Window(raw, z, options, scope))
        except Refused as error:
            skipped[raw.id] = str(error)
    pixel_kms = max((window.pixel_kms for window in windows), default=0.0)
    for window in windows:
        try:
            forests.append(extract(window, pixel_kms))
        except Refused as error:
            skipped[window.raw.id] = str(error)
    if not forests and len(raws) == 1:
        raise Refused(origin + skipped[raws[0].id])
    if not forests:
        raise Refused(f"{origin}none of its {len(raws)} spectra can be used: {digest(skipped)}")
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
        raise Refused(f"{origin}it holds {len(raws)} quasars: give a redshift each, or a catalog")
    return [z_qso] * len(raws)


def digest(skipped: dict[str, str]) -> str:
    """The commonest causes, each with one example."""
    examples = {cause: name for name, cause in reversed(skipped.items())}
    parts = [
        f"{examples[cause]}{f' and {count - 1} more' if count > 1 else ''}: {cause}"
        for cause, count in Counter(skipped.values()).most_common(3)
    ]
    return "; ".join(parts) + ("; …" if len(examples) > 3 else "")
