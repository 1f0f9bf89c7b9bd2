"""The explorer: `panel serve apps/explorer.py`, or `lyaviz explore` for every app."""

from lyaviz.ui.explorer.dashboard import app

app().servable()
