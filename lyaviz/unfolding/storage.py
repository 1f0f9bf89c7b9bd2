"""Save unfolded distributions as an ECSV table, which astropy and pandas read."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lyaviz import __version__
from lyaviz._utils import files
from lyaviz._utils.checks import Refused
from lyaviz._utils.files import PathLike
from lyaviz.unfolding.result import Unfolded

FORMAT_VERSION = 2


def check_output(path: PathLike, overwrite: bool = False) -> None:
    if Path(path).suffix.lower() != ".ecsv":
        raise Refused(f"cannot write {path}: its name must end in .ecsv")
    files.check_writable(path, overwrite)


def write_unfolded(
    path: PathLike,
    results: Unfolded | Iterable[Unfolded],
    overwrite: bool = False,
    provenance: Mapping[str, Any] | None = None,
) -> None:
    """One row per method and bin, with that bin's row of the covariance."""
    from astropy.table import Table, vstack

    check_output(path, overwrite)
    parts, fits = [], []
    for result in [results] if isinstance(results, Unfolded) else results:
        part = Table.from_pandas(result.table().reset_index()).filled(float("nan"))
        part.add_column(result.method, 0, "method")
        part["covariance"] = result.covariance
        parts.append(part)
        goodness = {name: float(getattr(result.fit, name)) for name in _FIT if result.fit}
        fits.append({name: getattr(result, name) for name in _FACTS} | goodness)
    table = vstack(parts)
    table.meta = {
        "format": "lyaviz unfolded",
        "format_version": FORMAT_VERSION,
        "lyaviz": __version__,
        "fits": fits,
        **(provenance or {}),
    }
    with files.atomic(path, overwrite) as scratch:
        table.write(scratch, format="ascii.ecsv", delimiter=",")


_FACTS = ("method", "iterations", "converged", "n_df")
_FIT = ("chi2", "dof", "p_value")
