"""Recognise a spectrum's format by its content, and read it."""

import os
from collections import Counter
from collections.abc import Mapping
from typing import IO, Any

from lyaviz._utils.checks import Refused
from lyaviz._utils.files import PathLike
from lyaviz.io import catalog as catalogs
from lyaviz.io import delimited, fitsfile, pairs
from lyaviz.io.simulations import nyx
from lyaviz.io.simulations.recognition import holds_sightlines
from lyaviz.io.source import FITS_MAGIC, Source, first_bytes
from lyaviz.io.spectra import desi, images, lyacolore, objects, picca, saved, sdss, tables, text
from lyaviz.io.stated import Stated
from lyaviz.records.raw import Raw

_FITS_FORMATS: tuple[Any, ...] = (saved, desi, lyacolore, picca, tables, images)


def read_raw(source: Any, *, catalog: PathLike | None = None, **stated: Any) -> list[Raw]:
    """Every spectrum in one `source`, unprepared. See `read_spectra` for the arguments."""
    said, file = Stated(**stated), None
    listed = [catalogs.load(each) for each in Source.all_of(catalog)] if catalog else []
    if isinstance(source, Raw):
        raws = [source]
    elif isinstance(source, str | os.PathLike | Source) or _is_upload(source):
        file = _main_file(Source.all_of(source))
        with file.open() as stream:
            raws = _read(stream, file, said, find_catalog=not (catalog or file.uploads))
            if not raws:
                raise Refused("it holds no spectra")
        if file.uploads and not catalog:
            listed = [catalogs.load(it) for it in file.neighbours() if role_of(it) == "catalog"]
    else:
        raws = _of_object(source, "spectrum", said)
    if listed:
        raws = catalogs.joined(raws, listed, file)
    return with_unique_ids([raw.relabelled(file=file.label) for raw in raws] if file else raws)


def with_unique_ids(raws: list[Raw]) -> list[Raw]:
    """The second spectrum of one id becomes ID#2."""
    seen: Counter[str] = Counter()
    for number, raw in enumerate(raws := list(raws)):
        seen[raw.id] += 1
        if seen[raw.id] > 1:
            raws[number] = raw.relabelled(id=f"{raw.id}#{seen[raw.id]}")
    return raws


def _of_object(given: Any, name: str, stated: Stated) -> list[Raw]:
    if "LYAVIZ" in (getattr(given, "meta", None) or ()):
        return saved.from_table(given, given.meta)
    return objects.as_columns(given).spectra(name, stated)


def _is_upload(source: Any) -> bool:
    return isinstance(source, Mapping) and all(isinstance(v, bytes) for v in source.values())


def role_of(source: Source) -> str:
    """From a file's content: "weights", "simulation", "catalog", "error", or else "spectrum"."""
    with source.open() as stream:
        start = first_bytes(stream)
        if start[4:9] == b"\0\0\0\0{":  # safetensors: the length of a JSON header, then that
            return "weights"
        if holds_sightlines(source):
            return "simulation"
        if not start.startswith(FITS_MAGIC):
            return "catalog" if catalogs.heads_catalog(delimited.lines_of(stream)) else "spectrum"
        with fitsfile.opened(stream) as hdus:
            if not any(reader.recognises(hdus) for reader in _FITS_FORMATS):
                found = map(fitsfile.column_names, fitsfile.tables(hdus))
                return "catalog" if any(map(catalogs.is_catalog, found)) else "spectrum"
    return "error" if pairs.flux_file(source) or pairs.is_orphan(source) else "spectrum"


def _main_file(files: list[Source]) -> Source:
    """Of files uploaded together, the one that is not a catalogue or an error array."""
    mains = [file for file in files if len(files) == 1 or role_of(file) == "spectrum"]
    if len(mains) > 1:
        raise Refused("give one spectrum file at a time, with its error file or catalogue")
    return (mains or files)[0]


def _read(stream: IO[bytes], file: Source, stated: Stated, find_catalog: bool) -> list[Raw]:
    if not first_bytes(stream).startswith(FITS_MAGIC):
        lines = delimited.lines_of(stream)
        if (table := delimited.ecsv(lines)) is not None:
            return _of_object(table, file.stem, stated)
        return text.read(lines, stated).spectra(file.stem, stated)
    if not stated.columns and (raws := sdss.read(stream, file, stated)):
        return raws
    with fitsfile.opened(stream) as hdus:
        for reader in _FITS_FORMATS:
            if reader.recognises(hdus):
                raws = reader.read(hdus, file, stated)
                if reader is desi and find_catalog:
                    return catalogs.joined_from_neighbours(raws, file)
                return raws
        found = [fitsfile.column_names(hdu) for hdu in fitsfile.tables(hdus)]
        if any(map(catalogs.is_catalog, found)):
            raise catalogs.CatalogError
        if nyx.recognises(hdus):
            raise Refused("simulated true τ, not a spectrum: read it with read_sightlines")
        if found and stated.columns:
            return tables.read(hdus, file, stated)
        listed = f" ({', '.join(found[0])[:120]})" if found else ""
        raise Refused(f"not a spectrum: no wavelength and flux among its columns{listed}")
