"""Which column holds what: by the user's word, by names that the data bear out, or by the data."""

import math
import re
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from lyaviz._utils import scatter
from lyaviz._utils.checks import Array, Refused
from lyaviz.io import names, wavelengths
from lyaviz.io.stated import ABSENT, Stated
from lyaviz.records import Note

Roles = dict[str, str]
"""The name of the column to read, for each role."""

AXES = ("wavelength", "loglam")
FLAGS = ("mask", "good")
TEXTUAL = ("id", "kind", "ra", "dec")
FEWEST_PIXELS = 50
_UNNAMED = re.compile(r"(col|row|hdu)\d+")  # what the readers call an array that has no name
_WORST_PATTERN = 6  # a `scatter.pattern_cost` that honest errors seldom reach
_FITS = math.log(1.6)  # Noise this close to a flux's scatter belongs to that flux.


def assign(values: Mapping[str, Any], stated: Stated) -> tuple[Roles, list[Note]]:
    told = {role: _find(name, values) for role, name in stated.columns.items()}
    offered = names.by_role(name for name in values if name not in told.values())
    for group in AXES, names.NOISE, FLAGS, *((role,) for role in told):
        if told.keys() & set(group):
            offered = {role: found for role, found in offered.items() if role not in group}
    offered |= {role: [name] for role, name in told.items() if name}
    roles, notes = _by_name(offered, values)

    unnamed = [name for name in values if _UNNAMED.fullmatch(name) and name not in told.values()]
    if inferred := _by_content(unnamed, values, roles, {*roles, *told}):
        notes.append(Note("columns_inferred", roles=_listed(inferred)))
    roles |= inferred
    if "flux" not in roles or not roles.keys() & set(AXES):
        listed = ", ".join(map(str, values))[:120]
        raise Refused(f"not a spectrum: no wavelength and flux among its columns ({listed})")
    return roles, notes


def has_axis(values: Mapping[str, Any], stated: Stated) -> bool:
    """Whether `assign` will find wavelengths among these columns."""
    named = {*stated.columns, *map(names.role, values)} & set(AXES)
    return bool(named) or any(_is_axis(values[name]) for name in values if _UNNAMED.fullmatch(name))


def _find(name: str, values: Mapping[str, Any]) -> str | None:
    """The column that the user means, whatever its letter case, and with or without its unit."""
    if name.lower() == ABSENT:
        return None
    for form in (str, str.lower, lambda text: re.sub(r"\s*[(\[].*", "", text).lower()):
        if found := [each for each in values if form(each) == form(name)]:
            return found[0]
    raise Refused(f"it has no column {name}, only {', '.join(values):.200}")


def _listed(roles: Roles) -> str:
    return ", ".join(f"{role}={name}" for role, name in roles.items())


def _row(column: Any) -> Array | None:
    """A column's first spectrum as floats, or None if it holds no numbers."""
    try:
        return np.atleast_2d(np.asarray(column, float))[0]
    except (TypeError, ValueError):
        return None


def _by_name(offered: dict[str, list[str]], values: Mapping[str, Any]) -> tuple[Roles, list[Note]]:
    offered = dict(offered)
    axes = [(role, name) for role in AXES for name in offered.pop(role, ())]
    noises = [(role, name) for role in names.NOISE for name in offered.pop(role, ())]
    roles = {role: found[0] for role, found in offered.items()}
    if axes:
        roles.update([min(axes, key=lambda axis: wavelengths.is_rest_frame(axis[1]))])
    if "id" in offered:  # Row numbers can be called "id" too.
        roles["id"] = min(offered["id"], key=lambda name: _numbers_the_rows(values[name]))
    if "flux" not in offered or (len(offered["flux"]) == 1 and len(noises) <= 1):
        return roles | dict(noises[:1]), []
    chosen = _flux_with_its_noise(offered["flux"], noises, values)
    return roles | chosen, [Note("columns_chosen", roles=_listed(chosen))]


def _numbers_the_rows(column: Any) -> bool:
    first = np.ravel(column)[:FEWEST_PIXELS].tolist()
    return len(set(first)) == len(first)


def _flux_with_its_noise(
    fluxes: list[str], noises: list[tuple[str, str]], values: Mapping[str, Any]
) -> Roles:
    """Of the pairs that names propose, the first whose noise is that of its flux's scatter."""
    named = [*fluxes, *(name for _, name in noises)]
    rows = {name: row for name in named if (row := _row(values[name])) is not None}
    fluxes = [name for name in fluxes if name in rows] or fluxes[:1]
    for rival in fluxes[1:] if names.qualifiers(fluxes[0]) else ():
        if not _is_one_spectrum(rows[fluxes[0]], rows[rival]):
            raise Refused(
                f"{fluxes[0]} and {rival} are different spectra, so name one, "
                f"as in flux={fluxes[0]}",
                "columns",
            )

    def fits(flux: str, kind: str, noise: str) -> bool:
        alike = flux in rows and rows[flux].shape == rows[noise].shape
        return alike and scatter.miss(rows[flux], scatter.as_sigma(rows[noise], kind)) < _FITS

    pairs = [(flux, *noise) for flux, noise in product(fluxes, noises) if noise[1] in rows]
    pairs.sort(key=lambda pair: len(names.qualifiers(pair[0]) ^ names.qualifiers(pair[2])))
    if not pairs:
        return {"flux": fluxes[0]}
    flux, kind, noise = next((pair for pair in pairs if fits(*pair)), pairs[0])
    return {"flux": flux, kind: noise}


def _is_one_spectrum(first: Array, second: Array) -> bool:
    """Calibrations of one spectrum share its noise, and so rise and fall together."""
    if first.shape != second.shape:
        return False
    together = np.sign(np.diff(first)) * np.sign(np.diff(second))
    return bool(np.sum(together > 0) >= 2.5 * np.sum(together < 0))


def _by_content(
    unnamed: list[str], values: Mapping[str, Any], roles: Roles, settled: set[str]
) -> Roles:
    """Roles for arrays without names. Their order only decides between those that fit."""
    rows = {name: np.asarray(values[name], float) for name in unnamed if np.ndim(values[name]) == 1}
    axes = [name for name in rows if _is_axis(rows[name])][:1]
    found = {"wavelength": axes[0]} if axes and not settled & set(AXES) else {}
    others = [name for name in rows if name not in axes and not _counts_rows(rows[name])]
    if "flux" not in settled and others:
        pair = [rows[name] for name in others[:2] if rows[name].shape == rows[others[0]].shape]
        swapped = len(pair) == 2 and scatter.is_surely_noise(*pair[::-1])
        swapped = swapped and _cost(*pair[::-1]) < _cost(*pair) - 10
        found["flux"] = others.pop(1 if swapped else 0)
    flux = _row(values[name]) if (name := (roles | found).get("flux", "")) else None
    if flux is None:
        return found
    others = [name for name in others if rows[name].shape == flux.shape]
    # The column that is most like noise is asked first. One place earlier is worth a χ² of 4.
    # A likely continuum is asked last, since in counts it is just like the photons' variance.
    costs = [_cost(flux, rows[name]) + 1e3 * _is_continuum(flux, rows[name]) for name in others]
    for place in np.argsort(costs + 4 * np.arange(len(others))):
        name = others[place]
        role = _role_beside(flux, name, rows[name], {*settled, *found})
        found |= {role: name} if role else {}
    return found


def _cost(flux: Array, column: Array) -> float:
    """The χ² of `column` as the noise of `flux`, read in its likeliest way."""
    return min(scatter.readings(flux, column).values(), default=99)


def _role_beside(flux: Array, name: str, column: Array, settled: set[str]) -> str | None:
    lacks_noise = not settled & set(names.NOISE)
    if lacks_noise and scatter.is_placeholder(flux, column):
        return "error"
    costs = scatter.readings(flux, column) if lacks_noise else {}
    kinds = list(costs)
    kind = kinds[0] if kinds else "error"
    is_continuum = "continuum" not in settled and _is_continuum(flux, column)
    if is_continuum and _flattens(flux, column):
        return "continuum"
    # An error is the convention, so another reading must be plainly likelier to displace it.
    is_close = kind != "error" and costs.get("error", np.inf) < costs[kind] + 1
    if len(kinds) > 1 and not is_continuum and (is_close or scatter.is_drowned(flux)):
        raise Refused(
            f"the flux's lines hide its noise, so say what {name} is: "
            + " or ".join(f"{each}={name}" for each in kinds),
            "columns",
        )
    misfit = scatter.pattern_cost(flux, column, kind) if lacks_noise else 0
    # A continuum can have the size of a variance by chance, and then only its pattern tells.
    most = scatter.FOLLOWS if is_continuum and kind != "error" else _WORST_PATTERN
    if kinds and misfit < most and scatter.miss(flux, scatter.as_sigma(column, kind)) < _FITS:
        return kind
    if np.isin(column, (0, 1)).all():
        rare = 0 < min(column.mean(), 1 - column.mean()) < 0.25
        usual = "good" if column.mean() > 0.5 else "mask"
        return usual if rare and not settled & set(FLAGS) else None
    if is_continuum:
        return "continuum"
    if not (lacks_noise and scatter.is_smooth(column)):
        return None
    if misfit >= _WORST_PATTERN:
        raise Refused(
            f"{name} does not rise and fall with the flux's scatter, so it may be no error: "
            f"say error={name} or error={ABSENT}",
            "columns",
        )
    return kind  # Its level may be wrong: preparation holds every error against the flux's scatter.


def _counts_rows(values: Array) -> bool:
    return bool(len(values) and values[0] in (0, 1) and (np.diff(values) == 1).all())


def _is_axis(values: Array) -> bool:
    """Wavelengths run one way, apart from repeats and the start of each order."""
    if values.ndim != 1 or len(values) < FEWEST_PIXELS or _counts_rows(values):
        return False
    steps = np.diff(values.astype(float))
    one_way = max(np.sum(steps > 0), np.sum(steps < 0))
    return bool(one_way > max(0.98 * np.count_nonzero(steps), 0.2 * len(steps)))


def _is_continuum(flux: Array, column: Array) -> bool:
    """A continuum is smooth, and the flux reaches up to it; skies and models are not so."""
    good = np.isfinite(flux) & (column > 0) & (column < np.inf)
    if good.sum() < max(0.8 * np.isfinite(flux).sum(), FEWEST_PIXELS):
        return False
    roughness = np.median(np.abs(np.diff(np.log(column[good]), 2)))
    ceiling = np.quantile(uniform_filter1d(flux[good] / column[good], 9), 0.9)
    return bool(roughness < 0.002 and 0.6 < ceiling < 1.6)


def _flattens(flux: Array, column: Array) -> bool:
    """Whether dividing by `column` takes most of the rise and fall out of the flux's ceiling."""
    good = np.isfinite(flux) & (column > 0) & (column < np.inf)

    def unevenness(values: Array) -> float:
        ceilings = [np.quantile(piece, 0.85) for piece in np.array_split(values, 12)]
        return float(np.std(ceilings) / np.mean(np.abs(ceilings)))

    return unevenness(flux[good] / column[good]) < 0.5 * unevenness(flux[good])
