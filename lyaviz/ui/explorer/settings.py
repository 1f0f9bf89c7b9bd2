"""Everything that a visitor can choose. A parameter's `doc` is its control's help."""

from typing import Any

import param

from lyaviz._utils import checks
from lyaviz.methods import METHODS
from lyaviz.physics import lyman, scenarios
from lyaviz.physics.spectrograph import Instrument
from lyaviz.plot.figures.along import UNITS
from lyaviz.preparation import Options
from lyaviz.ui.data.datasets import Setup
from lyaviz.ui.explorer.topics import TOPICS
from lyaviz.ui.kit.chart_pane import zoom_parameter


class _Methods(param.List):
    """Names in `METHODS` as it is now, which may have grown since this module was loaded."""

    def _validate_value(self, val: Any, allow_None: bool) -> None:
        super()._validate_value(val, allow_None)
        for name in val:
            checks.one_of("method", name, METHODS)


class _Masks(param.List):
    def _validate_value(self, val: Any, allow_None: bool) -> None:
        super()._validate_value(val, allow_None)
        Options(masks=val)


class _Wavelengths(param.List):
    def _validate_value(self, val: Any, allow_None: bool) -> None:
        super()._validate_value(val, allow_None)
        Options(accept_absorbers=val)


class Choices(param.Parameterized):
    """They are applied in this order, since the earlier ones bound the later."""

    source: Any = param.Selector(
        objects={
            "Simulated gas, true τ known": "mock",
            "Simulated cosmic web": "web",
            "Simulated raw quasars": "quasar",
        },
        label="Data",
        doc="Look at a mock whose true τ is known, at gas that gravity has shaped, at raw "
        "quasars, or at a file of your own.",
    )
    scenario: Any = param.Selector(
        objects={each.label: name for name, each in scenarios.SCENARIOS.items()},
        doc="How τ becomes flux. "
        + " ".join(
            f"{each.label} ({each.name}): {each.summary}." for each in scenarios.SCENARIOS.values()
        ),
    )
    sightline = param.Integer(0, bounds=(0, None), doc="Which sightline to show, counting from 0.")
    snr = param.Number(
        Setup.snr,
        bounds=scenarios.SURVEY.snr_range,
        label="S/N",
        doc="Signal over noise in each pixel. Moving it rescales the same noise draw.",
    )
    sigma = param.Number(
        Setup.sigma,
        bounds=(0, 1000),
        step=0.5,
        label="Smoothing σ (pixels)",
        doc="The width of the Gaussian that smooths the τ to be recovered.",
    )
    seed = param.Integer(0, bounds=(0, 2**31), doc="Draw other noise on the same sightlines.")
    z = param.Number(
        Setup.z,
        bounds=scenarios.SURVEY.medium.z_range,
        step=0.1,
        label="Redshift",
        doc="Redshift of the absorbing gas. Earlier gas is denser and absorbs more.",
    )
    resolution = param.Number(
        Instrument.resolution_kms,
        bounds=Instrument.resolution_range,
        step=5,
        label="Line spread (km/s)",
        doc="The Gaussian σ of the spectrograph's blur: about 70 for BOSS and 45 for DESI.",
    )
    lyman_lines = param.Integer(
        Setup.lyman_lines,
        bounds=(1, lyman.MOST),
        label="Lyman lines",
        doc="How many of hydrogen's lines to use, from Lyα on. The higher ones are weaker, and so "
        "measure τ where Lyα is black.",
    )
    rescale = param.Boolean(
        False, doc="Multiply the simulation's τ by the factor that gives the observed mean flux."
    )
    z_qso = param.Number(
        None,
        bounds=(0.01, 12),
        step=0.01,
        label="Quasar redshift",
        doc="Replaces the file's. The marked emission lines should sit on the spectrum's peaks.",
    )
    continuum_scale = param.Number(
        Options.continuum_scale,
        bounds=(0.01, 100),
        softbounds=(0.5, 1.5),
        step=0.01,
        doc="Raise or lower the continuum that the flux is divided by.",
    )
    continuum_tilt = param.Number(
        Options.continuum_tilt,
        bounds=(-0.5, 0.5),
        step=0.01,
        doc="Raise the continuum by this fraction at the window's red end, and lower its blue end.",
    )
    normalised: Any = param.Selector(
        objects={
            "Continuum: as the data show": None,
            "Flux is normalised": True,
            "Flux is not normalised": False,
        },
        doc="Whether the flux is already divided by its continuum.",
    )
    masks = _Masks(
        label="Masks (Å)",
        doc="Ranges of observed wavelength to leave out. Two clicks on the raw spectrum add one.",
    )
    find_absorbers = param.Boolean(
        Options.find_absorbers,
        label="Mask damped absorbers",
        doc="Find dense absorbers with broad wings, so that they do not pass for forest.",
    )
    accept_absorbers = _Wavelengths(doc="The Å of absorbers to mask, however unlikely they are.")
    reject_absorbers = _Wavelengths(doc="The Å of absorbers to leave as forest.")
    keep_redshift = param.Boolean(
        False,
        label="Insist on this redshift",
        doc="Use the stated redshift, even if the spectrum contradicts it.",
    )
    methods = _Methods(doc="The names of the methods to show.")
    weights = param.Parameter(
        doc="Your own network, or its file, in place of the shipped one; or a list of them."
    )
    unit: Any = param.Selector(
        objects={label: unit for unit, label in UNITS.items()},
        doc="Measure the sightline in comoving distance, velocity, wavelength or redshift.",
    )
    quantity = param.String(
        "tau",
        regex="^[a-z][a-z0-9_]*$",
        doc="Show τ, or the gas density that the network with bands infers from the same flux.",
    )
    log_tau = param.Boolean(
        False, doc="A logarithmic axis shows weak absorption as well as strong."
    )
    draws = param.Boolean(
        False, doc="Show a few whole curves of τ, each of which could have made this flux."
    )
    draw = param.Integer(0, bounds=(0, None), doc="Which of the possible curves to show.")
    panel: Any = param.Selector(
        objects={topic.label: name for name, topic in TOPICS.items()},
        doc="Which view lies under the sightline. Only that one is computed.",
    )
    pixel = param.Integer(
        256,
        bounds=(0, None),
        doc="The pixel whose τ is being explained. You can also click on the sightline.",
    )
    zoom = zoom_parameter()
    lower_zoom = zoom_parameter()


SETTINGS = [name for name in Choices.param if name not in ("name", "zoom", "lower_zoom")]
