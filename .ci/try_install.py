"""Use an installed lyaviz as a new user would: reconstruct a spectrum, and open every app."""

import socket
import subprocess
from importlib import import_module
from urllib.request import ProxyHandler, build_opener

from astropy.table import Table

import lyaviz
from lyaviz.mocks.quasar import simulate_quasar

assert "site-packages" in lyaviz.__file__, lyaviz.__file__

raw = simulate_quasar(z_qso=3.2, snr=5).raw
Table({"wavelength": raw.wavelength, "flux": raw.flux, "error": raw.noise}).write("quasar.csv")
subprocess.check_call(["lyaviz", "reconstruct", "quasar.csv", "--z-qso", "3.2", "-o", "tau.fits"])
table = Table.read("tau.fits", hdu="TAU")
clear = table[~table["mask"]]
assert len(clear) > 100
assert (clear["tau_lo68"] < clear["tau_hi68"]).all()

APPS = "explorer", "tomography", "unfolding", "lessons"
for app in APPS:  # A server sends each page empty, and builds this afterwards.
    assert import_module(f"lyaviz.ui.{app}.dashboard").view().get_root().children, app

with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
command = ["lyaviz", "explore", "--no-browser", "--port", str(port)]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        assert "lyaviz is at" in server.stdout.readline()
        for app in APPS:
            page = build_opener(ProxyHandler({})).open(f"http://localhost:{port}/{app}", timeout=60)
            assert b'href="?app=lessons"' in page.read(), app
    finally:
        server.terminate()
print("The installed package reconstructs a spectrum and serves its four apps.")
