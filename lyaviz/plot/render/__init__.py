"""How a `Chart` is drawn: in a live Bokeh figure, in HoloViews, or in a file."""
