"""Save a reconstruction with its spectra as one FITS or ECSV table, and read it back.

The table has a row per pixel. Its median and three bands hold the whole distribution of τ.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from scipy.special import ndtri

from lyaviz import __version__, physics
from lyaviz.checks import Array
from lyaviz.files import PathLike, atomic
from lyaviz.io import delimited, fitsfile
from lyaviz.io.source import FITS_MAGIC, MAX_BYTES, Source, Uploads, check_size, first_bytes
from lyaviz.records import Quantiles, Reconstruction, Spectra
from lyaviz.records.quantiles import KNOTS

FORMAT_VERSION = 1
SUFFIXES = (".fits", ".ecsv")
_LEVELS = {
    "tau": 0.5,
    **{"tau_lo68": 0.16, "tau_hi68": 0.84, "tau_lo95": 0.025, "tau_hi95": 0.975},
    **{"tau_lo997": 0.0015, "tau_hi997": 0.9985},
}
_UNITS = {"wavelength": "Angstrom", "resolution": "km/s"}


def check_suffix(path: PathLike) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise ValueError(f"cannot write {path}: its name must end in .fits or .ecsv")


def write_reconstruction(
    path: PathLike, spectra: Spectra, result: Reconstruction, overwrite: bool = False
) -> None:
    """Save `result` and the `spectra` it came from, as FITS or ECSV by the name's ending."""
    if spectra.shape != result.shape:
        raise ValueError(f"a result of shape {result.shape} is not of spectra of {spectra.shape}")
    known = spectra.meta.get("forests", {})
    ids = spectra.ids or tuple(map(str, range(len(spectra))))
    meta = dict(spectra.meta) | {"forests": {name: known[name] for name in ids if name in known}}
    Saver(spectra, result).write(path, range(len(spectra)), meta, overwrite)


class Saver:
    """Writes any of a batch's sightlines to a file, having computed its columns once."""

    def __init__(self, spectra: Spectra, result: Reconstruction) -> None:
        self.ids = spectra.ids or tuple(map(str, range(len(spectra))))
        self.facts = {
            "method": result.method,
            "sigma": result.sigma,
            "method_note": result.note,
            "method_meta": dict(result.meta),
            "pixel_kms": spectra.pixel_kms,
            "periodic": spectra.periodic,
            "scenario": spectra.scenario,
        }
        wavelength = spectra.wavelength
        if wavelength is None:
            wavelength = np.array([spectra.axis("Angstrom", row) for row in range(len(spectra))])
        columns = {
            "wavelength": wavelength,
            "z": np.float32(spectra.z),
            "flux": spectra.flux,
            "noise": spectra.noise,
            "mask": spectra.mask,
            "continuum": spectra.continuum,
            "resolution": np.float32(spectra.resolution_kms),
            "tau": result.tau,
        }
        if result.distribution is not None:
            columns |= {name: result.quantile(at) for name, at in _LEVELS.items() if name != "tau"}
            columns["tau_mean"] = result.mean
        columns |= {"flux_denoised": result.flux, "tau_true": spectra.truth}
        self.columns = {
            name: np.broadcast_to(values, spectra.shape)
            for name, values in columns.items()
            if values is not None
        }

    def write(self, path: PathLike, rows: range, meta: Mapping[str, Any], overwrite: bool) -> None:
        """`meta["forests"]` gives the length of each sightline without its padding."""
        check_suffix(path)
        ids, full = [self.ids[row] for row in rows], self.columns["tau"].shape[1]
        lengths = [meta["forests"].get(name, {}).get("pixels", full) for name in ids]
        real = np.arange(full) < np.array(lengths)[:, None]
        columns = {
            "sightline": np.repeat(np.arange(len(ids), dtype=np.int32), lengths),
            "id": np.repeat([_cell(name) for name in ids], lengths),
            **{name: values[rows.start : rows.stop][real] for name, values in self.columns.items()},
        }
        provenance = {**meta, **self.facts, "ids": ids}
        header = {
            "LYAVIZ": __version__,
            "FORMATV": FORMAT_VERSION,
            "METHOD": self.facts["method"],
            "SIGMA": self.facts["sigma"],
            "PIXKMS": self.facts["pixel_kms"],
            # An escape in place of the quote keeps FITS from splitting one across two cards.
            "PROVENAN": json.dumps(provenance, default=str).replace("'", r"\u0027"),
        }
        with atomic(path, overwrite) as scratch:
            if scratch.suffix.lower() == ".fits":
                scratch.write_bytes(_fits_bytes(columns, header))
            else:
                from astropy.table import Table

                Table(columns, units=_UNITS, meta=header).write(scratch, format="ascii.ecsv")


def _cell(name: str) -> bytes:
    """An id in printable ASCII that a spreadsheet would not run. The provenance has it exactly."""
    guard = "'" if re.match(r"\s*[=+@-](?!\d+$)", name) else ""
    return (guard + name).encode("unicode_escape") or b"?"


@lru_cache(maxsize=64)
def _blank(dtype: np.dtype) -> tuple[str, str, np.dtype]:
    """astropy's primary header, table cards and stored row type for such a table."""
    hdu = fits.BinTableHDU(np.empty(0, dtype))
    hdu.header.update({f"TUNIT{hdu.columns.names.index(k) + 1}": u for k, u in _UNITS.items()})
    hdu.header.update(EXTNAME="TAU", LONGSTRN="OGIP 1.0")
    cards = hdu.header.tostring(endcard=False, padding=False)
    return fits.PrimaryHDU().header.tostring(), cards, hdu.columns.dtype.newbyteorder(">")


@lru_cache(maxsize=64)
def _card(keyword: str, value: Any) -> str:
    return fits.Card(keyword, value).image


def _fits_bytes(columns: dict[str, Array], header: dict[str, Any]) -> bytes:
    """Building the same columns anew for each of a survey's files would take most of its time."""
    primary, cards, stored = _blank(np.dtype([(name, v.dtype) for name, v in columns.items()]))
    rows = np.empty(len(columns["tau"]), stored)
    for name, values in columns.items():
        rows[name] = np.where(values, ord("T"), ord("F")) if values.dtype == bool else values
    cards = cards[:320] + _card("NAXIS2", len(rows)) + cards[400:]
    cards += "".join(_card(*item) for item in header.items()) + "END".ljust(80)
    head = (primary + cards + " " * (-len(cards) % fitsfile.BLOCK)).encode("ascii")
    return head + rows.tobytes() + bytes(-rows.nbytes % fitsfile.BLOCK)


@contextmanager
def _saved(source: PathLike | Uploads) -> Iterator[tuple[Callable[[], Any], Mapping[str, Any]]]:
    """A function that gives a saved file's table, and its header."""
    with Source.all_of(source)[0].open() as stream:
        if first_bytes(stream).startswith(FITS_MAGIC):
            with fitsfile.opened(stream) as hdus:
                yield lambda: hdus[-1].data, hdus[-1].header
        else:
            table = delimited.ecsv(stream.read().decode(errors="replace").splitlines())
            yield lambda: table, {} if table is None else table.meta


def read_provenance(source: PathLike | Uploads) -> dict[str, Any]:
    """How a saved reconstruction was made: its input, settings, method and weights."""
    with _saved(source) as (_, header):
        return _provenance(header)


def _provenance(header: Mapping[str, Any]) -> dict[str, Any]:
    if "FORMATV" not in header or "PROVENAN" not in header:
        raise ValueError("not a reconstruction saved by lyaviz")
    if header["FORMATV"] > FORMAT_VERSION:
        raise ValueError("it was written by a newer lyaviz: upgrade to read it")
    return json.loads(header["PROVENAN"])


def read_reconstruction(source: PathLike | Uploads) -> tuple[Spectra, Reconstruction]:
    """The spectra and the result that `write_reconstruction` or `lyaviz reconstruct` saved."""
    with _saved(source) as (table, header):
        return from_table(table(), header)


def from_table(table: Any, header: Mapping[str, Any]) -> tuple[Spectra, Reconstruction]:
    meta = _provenance(header)
    ids, lengths = meta.pop("ids"), np.unique(table["sightline"], return_counts=True)[1]
    promised = [meta["forests"].get(name, {}).get("pixels", lengths.max()) for name in ids]
    if lengths.tolist() != promised:
        raise ValueError("truncated or edited: it no longer has a row for every pixel")
    check_size(len(ids) * lengths.max() * table.dtype.itemsize, MAX_BYTES, "a padded batch")
    beyond = np.maximum(np.arange(lengths.max()) - lengths[:, None] + 1, 0)
    index = (np.cumsum(lengths) - lengths)[:, None] + np.arange(lengths.max()) - beyond
    data = {name: np.asarray(table[name])[index] for name in table.dtype.names}
    pixel_kms, sigma = meta.pop("pixel_kms"), meta.pop("sigma")
    mask = data["mask"] | (beyond > 0)
    distribution = None
    if "tau_lo68" in data:
        # Each quantile is a mix of two neighbouring knots, so seven of them give the knots back.
        mix = [np.interp(ndtri(list(_LEVELS.values())), KNOTS, unit) for unit in np.eye(len(KNOTS))]
        logs = np.log([data[name] for name in _LEVELS], dtype=float)
        knots = np.tensordot(np.linalg.inv(np.transpose(mix)), logs, 1)
        distribution = Quantiles(knots.astype(np.float32))
    result = Reconstruction(
        data["tau"],
        meta.pop("method"),
        sigma,
        mask,
        distribution,
        data.get("flux_denoised"),
        meta.pop("method_note"),
        meta.pop("method_meta"),
    )
    spectra = Spectra(
        data["flux"],
        data["noise"],
        pixel_kms,
        data["z"],
        data["resolution"],
        meta.pop("periodic"),
        meta.pop("scenario"),
        mask,
        data["wavelength"] * np.exp(beyond * pixel_kms / physics.LIGHT_KMS),
        data.get("continuum"),
        data.get("tau_true"),
        sigma if "tau_true" in data else None,
        ids=tuple(ids),
        meta=meta,
    )
    return spectra, result
