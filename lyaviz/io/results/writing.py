"""Save a reconstruction."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from lyaviz import __version__
from lyaviz._utils.checks import Array
from lyaviz._utils.files import PathLike, as_cell, atomic
from lyaviz.io import fitswriter
from lyaviz.io.results.layout import BANDS, FORMAT_VERSION, REASONS, check_suffix, series_columns
from lyaviz.records import Estimate, Reconstruction, Spectra
from lyaviz.records.coupling import Coupled
from lyaviz.records.spectra import DOUBTS


def write_reconstruction(
    path: PathLike,
    spectra: Spectra,
    result: Reconstruction,
    overwrite: bool = False,
    troughs: Any = None,
) -> None:
    """Save `result` and the `spectra` it came from, as FITS or ECSV by the name's ending.

    `troughs` is a table from `lyaviz.troughs`, to save with them.
    """
    if spectra.shape != result.shape:
        raise ValueError(f"a result of shape {result.shape} is not of spectra of {spectra.shape}")
    tables = {}
    if troughs is not None:
        tables["TROUGHS"] = troughs.sort_values("sightline", kind="stable").drop(columns="id")
    Saver(spectra, result, tables).write(path, range(len(spectra)), spectra.meta, overwrite)


class Saver:
    """Writes any of a batch's sightlines to a file, having computed its columns once."""

    def __init__(self, spectra: Spectra, result: Reconstruction, tables: Mapping[str, Any]) -> None:
        """`tables` are further ones by name, each sorted by its column "sightline"."""
        self.tables = {
            name: {key: np.asarray(values) for key, values in table.items()}
            for name, table in tables.items()
        }
        self.ids = spectra.ids or tuple(map(str, range(len(spectra))))
        self.rows = spectra.facts and [_as_json(row) for row in spectra.rows()]
        spread: Any = result.distribution
        coupled = isinstance(spread, Coupled)
        self.common = {
            "method": result.method,
            "sigma": result.sigma,
            "method_note": result.note,
            "method_meta": dict(result.meta),
            "pixel_kms": spectra.pixel_kms,
            "periodic": spectra.periodic,
            "scenario": spectra.scenario,
            "fields": list(result.fields),
            "true_fields": list(spectra.other_truths),
            "mixing": spread.mixing.astype(float).round(3).tolist() if coupled else None,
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
            "mask_reason": None if spectra.mask_reason is None else REASONS[spectra.mask_reason],
            "raw_flux": spectra.raw_flux,
            "continuum": spectra.continuum,
            "continuum_error": spectra.continuum_error,
            "resolution": np.float32(spectra.resolution_kms),
            **_columns_of("tau", result.estimates["tau"]),
            "flux_denoised": result.flux,
            "tau_absorber": spectra.absorber_tau,
            "metal": result.metal,
            **{name: np.float32(getattr(spectra, name)) for name in DOUBTS},
        }
        self.series = spectra.series
        others = [_columns_of(name, estimate) for name, estimate in result.fields.items()]
        for more in (*others, {f"{name}_true": values for name, values in spectra.truths.items()}):
            if taken := more.keys() & {"sightline", "id", *columns}:
                raise ValueError(f"a field cannot be saved as {min(taken)}: that column is taken")
            columns |= more
        self.columns = {
            name: np.broadcast_to(values, spectra.shape)
            for name, values in columns.items()
            if values is not None
        }

    def write(self, path: PathLike, rows: range, meta: Mapping[str, Any], overwrite: bool) -> None:
        """Sightlines are saved without their padding."""
        check_suffix(path)
        ids, full = [self.ids[row] for row in rows], self.columns["tau"].shape[1]
        table = self.rows and self.rows[rows.start : rows.stop]
        lengths = [row["pixels"] or full for row in table] if table else [full] * len(ids)
        first = meta.get("first_sightline", 0)
        real = np.arange(full) < np.array(lengths)[:, None]
        columns = {
            "sightline": np.repeat(np.arange(first, first + len(ids), dtype=np.int32), lengths),
            "id": np.repeat([_cell(name) for name in ids], lengths),
            **{name: values[rows.start : rows.stop][real] for name, values in self.columns.items()},
        }
        columns |= {name: values[real] for name, values in self._higher_lines(rows).items()}
        tables = {name: _part(each, rows, first) for name, each in self.tables.items()}
        provenance = {**meta, **self.common, "ids": ids, "table": table}
        header = {
            "LYAVIZ": __version__,
            "FORMATV": FORMAT_VERSION,
            "METHOD": self.common["method"],
            "SIGMA": self.common["sigma"],
            "PIXKMS": self.common["pixel_kms"],
            # An escape in place of the quote keeps FITS from splitting one across two cards.
            "PROVENAN": json.dumps(provenance, default=str).replace("'", r"\u0027"),
        }
        with atomic(path, overwrite) as scratch:
            if scratch.suffix.lower() == ".fits":
                main = fitswriter.table_bytes(
                    columns, {"EXTNAME": "TAU", "LONGSTRN": "OGIP 1.0", **header}
                )
                more = (fitswriter.table_bytes(t, {"EXTNAME": name}) for name, t in tables.items())
                scratch.write_bytes(b"".join([fitswriter.PRIMARY, main, *more]))
            else:
                from astropy.table import Table

                for name, each in tables.items():
                    header[name] = {key: values.tolist() for key, values in each.items()}
                Table(columns, units=fitswriter.UNITS, meta=header).write(
                    scratch, format="ascii.ecsv"
                )

    def _higher_lines(self, rows: range) -> dict[str, Array]:
        """The columns of the lines up to the last one that these sightlines have any pixel of."""
        if self.series is None:
            return {}
        arrays = [values[rows.start : rows.stop] for values in self.series.arrays]
        observed = np.flatnonzero(np.isfinite(arrays[1]).any(axis=(0, 2)))
        return {
            name: values[:, line]
            for line in range(observed.max(initial=-1) + 1)
            for name, values in zip(series_columns(line), arrays, strict=True)
        }


def _part(table: Mapping[str, Array], rows: range, first: int) -> dict[str, Array]:
    """The rows about some sightlines, which are numbered from `first`."""
    wanted = slice(*np.searchsorted(table["sightline"], (rows.start, rows.stop)))
    part = {name: values[wanted] for name, values in table.items()}
    return part | {"sightline": (part["sightline"] - rows.start + first).astype(np.int32)}


def _columns_of(name: str, estimate: Estimate) -> dict[str, Array]:
    if estimate.distribution is None:
        return {name: estimate.median}
    bands = {name + ending: estimate.quantile(level) for ending, level in BANDS.items()}
    return {name: estimate.median, **bands, f"{name}_mean": estimate.mean}


def _as_json(row: Mapping[str, Any]) -> dict[str, Any]:
    """One of `Spectra.rows`. JSON has no infinity, which is the S/N of noise-free flux."""
    notes = [{"code": note.code, **note.values} for note in row["notes"]]
    snr = round(row["snr"], 4) if np.isfinite(row["snr"]) else None
    absorbers = [absorber._asdict() for absorber in row["absorbers"]]
    return {
        **row,
        "absorbers": absorbers,
        "snr": snr,
        "masked": round(row["masked"], 4),
        "notes": notes,
    }


def _cell(name: str) -> bytes:
    """An id in printable ASCII that a spreadsheet would not run. The provenance has it exactly."""
    return as_cell(name).encode("unicode_escape") or b"?"
