"""Guided lessons of one screen each. A lesson is one file here and one entry in `LESSONS`."""

from lyaviz.ui.lessons.dashboard import LESSONS, Lessons

__all__ = ["LESSONS", "Lessons"]
