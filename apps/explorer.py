"""The explorer: `panel serve apps/explorer.py`. Its header leads to the other apps."""

from lyaviz.ui.server import app

app("explorer").servable()
