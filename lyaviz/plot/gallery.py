"""Each figure as a HoloViews object, for a notebook or a paper.

`results` is one result, or a list or a dict of them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lyaviz import methods
from lyaviz._utils import checks
from lyaviz.analysis import scores as measures
from lyaviz.analysis.scores import checked_truth
from lyaviz.plot.figures import along, learning, maps, mean_flux, raw, series, statistics, unfolding
from lyaviz.plot.render.static import holoviews
from lyaviz.plot.style import label_of
from lyaviz.records import Forest, Reconstruction, Spectra
from lyaviz.unfolding import emd

Results = Reconstruction | Iterable[Reconstruction] | Mapping[str, Reconstruction]
_ALONE = 300  # the height of a figure that stands by itself


def _listed(results: Results, shape: tuple[int, ...] | None = None) -> list[Reconstruction]:
    if isinstance(results, Reconstruction):
        results = [results]
    listed = list(results.values() if isinstance(results, Mapping) else results)
    for result in listed:
        if not isinstance(result, Reconstruction):
            raise ValueError(f"expected results of lyaviz.reconstruct, not {result!r:.200}")
        if shape not in (None, result.shape):
            raise ValueError(f"{result.method}'s result is shaped {result.shape}, not {shape}")
    return listed


def _along(spectra: Spectra, results: Results, row: int, unit: str) -> along.Sightline:
    if checks.whole("row", row, 0) >= len(spectra):
        raise ValueError(f"there is no row {row} among {len(spectra)} sightlines")
    picked = [result[row] for result in _listed(results, spectra.shape)]
    return along.Sightline(spectra[row], picked, unit)


def sightline(
    spectra: Spectra, results: Results = (), row: int = 0, unit: str = "Mpc/h", log: bool = False
) -> hv.Layout:
    """Flux, τ, and the fractional error or the residuals, on one axis."""
    return holoviews(*_along(spectra, results, row, unit).stack(log))


def flux(spectra: Spectra, results: Results = (), row: int = 0, unit: str = "Mpc/h") -> hv.Overlay:
    """The observed flux, with the noise-free and the denoised flux where they are known."""
    return holoviews(replace(_along(spectra, results, row, unit).observed(), height=200))


def tau(
    spectra: Spectra, results: Results = (), row: int = 0, unit: str = "Mpc/h", log: bool = False
) -> hv.Overlay:
    """Each method's τ with its bands, over the truth if there is one."""
    return holoviews(_along(spectra, results, row, unit).tau(log))


def continuum(
    spectra: Spectra | Forest, results: Results = (), row: int = 0
) -> hv.Overlay | hv.Layout:
    """The continuum and its band over the raw flux, with the absorbers, and any results' τ below.

    A `Forest`, from `lyaviz.io.prepare`, also shows the flux beside the forest.
    """
    whole, spectra = (
        (spectra.raw, spectra.spectra) if isinstance(spectra, Forest) else (None, spectra)
    )
    sightline = _along(spectra, results, row, "Angstrom")
    upper = raw.chart(whole, sightline.spectra, title="".join(sightline.spectra.ids or ()))
    lower = replace(sightline.tau(log=True), xlim=upper.xlim, xlabel=upper.xlabel, height=200)
    return holoviews(upper, *[lower] * bool(sightline.results), width=900)


def lyman_series(
    spectra: Spectra, result: Reconstruction, row: int = 0, unit: str = "Angstrom"
) -> hv.Overlay:
    """The flux in each Lyman line, under what τ predicts. A small σ gives the fairest picture."""
    one = _along(spectra, result, row, unit)
    drawn = series.chart(one.spectra, one.results[0], unit, height=110 + 45 * spectra.lyman_lines)
    return holoviews(drawn, width=900)


def tau_eff(table: pd.DataFrame) -> hv.Overlay:
    """`lyaviz.tau_eff`'s table, with its errors, beside the published fit."""
    return _alone(mean_flux.chart(table))


def map_slice(cube: Any, index: int | None = None, across: bool = False) -> hv.Overlay:
    """One layer of a `Map`, along the sightlines or across them. By default the fullest.

    Red is dense, blue is empty, and grey is unconstrained.
    """
    count = cube.shape[2 if across else 1]
    if (
        checks.whole(
            "index", index := maps.fullest(cube.delta_flux, across) if index is None else index, 0
        )
        >= count
    ):
        raise ValueError(f"there is no layer {index} among {count}")
    plane = maps.Plane(cube.axes, across, index)
    marks = maps.sightlines(cube.layout.ends(cube.data), plane, cube.layout.smoothing / 2)
    title = f"{'distance' if across else 'y'} = {plane.place:.1f} h⁻¹ Mpc"
    tall = np.divide(*np.ptp(plane.limits(), axis=1)[::-1])
    height, width = int(np.clip(700 * tall, 110, 450)), int(np.clip(450 / tall, 250, 700))
    chart = maps.contrast(
        cube.delta_flux, plane, 3 * np.nanstd(cube.delta_flux), marks, title=title, height=height
    )
    return holoviews(chart, width=width)


def influence(
    spectra: Spectra, pixel: int, row: int = 0, unit: str = "Mpc/h", method: str = "posterior"
) -> hv.Overlay:
    """How a network's τ at `pixel` responds to the flux in every pixel."""
    one = _along(spectra, (), row, unit).spectra
    charts = along.Sightline(one, [methods.reconstruct(one, method)], unit)
    return holoviews(charts.influence({method: methods.influence(one, method, pixel)}, pixel))


def scatter(results: Results, truth: Any, log: bool = False) -> hv.Overlay | hv.Layout:
    """Estimated against true τ, as a density with its running median: a panel for each method."""
    true = checked_truth(truth)
    charts = [statistics.scatter(result, true, log) for result in _listed(results, true.shape)]
    columns = min(len(charts), 3)
    return holoviews(*charts, columns=columns, width=statistics.HEIGHT * columns)


def scores(table: pd.DataFrame, score: str = "rmse", published: Any = None) -> hv.Overlay:
    """Bars of "rmse" or "fractional" from `lyaviz.score`, beside `lyaviz.paper.published`."""
    return _alone(
        statistics.bars(table, checks.one_of("score", score, statistics.SCORES), published)
    )


def against_snr(tables: Mapping[float, pd.DataFrame], column: str = "rmse_all") -> hv.Overlay:
    """One column of `lyaviz.score`'s tables, which are given by S/N."""
    return _alone(statistics.against_snr(dict(sorted(tables.items())), column))


def histogram(results: Results, truth: Any = None) -> hv.Overlay:
    """The distribution of each method's τ, over the true one."""
    true = None if truth is None else checked_truth(truth)
    listed = _listed(results, None if true is None else true.shape)
    shares = {result.method: statistics.tau_shares(result.tau, result.mask) for result in listed}
    if true is not None:
        true = statistics.tau_shares(true, listed[0].mask if listed else np.isnan(true))
    return _alone(statistics.histogram(shares, true, {each.method: each.note for each in listed}))


def calibration(result: Reconstruction, truth: Any) -> hv.Overlay:
    """Claimed against actual coverage of the error bands, split by estimated τ."""
    return _alone(statistics.calibration(measures.calibration(result, truth), label_of(result)))


def flux_power(spectra: Spectra, result: Reconstruction | None = None) -> hv.Overlay:
    """The power of the observed flux, and of the denoised one, against eBOSS."""
    return _alone(statistics.flux_power(*statistics.powers(spectra, result)))


def unfolded(
    results: unfolding.Results,
    truth: ArrayLike | None = None,
    naive: ArrayLike | None = None,
    xlabel: str = "true value",
    ylabel: str = "estimate",
) -> Any:
    """One or several results with their error bars, over the truth and the naive histogram."""
    truth, naive = (None if v is None else np.asarray(v, float) for v in (truth, naive))
    return holoviews(
        unfolding.estimate_charts(results, truth, naive, xlabel=xlabel, ylabel=ylabel)[0]
    )


def refolded(results: unfolding.Results) -> Any:
    """The counts, with each result folded with the response again, and its χ²."""
    return holoviews(unfolding.refolded_chart(results))


def response(matrix: ArrayLike) -> Any:
    """A response matrix, such as `Problem.response`."""
    return holoviews(replace(unfolding.response_chart(matrix), height=400), width=400)


def convergence(results: unfolding.Results, truth: ArrayLike) -> Any:
    """The earth mover's distance to the truth against iteration. A dict names the curves."""
    curves = {
        name: emd(result.history, truth) for name, result in unfolding.by_name(results).items()
    }
    return holoviews(unfolding.distance_chart(curves))


def learning_curve(network: Any) -> Any:
    """The training and validation loss of a trained network, as a HoloViews object."""
    return holoviews(learning.loss_chart(network.history, network.settings.steps), width=420)


def _alone(chart: Any) -> hv.Overlay:
    return holoviews(replace(chart, height=_ALONE), width=420)
