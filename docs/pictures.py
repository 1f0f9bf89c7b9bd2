"""`PYTHONPATH=. python docs/pictures.py` retakes the manual's pictures."""

from pathlib import Path

import lyaviz
from lyaviz.mocks.quasar import simulate_quasar
from lyaviz.ui import State
from tests import browser

IMAGES = Path(__file__).with_name("images")
# Each screenshot's query, the plots to wait for, and the part of a 1440 × 900 page that it shows.
SCREENSHOTS = {
    "explorer": ("sightline=187", 8, (0, 0, 1440, 900)),
    "gas": ("app=lessons&lesson=1", 2, (500, 162, 925, 678)),
    "saturation": ("app=lessons&lesson=2", 2, (500, 162, 925, 386)),
    "map": ("app=tomography", 2, (305, 55, 1120, 455)),
}


def screenshots():
    script = browser.APPS / "explorer.py"
    with browser.chromium() as chromium, browser.panel_serve(script) as server:
        for name, (query, plots, box) in SCREENSHOTS.items():
            page = browser.visit(chromium, f"{server.url}/explorer?{query}", plots=plots)
            page.wait_for_timeout(4000)
            clip = dict(zip(("x", "y", "width", "height"), box, strict=True))
            page.screenshot(path=IMAGES / f"{name}.png", clip=clip)
            page.close()


def figures():
    state = State(sightline=187)
    bands = lyaviz.plot.tau(state.spectra, state.results["posterior"])
    lyaviz.plot.save(bands, IMAGES / "bands.png", overwrite=True)
    spectra = lyaviz.read_spectra(simulate_quasar(z_qso=3.2, snr=8, seed=1).raw)
    quasar = lyaviz.plot.continuum(spectra, lyaviz.reconstruct(spectra))
    lyaviz.plot.save(quasar, IMAGES / "quasar.png", overwrite=True)


if __name__ == "__main__":
    screenshots()
    figures()
