"""From many sightlines to a 3D map, by Wiener filtering.

tomography(spectra)                   a `Map` of flux contrast and density, with errors
write_map, read_map                   that map as FITS, with a WCS
wiener(xyz, delta, noise, …)          dachshund's filter, for any pixel positions
read_pixels, write_pixels, write_raw  dachshund's files
"""

from lyaviz.maps.cube import Map
from lyaviz.maps.dachshund import read_pixels, read_raw, wiener, write_pixels, write_raw
from lyaviz.maps.files import read_map, write_map
from lyaviz.maps.making import tomography

__all__ = [
    "Map",
    "read_map",
    "read_pixels",
    "read_raw",
    "tomography",
    "wiener",
    "write_map",
    "write_pixels",
    "write_raw",
]
