"""Save a reconstruction with its spectra as one FITS or ECSV table, and read it back.

The table has a row per pixel. A field's median and three bands hold its whole distribution.
The header's provenance has a row per sightline, from which `Spectra.table` is rebuilt.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from lyaviz import __version__, physics
from lyaviz._utils.checks import Array
from lyaviz._utils.files import PathLike, as_cell, atomic
from lyaviz.io import delimited, fitsfile, fitswriter
from lyaviz.io.source import FITS_MAGIC, MAX_BYTES, Source, Uploads, check_size, first_bytes
from lyaviz.records import Estimate, Facts, Note, Quantiles, Reconstruction, Spectra, masking
from lyaviz.records.coupling import Coupled

FORMAT_VERSION = 2
SUFFIXES = (".fits", ".ecsv")
_REASONS = np.array(masking.REASONS, "S")
# A field's columns are its name with these endings: tau_lo68, density_hi95.
_BANDS = {
    **{"_lo68": 0.16, "_hi68": 0.84, "_lo95": 0.025, "_hi95": 0.975},
    **{"_lo997": 0.0015, "_hi997": 0.9985},
}


def check_suffix(path: PathLike) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise ValueError(f"cannot write {path}: its name must end in .fits or .ecsv")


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
    tables = (
        {}
        if troughs is None
        else {"TROUGHS": troughs.sort_values("sightline", kind="stable").drop(columns="id")}
    )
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
            "mask_reason": None if spectra.mask_reason is None else _REASONS[spectra.mask_reason],
            "raw_flux": spectra.raw_flux,
            "continuum": spectra.continuum,
            "continuum_error": spectra.continuum_error,
            "resolution": np.float32(spectra.resolution_kms),
            **_columns_of("tau", result.estimates["tau"]),
            "flux_denoised": result.flux,
            "tau_absorber": spectra.absorber_tau,
        }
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


def _part(table: Mapping[str, Array], rows: range, first: int) -> dict[str, Array]:
    """The rows about some sightlines, which are numbered from `first`."""
    wanted = slice(*np.searchsorted(table["sightline"], (rows.start, rows.stop)))
    part = {name: values[wanted] for name, values in table.items()}
    return part | {"sightline": (part["sightline"] - rows.start + first).astype(np.int32)}


def _columns_of(name: str, estimate: Estimate) -> dict[str, Array]:
    if estimate.distribution is None:
        return {name: estimate.median}
    bands = {name + ending: estimate.quantile(level) for ending, level in _BANDS.items()}
    return {name: estimate.median, **bands, f"{name}_mean": estimate.mean}


def _estimate_of(name: str, data: Mapping[str, Array], blank: Array | None) -> Estimate:
    if f"{name}_lo68" not in data:
        return Estimate(data[name], blank=blank)
    bands = {level: data[name + ending] for ending, level in {"": 0.5, **_BANDS}.items()}
    spread = Quantiles.through({level: np.nan_to_num(v, nan=level) for level, v in bands.items()})
    return Estimate(data[name], spread, blank)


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


def rows_of(provenance: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The `Spectra.rows` that a saved file's provenance holds."""
    rows = provenance["table"] or [{"id": name, "notes": []} for name in provenance["ids"]]
    return [
        {
            **row,
            "notes": tuple(Note(**note) for note in row["notes"]),
            "absorbers": tuple(masking.Absorber(**one) for one in row.get("absorbers", ())),
        }
        for row in rows
    ]


def _cell(name: str) -> bytes:
    """An id in printable ASCII that a spreadsheet would not run. The provenance has it exactly."""
    return as_cell(name).encode("unicode_escape") or b"?"


@contextmanager
def _saved(source: PathLike | Uploads) -> Iterator[tuple[Callable[[], Any], Mapping[str, Any]]]:
    """A function that gives a saved file's table, and its header."""
    with Source.all_of(source)[0].open() as stream:
        if first_bytes(stream).startswith(FITS_MAGIC):
            with fitsfile.opened(stream) as hdus:
                yield lambda: hdus[1].data, hdus[:2][-1].header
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
    provenance = json.loads(header["PROVENAN"])
    return _from_version_1(provenance) if header["FORMATV"] == 1 else provenance


def _from_version_1(provenance: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held each forest's redshift and length by its id, and its notes as sentences."""
    forests, table = provenance.pop("forests", {}), []
    for name in provenance["ids"] if forests else ():
        forest = forests.get(name, {})
        notes = [*provenance.get("notes", ()), *forest.get("notes", ())]
        row = {"id": name, "file": provenance.get("input", ""), **forest}
        table.append(row | {"notes": [{"code": "text", "text": text} for text in notes]})
    return provenance | {"table": table or None, "fields": [], "true_fields": []}


def read_reconstruction(source: PathLike | Uploads) -> tuple[Spectra, Reconstruction]:
    """The spectra and the result that `write_reconstruction` or `lyaviz reconstruct` saved."""
    with _saved(source) as (table, header):
        return from_table(table(), header)


def from_table(table: Any, header: Mapping[str, Any]) -> tuple[Spectra, Reconstruction]:
    meta = _provenance(header)
    known = {field.name for field in fields(Facts)}
    facts = tuple(Facts(**{key: row[key] for key in known & set(row)}) for row in rows_of(meta))
    del meta["table"]
    ids, lengths = meta.pop("ids"), np.unique(table["sightline"], return_counts=True)[1]
    promised = [each.pixels or lengths.max() for each in facts]
    if lengths.tolist() != promised:
        raise ValueError("truncated or edited: it no longer has a row for every pixel")
    check_size(len(ids) * lengths.max() * table.dtype.itemsize, MAX_BYTES, "a padded batch")
    beyond = np.maximum(np.arange(lengths.max()) - lengths[:, None] + 1, 0)
    index = (np.cumsum(lengths) - lengths)[:, None] + np.arange(lengths.max()) - beyond
    data = {name: np.asarray(table[name])[index] for name in table.dtype.names}
    pixel_kms, sigma = meta.pop("pixel_kms"), meta.pop("sigma")
    mask = data["mask"] | (beyond > 0)
    reason = blank = None
    if "mask_reason" in data:
        reason = (np.char.strip(data["mask_reason"].astype("S"))[..., None] == _REASONS).argmax(
            axis=-1
        )
        reason[beyond > 0] = masking.PADDING
        blank = reason >= masking.DAMPED
    spread = _estimate_of("tau", data, blank).distribution
    if (mixing := meta.pop("mixing", None)) and isinstance(spread, Quantiles):
        spread = Coupled(spread.logs, np.array(mixing, np.float32), sigma, meta["periodic"])
    result = Reconstruction(
        data["tau"],
        meta.pop("method"),
        sigma,
        mask,
        spread,
        data.get("flux_denoised"),
        meta.pop("method_note"),
        meta.pop("method_meta"),
        {name: _estimate_of(name, data, blank) for name in meta.pop("fields")},
        blank,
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
        facts=facts,
        other_truths={name: data[f"{name}_true"] for name in meta.pop("true_fields")},
        meta=meta,
        continuum_error=data.get("continuum_error"),
        raw_flux=data.get("raw_flux"),
        absorber_tau=data.get("tau_absorber"),
        mask_reason=reason,
    )
    return spectra, result
