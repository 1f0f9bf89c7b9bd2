"""The guided lessons: `panel serve apps/lessons.py`. Its header leads to the other apps."""

from lyaviz.ui.server import app

app("lessons").servable()
