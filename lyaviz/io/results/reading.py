"""Read a saved reconstruction, of any format version."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz._utils.files import PathLike
from lyaviz.io import delimited, fitsfile
from lyaviz.io.results.layout import BANDS, FORMAT_VERSION, REASONS, series_columns
from lyaviz.io.source import FITS_MAGIC, MAX_BYTES, Source, Uploads, check_size, first_bytes
from lyaviz.physics import lyman
from lyaviz.records import (
    Estimate,
    Facts,
    Note,
    Quantiles,
    Reconstruction,
    Series,
    Spectra,
    masking,
)
from lyaviz.records.coupling import Coupled
from lyaviz.records.spectra import DOUBTS


def read_reconstruction(source: PathLike | Uploads) -> tuple[Spectra, Reconstruction]:
    """The spectra and the result that `write_reconstruction` or `lyaviz reconstruct` saved."""
    with _saved(source) as (table, header):
        return from_table(table(), header)


def read_provenance(source: PathLike | Uploads) -> dict[str, Any]:
    """How a saved reconstruction was made: its input, settings, method and weights."""
    with _saved(source) as (_, header):
        return _provenance(header)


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
        reason = (np.char.strip(data["mask_reason"].astype("S"))[..., None] == REASONS).argmax(
            axis=-1
        )
        reason[beyond > 0] = masking.PADDING
        blank = reason >= masking.DAMPED
    spread = _estimate_of("tau", data, blank).distribution
    if (mixing := meta.pop("mixing", None)) and isinstance(spread, Quantiles):
        spread = Coupled(spread.logs, np.array(mixing, np.float32), sigma, meta["periodic"])
    field_names = meta.pop("fields")
    # Before version 3, these names were free for a user's own fields.
    added = data if header["FORMATV"] >= 3 else {}
    result = Reconstruction(
        data["tau"],
        meta.pop("method"),
        sigma,
        mask,
        spread,
        data.get("flux_denoised"),
        meta.pop("method_note"),
        meta.pop("method_meta"),
        {name: _estimate_of(name, data, blank) for name in field_names},
        blank,
        added.get("metal"),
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
        series=_series_of(added, padding=beyond > 0),
        **{name: added[name] for name in DOUBTS if name in added},
    )
    return spectra, result


def _series_of(data: Mapping[str, Array], padding: Array) -> Series | None:
    every = map(series_columns, range(lyman.MOST - 1))
    lines = [[data[name] for name in names] for names in every if names[0] in data]
    if not lines:
        return None
    flux, noise, *others = np.stack(lines, axis=2)
    return Series(flux, np.where(padding[:, None], np.inf, noise), *others)


def _estimate_of(name: str, data: Mapping[str, Array], blank: Array | None) -> Estimate:
    if f"{name}_lo68" not in data:
        return Estimate(data[name], blank=blank)
    bands = {level: data[name + ending] for ending, level in {"": 0.5, **BANDS}.items()}
    spread = Quantiles.through({level: np.nan_to_num(v, nan=level) for level, v in bands.items()})
    return Estimate(data[name], spread, blank)
