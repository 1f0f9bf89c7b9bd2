"""The baseline for starting up: a Panel app of one empty plot. Served by speed_opening.py."""

import panel as pn
from bokeh.plotting import figure

pn.extension()
plot = figure()
plot.line([], [])
pn.pane.Bokeh(plot).servable()
