"""The unfolding dashboard: `panel serve apps/unfolding.py`. Its header leads to the other apps."""

from lyaviz.ui.server import app

app("unfolding").servable()
