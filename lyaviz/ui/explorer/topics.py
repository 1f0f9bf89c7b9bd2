"""The views under the sightline. Each runs on the worker thread, and so touches no widget."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from lyaviz import metrics
from lyaviz._utils.checks import Array, Refused
from lyaviz.methods import METHODS, default_sigma, influence, reconstruct
from lyaviz.physics import eboss, lyman, paper
from lyaviz.physics.scenarios import Scenario
from lyaviz.plot.chart import Chart, Limits
from lyaviz.plot.figures import along, raw, series, statistics, web
from lyaviz.plot.style import label_of, name_of
from lyaviz.records import Reconstruction, Spectra
from lyaviz.ui.data.analysis import Workbench
from lyaviz.ui.data.datasets import MOCK, Dataset, Setup, Simulation
from lyaviz.ui.data.quasars import Quasars
from lyaviz.ui.explorer.score_table import score_cells, score_table

_LINES_SHOWN = 4  # at least, so that the visitor sees what the next ones would add
_SWEEP = (1, 2.5, 5, 10, 20)  # S/N, besides the ends of a scenario's range


@dataclass(frozen=True)
class Question:
    """A snapshot of the state, which later changes to it cannot disturb."""

    bench: Workbench
    setup: Setup
    methods: tuple[str, ...]
    log_tau: bool
    unit: str
    pixel: int
    draw: int | None = None
    """The seed of the joint draws to show, if any."""
    quantity: str = "tau"
    view: Limits | None = None
    """The stretch of the sightline that the visitor has zoomed to."""

    def measure(self, how: Callable[..., Any], *more: Any) -> dict[str, Any]:
        return self.bench.measure(how, self.setup.sample, self.methods, *more)

    def posterior(self, how: Callable[..., Any]) -> Any:
        found = replace(self, methods=("posterior",)).measure(how)
        if "posterior" not in found:
            raise self.bench.analysis(self.setup.sample).refusals(["posterior"])["posterior"]
        return found["posterior"]

    @property
    def posterior_label(self) -> str:
        return name_of("posterior", self.posterior(_note))

    @property
    def size(self) -> str:
        """Such as "256 sightlines"."""
        if not (counts := self.measure(_count)):
            raise Refused("turn on a method that can serve these spectra")
        count = max(counts.values())
        return f"{count} sightlines" if count > 1 else "this sightline"


@dataclass(frozen=True)
class Content:
    charts: Mapping[str, Chart] = field(default_factory=dict)
    remark: str = ""
    table: str = ""
    """HTML, in which all text is escaped."""
    cells: pd.DataFrame | None = None
    """The same table as plain text, for a saved figure."""


@dataclass(frozen=True)
class Topic:
    label: str
    answer: Callable[[Question], Content]
    suits: Callable[[Dataset, Scenario], bool] = lambda dataset, scenario: dataset.has_truth

    def checked(self, question: Question) -> Content:
        if not self.suits(question.setup.dataset, question.setup.scenario):
            raise Refused(f"the {self.label} view does not apply to these spectra")
        return self.answer(question)


def _count(result: Reconstruction, spectra: Spectra) -> int:
    return len(spectra)


def _note(result: Reconstruction, spectra: Spectra) -> str:
    return result.note


def _scatter(result: Reconstruction, spectra: Spectra, log: bool) -> Chart:
    return statistics.scatter(result, spectra.truth, log)


def scatter(question: Question) -> Content:
    question = replace(question, setup=replace(question.setup, halved=True))
    return Content(
        question.measure(_scatter, question.log_tau),
        f"The pixels of {question.size}. The dashed line is a perfect estimate, and the solid "
        "one the running median.",
    )


def _published(setup: Setup) -> pd.DataFrame | None:
    matches = (setup.dataset, setup.scenario.name, setup.sigma) == (
        MOCK,
        paper.SCENARIO,
        paper.SIGMA,
    )
    return paper.published(setup.snr) if matches else None


def scores(question: Question) -> Content:
    table = question.bench.scores(question.setup, question.methods)
    published = _published(question.setup)
    heavy_tailed = question.setup.scenario.medium.heavy_tailed
    shown = ("mae_log",) if heavy_tailed else statistics.SCORES
    charts = {score: statistics.bars(table, score, published) for score in shown}
    remark = (
        f"Over {question.size}, so a few peaks dominate the RMSE. Bands are scored by their median."
    )
    if heavy_tailed:
        remark += " Here they swamp it, since no flux can measure them: compare |Δ ln τ|."
    if published is not None:
        remark += " Brackets and dots are Deep Forest's values."
    bare = {name: replace(chart, legend=False) for name, chart in charts.items()}
    return Content(bare, remark, score_table(table, published), score_cells(table, published))


def against_snr(question: Question) -> Content:
    steps = sorted({*_SWEEP, *question.setup.scenario.snr_range})
    setups = {snr: replace(question.setup, snr=snr) for snr in steps}
    ours = {snr: question.bench.scores(each, question.methods) for snr, each in setups.items()}
    theirs = {snr: found for snr in steps if (found := _published(setups[snr])) is not None}
    # Under a heavy tail, the RMSE over all pixels is that of one absorber, whatever the S/N.
    unbounded = () if question.setup.scenario.medium.heavy_tailed else ("rmse_all",)
    charts = {
        column: statistics.against_snr(ours, column, theirs, question.setup.snr)
        for column in (*unbounded, "rmse_low", "mae_log")
    }
    size = replace(question, setup=setups[steps[0]]).size
    return Content(charts, f"Over {size}." + " Points are Deep Forest's values." * bool(theirs))


def _shares(result: Reconstruction, spectra: Spectra) -> list[Array | None]:
    both = result.tau, spectra.truth
    return [None if tau is None else statistics.tau_shares(tau, spectra.mask) for tau in both]


def histogram(question: Question) -> Content:
    size, found = question.size, question.measure(_shares)
    truth, shares = next(iter(found.values()))[1], {name: pair[0] for name, pair in found.items()}
    return Content(
        {"histogram": statistics.histogram(shares, truth, question.measure(_note))},
        f"Over {size}. Estimates of single pixels shrink towards the mean and so miss the high "
        "tail; the Unfolding page recovers it.",
    )


def _calibration(result: Reconstruction, spectra: Spectra) -> pd.DataFrame:
    return metrics.calibration(result, spectra.truth)


def calibration(question: Question) -> Content:
    table = question.posterior(_calibration)
    charts = {f"{level}": statistics.coverage_bars(table, level) for level in (0.68, 0.95)}
    return Content(
        {"curves": statistics.calibration(table, question.posterior_label), **charts},
        "How often the bands hold the true τ, split by the estimate. Honest bands follow "
        "the diagonal; neighbouring pixels are alike, so rare ranges of τ scatter widely.",
    )


def _influence(result: Reconstruction, spectra: Spectra, pixel: int, setup: Setup) -> Array:
    return influence(spectra, result.method, pixel, result.sigma, setup.network_for(result.method))


def influences(question: Question) -> Content:
    setup, spectra = question.setup, question.bench.analysis(question.setup).spectra
    pixel = min(question.pixel, spectra.shape[1] - 1)
    networks = [name for name in question.methods if METHODS[name].influence]
    if not (gradients := question.bench.measure(_influence, setup, networks, pixel, setup)):
        raise Refused("turn on a network that can serve this spectrum")
    results = list(question.bench.analysis(setup).results(gradients).values())
    sightline = along.Sightline(spectra, results, question.unit, subject=setup.subject)
    return Content(
        {"influence": sightline.influence(gradients, pixel, height=145)},
        "How each network's τ at the marked pixel answers a small rise in each pixel's flux. "
        "Click on the sightline to pick another.",
    )


def _powers(result: Reconstruction, spectra: Spectra) -> tuple[dict[str, Any], float]:
    return statistics.powers(spectra, result)


def flux_power(question: Question) -> Content:
    curves, z = question.posterior(_powers)
    if isinstance(dataset := question.setup.dataset, Simulation):
        lines = dataset.lines(question.setup.sample)
        curves = {**curves, "true": metrics.flux_power(np.exp(-lines.tau), lines.pixel_kms)}
    return Content(
        {"power": statistics.flux_power(curves, z)},
        f"The points ({eboss.CREDIT}) are those nearest to z = {z:.1f}. They are corrected for "
        "noise and line spread, so only the true flux should follow them.",
    )


def _residuals(result: Reconstruction, spectra: Spectra) -> Chart:
    return replace(
        statistics.residual_histogram(along.residuals(spectra, result)), title=label_of(result)
    )


def agreement(question: Question) -> Content:
    charts = {"residuals": question.posterior(_residuals)}
    analysis = question.bench.analysis(question.setup.sample)
    others = analysis.results(["posterior", *question.methods])
    reference = others.pop("posterior").tau
    for name, result in others.items():
        charts[name] = statistics.scatter(
            result, reference, question.log_tau, "τ of the network with bands"
        )
    return Content(
        charts,
        "With no true τ, compare the residuals with pure noise (they are a little narrower, since "
        "the denoised flux was fitted to them), and the methods with each other.",
    )


def raw_spectrum(question: Question) -> Content:
    setup, quasars = question.setup, cast(Quasars, question.setup.dataset)
    spectrum, forest = quasars.raw(setup.row), None
    with suppress(Refused):  # The sightline panel gives the reason.
        forest = quasars.forest(setup)
    notes = tuple(map(str, (forest or spectrum).notes)) + (f"flux is in {spectrum.unit}",) * bool(
        spectrum.unit
    )
    continuum = quasars.true_continuum(setup.row)
    return Content(
        {
            "raw": raw.chart(
                forest.raw if forest else spectrum,
                forest.spectra if forest else None,
                continuum,
                subject=setup.subject,
                height=175,
            )
        },
        " ".join(f"{note[:1].upper()}{note[1:]}." for note in notes),
    )


def cosmic_web(question: Question) -> Content:
    setup, spectra = question.setup, question.bench.analysis(question.setup).spectra
    x = spectra.axis(question.unit)
    half, lines = (x[1] - x[0]) / 2, cast(Simulation, setup.dataset).whole(setup)
    frame = {"xlabel": along.AXES[question.unit], "height": 158}
    return Content(
        {"web": web.chart(lines, setup.row or 0, (x[0] - half, x[-1] + half), **frame)},
        "The gas around this sightline, darker where it is denser, and moved by its own velocity "
        "as its absorption is. Click on it to pick another sightline.",
    )


def lyman_series(question: Question) -> Content:
    setup = question.setup
    spectra = setup.dataset.spectra(replace(setup, lyman_lines=lyman.MOST))
    if spectra.series is None:
        raise Refused("this spectrum does not reach as far to the blue as its forest's Lyβ")
    # Smoothing spreads a strong line's τ over pixels that are not black, so the least is used.
    finest = default_sigma(replace(spectra, sigma=None)) / setup.scenario.sigma
    told = spectra.with_lyman_lines(setup.lyman_lines)
    result = reconstruct(told, sigma=finest, weights=setup.network_for("posterior"))
    frame: dict[str, Any] = {"subject": setup.subject, "zoom": False, "height": 170}
    frame |= {"xlim": question.view} if question.view else {}
    shown = spectra.with_lyman_lines(max(setup.lyman_lines, _LINES_SHOWN))
    return Content(
        {"series": series.chart(shown, result, question.unit, told.lyman_lines, **frame)},
        "The same gas in each line. Nearer gas darkens the higher ones further, and smoothing "
        "widens the troughs that τ predicts. Drag across the sightline to zoom.",
    )


TOPICS = {
    "scatter": Topic("Scatter", scatter),
    "web": Topic("Cosmic web", cosmic_web, lambda dataset, _: dataset.has_web),
    "raw": Topic("Raw spectrum", raw_spectrum, lambda dataset, _: isinstance(dataset, Quasars)),
    "series": Topic(
        "Lyman series",
        lyman_series,
        lambda data, scenario: "lyman_lines" in data.controls(scenario),
    ),
    "agreement": Topic("Agreement", agreement, lambda dataset, _: not dataset.has_truth),
    "scores": Topic("Scores", scores),
    "snr": Topic(
        "Error and S/N", against_snr, lambda data, scenario: "snr" in data.controls(scenario)
    ),
    "histogram": Topic("Histogram", histogram, lambda *_: True),
    "calibration": Topic("Calibration", calibration),
    "influence": Topic("Influence", influences, lambda *_: True),
    "power": Topic("Flux power", flux_power, lambda _, scenario: scenario.instrument is not None),
}
