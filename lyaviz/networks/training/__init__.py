"""Training: the loop, and a task for each kind of network. Inference imports none of it."""

from lyaviz.networks.training.trainer import Trainer, train

__all__ = ["Trainer", "train"]
