"""Figures of unfolding."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils.checks import Array
from lyaviz.plot import chart, style
from lyaviz.plot.chart import Chart
from lyaviz.unfolding import Unfolded

COLOURS = {"ibu": style.BLUE, "run": style.GREEN, "dsea": style.VERMILION}
_PALETTE = (style.VERMILION, style.ORANGE, style.PURPLE, style.SKY, style.GREEN, style.BLUE)

Results = Unfolded | Iterable[Unfolded] | Mapping[str, Unfolded]


def estimate_charts(
    results: Results,
    truth: Array | None = None,
    naive: Array | None = None,
    edges: Array | None = None,
    iteration: int | None = None,
    xlabel: str = "true value",
    ylabel: str = "estimate",
) -> list[Chart]:
    """Estimates with error bars and, given the `truth`, a second chart of their ratio to it.

    With `iteration`, IBU and DSEA are shown as they were then. RUN always shows its solution.
    """
    named = by_name(results)
    if edges is None:
        edges = next(iter(named.values())).edges
    if edges is None or not np.isfinite(edges).all():
        edges, xlabel = np.arange(len(next(iter(named.values())).estimate) + 1) - 0.5, "true bin"
    logx = edges[0] > 0 and edges[-1] > 10 * edges[0] and np.ptp(np.diff(edges)) > 1e-6 * edges[-1]

    def layers(divisor: Any, labelled: bool) -> dict[str, chart.Layer]:
        drawn = {}
        for name, values, dashed in (("truth", truth, False), ("naive histogram", naive, True)):
            if values is not None:
                look = {"colour": style.ORANGE, "dashed": True} if dashed else {"width": 2.25}
                drawn[name] = chart.steps(edges, values / divisor, label=name * labelled, **look)
        for number, (name, result) in enumerate(named.items()):
            share = 0.5 + 0.6 * (number - (len(named) - 1) / 2) / max(len(named), 3)
            low, high = edges[:-1], edges[1:]
            x = low * (high / low) ** share if logx else low + share * (high - low)
            y, error = (values / divisor for values in result.at(iteration))
            colour = _colour(name, number)
            drawn[f"{name} errors"] = chart.errorbars(
                x, y, np.where(np.isnan(y), 0, error), colour=colour
            )
            drawn[name] = chart.points(x, y, colour=colour, label=_label(name) * labelled)
        return drawn

    # The limits come from what no slider moves, if there is any such thing.
    steady = [truth] if truth is not None else [result.estimate for result in named.values()]
    values = np.concatenate(steady)
    ylim = chart.padded(values[values > 1e-6 * np.nanmax(values)], log=True, margin=0.12)
    frame: dict[str, Any] = {"xlabel": xlabel, "xlim": (edges[0], edges[-1]), "logx": bool(logx)}
    frame["xticks"] = _round_ticks(edges[0], edges[-1]) if logx else None
    charts = [Chart(layers(1, True), ylabel=ylabel, ylim=ylim, logy=True, height=262, **frame)]
    if truth is not None:
        ratios = layers(np.where(truth > 0, truth, np.nan), False)
        charts.append(Chart(ratios, ylabel="÷ truth", ylim=(0, 2), height=160, **frame))
    return charts


def refolded_chart(results: Results, height: int = 260) -> Chart:
    """Each result, folded with the response again, against the counts that it is to explain."""
    fits = {name: result.fit for name, result in by_name(results).items() if result.fit}
    layers, ylim = {}, None
    for number, (name, fit) in enumerate(fits.items()):
        look = {
            "colour": _colour(name, number),
            "label": f"{_label(name)}: χ² {fit.chi2:.3g} / {fit.dof:.0f}",
        }
        layers[f"{name} refolded"] = chart.steps(
            np.arange(len(fit.counts) + 1) - 0.5, fit.refolded, **look
        )
    for fit in list(fits.values())[:1]:
        x, ylim = (
            np.arange(len(fit.counts)),
            chart.padded(np.maximum(fit.counts, 0.5), log=True, margin=0.1),
        )
        layers["errors"] = chart.errorbars(x, fit.counts, fit.errors, width=1)
        layers["counts"] = chart.points(x, fit.counts, width=1.1, label="data")
    return Chart(
        layers,
        "Refolded against the data",
        "observed bin",
        "counts",
        ylim=ylim,
        logy=True,
        height=height,
    )


def response_chart(response: ArrayLike) -> Chart:
    """The response as an image, whose shade goes as the square root of the probability."""
    matrix = np.asarray(response, float)
    if matrix.ndim != 2 or not matrix.max(initial=0) > 0:
        raise ValueError("a response is a matrix of probabilities, (observed bins, true bins)")
    y, x = ((-0.5, size - 0.5) for size in matrix.shape)
    shades = chart.image(np.sqrt(matrix / matrix.max()), x, y, colour=style.BLUE)
    title = "Response: P(observed bin | true bin)"
    return Chart({"response": shades}, title, "true bin", "observed bin", x, y, zoom=False)


def distance_chart(
    curves: Mapping[str, Array],
    levels: Mapping[str, float] | None = None,
    iteration: int | None = None,
    title: str = "",
) -> Chart:
    """Distances to the truth: `curves` by iteration, and `levels` that have no iterations."""
    last = max((len(curve) - 1 for curve in curves.values()), default=1)
    layers = {}
    for name, level in (levels or {}).items():
        look = {"colour": COLOURS.get(name, style.ORANGE), "dashed": True, "label": _label(name)}
        layers[f"{name} distance"] = chart.line([0, last], level, **look)
    for number, (name, curve) in enumerate(curves.items()):
        look = {"colour": _colour(name, number), "label": _label(name)}
        layers[f"{name} distance"] = chart.line(np.arange(len(curve)), curve, **look)
    if iteration is not None:
        layers["iteration"] = chart.rule(x=iteration, width=1.5)
    drawn = Chart(layers, title, "iteration", "distance to truth (bins)", (0, last), logy=True)
    return replace(drawn, yticks=_round_ticks(*drawn.limits("y")))


def _round_ticks(low: float, high: float) -> dict[float, str] | None:
    """Three or more ticks for a logarithmic axis too short to show many powers of ten."""
    for digits in ([1, 2, 5], range(1, 10), np.arange(10, 100) / 10):
        ticks = np.outer(10.0 ** np.arange(-12, 12), digits).ravel()
        inside = ticks[(ticks >= low * 0.999) & (ticks <= high * 1.001)].tolist()
        if len(inside) >= 3:
            break
    return {tick: f"{tick:g}" for tick in inside} if 3 <= len(inside) <= 10 else None


def by_name(results: Results) -> dict[str, Unfolded]:
    if isinstance(results, Mapping):
        return dict(results)
    named: dict[str, Unfolded] = {}
    for result in [results] if isinstance(results, Unfolded) else results:
        if not isinstance(result, Unfolded):
            raise ValueError(f"expected results of unfolding, not {type(result).__name__}")
        taken = result.method in named
        named[f"{result.method} {len(named) + 1}" if taken else result.method] = result
    return named


def _colour(name: str, number: int) -> str:
    return COLOURS.get(name, _PALETTE[number % len(_PALETTE)])


def _label(name: str) -> str:
    return name.upper() if name in COLOURS else name
