"""The 3D map: `panel serve apps/tomography.py`. Its header leads to the other apps."""

from lyaviz.ui.server import app

app("tomography").servable()
