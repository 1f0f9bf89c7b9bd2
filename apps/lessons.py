"""The guided lessons: `panel serve apps/lessons.py`, or `lyaviz explore` for every app."""

from lyaviz.ui.lessons import app

app().servable()
