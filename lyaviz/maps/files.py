"""A `Map` as FITS: three images with a WCS, and tables of the sightlines that it was made from."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
from astropy.io import fits

from lyaviz import __version__, physics
from lyaviz._utils import files
from lyaviz._utils.checks import Refused
from lyaviz.io import fitsfile
from lyaviz.io.source import FITS_MAGIC, Source, first_bytes
from lyaviz.maps.cube import Map
from lyaviz.maps.layout import Layout
from lyaviz.maps.segments import LINE, STEP, Segments

FORMAT_VERSION = 1
_IMAGES = ("delta_flux", "error", "density")


def check_output(path: files.PathLike, overwrite: bool) -> None:
    if Path(path).suffix.lower() != ".fits":
        raise Refused(f"cannot write {path}: its name must end in .fits")
    files.check_writable(path, overwrite)


def write_map(path: files.PathLike, cube: Map, overwrite: bool = False) -> None:
    """FITS counts axes from the last, so astropy shows each image as [distance, y, x]."""
    check_output(path, overwrite)
    sky = (
        {"cosmology": "Planck18", "mean_flux": physics.MEAN_FLUX_SOURCE} if cube.data.on_sky else {}
    )
    provenance = json.dumps({**cube.meta, **sky, "layout": asdict(cube.layout)}, default=str)
    with files.atomic(path, overwrite) as scratch:
        for name in _IMAGES:
            header = (fits.PrimaryHDU if name == _IMAGES[0] else fits.ImageHDU)(
                np.zeros((1, 1, 1), "f4")
            ).header
            header.update(zip(("NAXIS1", "NAXIS2", "NAXIS3"), cube.shape, strict=True))
            header.update(cube.wcs.to_header(), EXTNAME=name.upper(), SMOOTH=cube.layout.smoothing)
            if name == _IMAGES[0]:
                header.update(EXTEND=True, CREATOR=f"lyaviz {__version__}", MAPFORMV=FORMAT_VERSION)
                header.update(LONGSTRN="OGIP 1.0", PROVENAN=provenance.replace("'", r"\u0027"))
            with fits.StreamingHDU(
                str(scratch), header
            ) as image:  # A survey's cube is not in memory.
                for plane in getattr(cube, name).T:
                    image.write(np.ascontiguousarray(plane, ">f4"))
        for name, table in ("LINES", cube.data.lines), ("STEPS", cube.data.steps):
            fits.append(scratch, table, fits.Header({"EXTNAME": name}), verify=False)


def read_map(path: files.PathLike) -> Map:
    """What `write_map` or `lyaviz map` saved."""
    with Source.all_of(path)[0].open() as stream:
        if not first_bytes(stream).startswith(FITS_MAGIC):
            raise Refused("not a map saved by lyaviz: it is not FITS")
        with fitsfile.opened(stream) as hdus:
            if "MAPFORMV" not in (header := hdus[0].header):
                raise Refused("not a map saved by lyaviz")
            if header["MAPFORMV"] > FORMAT_VERSION:
                raise Refused("it was written by a newer lyaviz: upgrade to read it")
            if "STEPS" not in hdus:
                raise Refused("truncated: its last table is missing")
            meta = json.loads(header["PROVENAN"])
            saved = meta.pop("layout")
            layout = Layout(
                **saved | {key: tuple(v) for key, v in saved.items() if isinstance(v, list)}
            )
            delta_flux, error, density = (
                np.array(hdus[name].data.T, np.float32, order="C") for name in _IMAGES
            )
            lines, steps = (
                np.array(hdus["LINES"].data).astype(LINE),
                np.array(hdus["STEPS"].data).astype(STEP),
            )
    return Map(
        delta_flux, error, density, layout, Segments(lines, steps, bool(layout.centre)), meta
    )
