"""Prepare a notebook for the widgets and the figures."""

import sys
from importlib import import_module

import holoviews as hv
import panel as pn

# In a notebook Panel sends the kernel's own changes back to it. That doubles the traffic, and two
# views of one slider then hand each other old values for ever.
_NO_ECHO = """
(function patch() {
  const manager = window.Bokeh?.Panel?.CommManager?.prototype
  if (!manager) return setTimeout(patch, 100)
  const report = manager._document_changed
  manager._document_changed = function (event) {
    if (event.sync !== false) report.call(this, event)
  }
})()
"""


def extension(inline: bool = True) -> None:
    """Load the scripts that the widgets and figures need. Call it once, before showing any.

    They go into the notebook itself, so it needs no network but is about 7 MB larger when saved.
    With `inline=False` the browser fetches them from Bokeh's and Panel's servers.
    """
    import_module("panel.models.file_dropper")  # Panel loads the scripts of the models it has seen.
    pn.config.inline = inline  # type: ignore[misc]
    hv.extension("bokeh", inline=inline, logo=False)
    if "ipykernel" in sys.modules:
        from IPython.display import Javascript, display

        display(Javascript(_NO_ECHO))
