"""The Sherwood simulations' pairs of binary files."""

import re
from typing import IO

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array, Refused
from lyaviz.io.simulations.found import Found, in_box, with_fields
from lyaviz.io.source import Source, size_of


def read(stream: IO[bytes], source: Source) -> Found:
    """Raw float64 τ in tau…dat, described by the header of the matching los…dat."""
    ending = re.split(r"(?=_n\d+_z)", source.name)[-1]
    pair = [s for s in (source, *source.neighbours()) if s.name.endswith(ending)]
    hydrogen = [s for s in pair if re.match(r"tau(?!w|_?He|_?Si)", s.name)]
    depths = [source] if source.name.startswith("tau") else hydrogen
    if not depths:
        raise Refused(f"Sherwood's τ is in a file tau…{ending}, which is not beside it")
    with depths[0].open() as values:
        tau = np.frombuffer(values.read(size_of(values) // 8 * 8), "<f8")
    headers = [s for s in pair if s.name.startswith("los")]
    if not headers:
        raise Refused(f"Sherwood's header is in a file los…{ending}, which is not beside it")
    for header in headers:
        with header.open() as values:
            cosmology, shape = np.frombuffer(values.read(64), "(7,)<f8, (2,)<i4", count=1)[0]
        z, omega_m, omega_lambda, _, _, box_kpc_h, _ = cosmology
        pixels, count = shape.tolist()
        if tau.size == count * pixels:
            speed = physics.kms_per_mpc_h(z, omega_m, omega_lambda)
            found = in_box(tau.reshape(count, pixels), z, box_kpc_h / 1000, speed)
            return with_fields(found, _fields(header, count, pixels))
    raise Refused(f"truncated or mismatched: {header.name} promises {count:,} × {pixels:,} τ")


def _fields(los: Source, count: int, pixels: int) -> dict[str, Array]:
    """After the positions and two axes come density, H I fraction, temperature and velocity."""
    start, size = 64 + 28 * count + 16 * pixels, 8 * count * pixels
    with los.open() as stream:
        if size_of(stream) != start + 4 * size:
            return {}
        found = {}
        for name, place in ("density", 0), ("temperature", 2), ("velocity", 3):
            stream.seek(start + place * size)
            found[name] = np.frombuffer(stream.read(size), "<f8").reshape(count, pixels)
        return found
