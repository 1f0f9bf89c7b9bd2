"""Figures as HoloViews objects, which compose with `+` and `*` and export with `save`."""
