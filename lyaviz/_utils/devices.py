"""Where torch computes. Importing this loads torch."""

import torch


def choose_device(name: str) -> torch.device:
    """With "auto", it is a GPU if torch finds one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, RuntimeError, ImportError):
        raise ValueError(f"the device {name!r} is not available to this build of torch") from None
