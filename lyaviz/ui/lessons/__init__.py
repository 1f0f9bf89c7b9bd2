"""Guided lessons of one screen each. A lesson is one file here and one entry in `LESSONS`."""

from lyaviz.ui.lessons.course import LESSONS, Lessons, app

__all__ = ["LESSONS", "Lessons", "app"]
