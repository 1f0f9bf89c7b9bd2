"""One file per spectrum format. A FITS format pairs `recognises(hdus)` with `read(hdus, …)`."""
