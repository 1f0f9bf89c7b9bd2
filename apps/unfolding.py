"""The unfolding dashboard: `panel serve apps/unfolding.py`, or `lyaviz explore` for every app."""

from lyaviz.ui.unfolding import app

app().servable()
