"""Which absorbers and outflows to mask in a forest, from the network, catalogues and the user."""

from collections.abc import Sequence

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.physics import lines, metals
from lyaviz.preparation.draft import Draft
from lyaviz.records.masking import Absorber

_SAME_KMS = 1_500  # Two absorbers this close are one.
_USUAL_OUTFLOW_KMS = (3_000.0, 25_000.0)
_MARGIN_KMS = 500  # for an outflow's weak edges


def absorbers(draft: Draft, found: Sequence[Absorber]) -> tuple[Absorber, ...]:
    """All of them, each marked as masked or not. Listed ones come first."""
    raw, options = draft.raw, draft.window.options
    if raw.absorbers_masked:
        return raw.absorbers

    def among(absorber: Absorber, wavelengths: Sequence[float]) -> bool:
        apart = physics.LIGHT_KMS * np.log(np.divide(wavelengths, absorber.wavelength))
        return bool((np.abs(apart) < _SAME_KMS).any())

    def masked(absorber: Absorber) -> bool:
        likely = options.find_absorbers and absorber.probability >= options.absorber_probability
        wanted = likely or absorber in raw.absorbers or among(absorber, options.accept_absorbers)
        return wanted and not among(absorber, options.reject_absorbers)

    listed = [each.wavelength for each in raw.absorbers]
    every = sorted([*raw.absorbers, *(each for each in found if not among(each, listed))])
    return tuple(each._replace(masked=masked(each)) for each in every)


def metal_odds(absorbers: Sequence[Absorber], velocity: Array) -> Array:
    """The odds on a metal line at each `velocity`, raised where these absorbers have theirs."""
    odds = np.ones(len(velocity))
    for each in absorbers:
        places = physics.velocity(each.wavelength) + metals.DAMPED_OFFSETS_KMS
        nearest = np.abs(velocity[:, None] - places).min(axis=1)
        odds += max(each.probability, each.masked) * metals.known_odds(nearest)
    return odds


def outflows(draft: Draft, found: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Speeds in km/s: a catalogue's, or else the network's."""
    listed = draft.raw.outflows_kms
    if known := [speeds for speeds in listed if np.isfinite(speeds).all()]:
        return known
    if listed:
        return list(found) or [_USUAL_OUTFLOW_KMS]
    wanted = draft.window.options.find_broad_absorption and not draft.raw.absorbers_masked
    return list(found) if wanted else []


def under(speeds: Sequence[tuple[float, float]], rest: Array) -> Array:
    """Where any of an outflow's lines absorbs, at these rest-frame Å."""
    covered = np.zeros(rest.shape, bool)
    for centre in lines.OUTFLOW if speeds else ():
        speed = physics.LIGHT_KMS * np.log(centre / rest)
        for slow, fast in speeds:
            covered |= (speed > slow - _MARGIN_KMS) & (speed < fast + _MARGIN_KMS)
    return covered
