"""What a simulation's file gives."""

from typing import Any

from lyaviz.physics import redshift_space

Found = dict[str, Any]
"""Arguments of `Sightlines`, as far as the file gives them."""


def in_box(tau: Any, z: float, box_mpc_h: float, kms_per_mpc_h: float) -> Found:
    pixel_kms = box_mpc_h * kms_per_mpc_h / tau.shape[-1]
    return {"tau": tau, "pixel_kms": pixel_kms, "z": z, "box_mpc_h": box_mpc_h}


def with_fields(found: Found, fields: dict[str, Any]) -> Found:
    """Real-space fields that include density and velocity are moved to the pixels of their τ."""
    if {"density", "velocity"} <= fields.keys():
        carried = {name: values for name, values in fields.items() if name != "density"}
        fields = redshift_space.moved(
            fields["density"], fields["velocity"], found["pixel_kms"], carried
        )
    return found | {"fields": fields}
