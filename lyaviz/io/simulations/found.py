"""What a simulation's file gives."""

from typing import Any

Found = dict[str, Any]
"""Arguments of `Sightlines`, as far as the file gives them."""


def in_box(tau: Any, z: float, box_mpc_h: float, kms_per_mpc_h: float) -> Found:
    pixel_kms = box_mpc_h * kms_per_mpc_h / tau.shape[-1]
    return {"tau": tau, "pixel_kms": pixel_kms, "z": z, "box_mpc_h": box_mpc_h}
