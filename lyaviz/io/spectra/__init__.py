"""One file per spectrum format, and `recognition`, which tells them apart by their content.

A FITS format pairs `recognises(hdus)` with `read(hdus, source, stated)`.
"""
