"""Prepare a notebook for the widgets and the figures."""

from importlib import import_module

import holoviews as hv
import panel as pn


def extension(inline: bool = True) -> None:
    """Load the scripts that the widgets and figures need. Call it once, before showing any.

    They go into the notebook itself, so it needs no network but is about 7 MB larger when saved.
    With `inline=False` the browser fetches them from Bokeh's and Panel's servers.
    """
    import_module("panel.models.esm")  # Panel loads the scripts of the models it has seen.
    pn.config.inline = inline  # type: ignore[misc]
    hv.extension("bokeh", inline=inline, logo=False)
