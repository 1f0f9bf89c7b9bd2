"""Load torch and the shipped networks behind the first page that a server draws."""

import threading

from lyaviz.methods import METHODS
from lyaviz.ui.data.analysis import Analysis
from lyaviz.ui.data.datasets import MOCK, Setup

done = threading.Event()


def warm_up() -> None:
    """Run every method once. It takes about a second, nearly all of it to import torch."""
    try:
        Analysis(Setup(MOCK)).results(METHODS)
    finally:
        done.set()
