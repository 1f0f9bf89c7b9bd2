"""Charts that sum up many pixels."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lyaviz import metrics, physics
from lyaviz._utils.checks import Array
from lyaviz.physics import eboss
from lyaviz.plot import chart
from lyaviz.plot.chart import Chart, Layer, Limits, boxes, line, points, rule, steps
from lyaviz.plot.style import (
    BLUE,
    FAINT,
    GREEN,
    INK,
    ORANGE,
    PURPLE,
    VERMILION,
    colour_of,
    label_of,
    name_of,
)
from lyaviz.records import Reconstruction, Spectra

HEIGHT = 178
GROUPS = {"all": "all τ", "high": "τ ≥ 2", "low": "τ < 2"}
SCORES = {"rmse": "RMSE", "fractional": "fractional error"}
_CELLS = 64
_TAU_EDGES = np.geomspace(0.01, 100, 41)


def scatter(
    result: Reconstruction, against: Array, log: bool = False, xlabel: str = "true τ"
) -> Chart:
    """The density of a method's τ against another, with the 1:1 line and the running median."""
    good = ~result.mask if result.mask.any() else np.s_[:]
    x, y = against[good].ravel(), result.tau[good].ravel()
    top = float(np.clip(np.ceil(np.quantile(x[:: x.size // 20_000 | 1], 0.999)), 4, 16))
    limits: Limits = (0.02, 50) if log else (0, top)
    side = _CELLS + 2
    cells = _cells(y, limits, log) * side + _cells(x, limits, log)
    counts = np.bincount(cells, minlength=side**2).reshape(side, side)[:, 1:-1]
    shade = (np.log1p(counts[1:-1]) / np.log1p(max(counts[1:-1].max(), 1))) ** 0.8
    edges = (np.geomspace if log else np.linspace)(*limits, _CELLS + 1)
    colour = colour_of(result.method)
    density = chart.image(shade, limits, limits, colour=colour)
    layers = {
        result.method: density
        if x.size > 2000
        else points(x, y, colour=colour, alpha=0.5, width=1),
        "equal": line(limits, limits, colour=FAINT, width=1, dashed=True),
        "median": line(*_running_median(counts, edges), width=2.5),
    }
    return _small(
        layers, title=label_of(result), xlabel=xlabel, ylabel="estimated τ",
        xlim=limits, ylim=limits, logx=log, logy=log,
    )  # fmt: skip


def _cells(values: Array, limits: Limits, log: bool) -> Array:
    """The index of each value's cell, from 1. The first and the last gather what lies outside."""
    low, high = np.log(limits).tolist() if log else limits
    position = np.log(np.maximum(values, 1e-9)) if log else values
    return np.clip((position - low) * (_CELLS / (high - low)) + 1, 0, _CELLS + 1).astype(np.int16)


def _running_median(counts: Array, edges: Array, width: int = 4) -> Array:
    """The median (x, y) of each group of `width` columns that holds enough pixels."""

    def median(shares: Array, bounds: Array) -> float:
        return np.interp(shares.sum() / 2, np.cumsum([0, *shares]), bounds)

    rows = np.pad(edges, 1, "edge")
    groups = ((start, counts[:, start : start + width]) for start in range(0, _CELLS, width))
    medians = [
        (median(part.sum(axis=0), edges[start : start + width + 1]), median(part.sum(axis=1), rows))
        for start, part in groups
        if part.sum() >= 20
    ]
    return np.reshape(medians, (-1, 2)).T


def bars(scores: pd.DataFrame, score: str = "rmse", published: pd.DataFrame | None = None) -> Chart:
    """One of `SCORES` for all, high and low τ, or one column alone. Marks are published values."""
    columns = [f"{score}_{group}" for group in GROUPS] if score in SCORES else [score]
    groups = list(GROUPS.values()) if score in SCORES else [""]
    width, layers = 0.8 / max(len(scores), 1), {}
    for place, (method, values) in enumerate(scores[columns].iterrows()):
        left = np.arange(len(groups)) - 0.4 + place * width
        right, style = left + 0.9 * width, {"colour": colour_of(method), "alpha": 0.75}
        layers[method] = boxes(
            left, right, 0, values, label=name_of(method, scores.note.iloc[place]), **style
        )
        if published is not None and method in published.index and columns[0] in published:
            marks = published.loc[method, columns]
            layers[f"{method}:paper"] = points((left + right) / 2, marks, label="Deep Forest")
    top = Chart(layers).limits("y")[1]
    frame = {"xticks": dict(enumerate(groups)), "xlim": (-0.5, len(groups) - 0.5), "ylim": (0, top)}
    return _small(layers, ylabel=SCORES.get(score) or _column_label(score), **frame)


def _column_label(column: str) -> str:
    score, _, group = column.partition("_")
    others = {"mae_log": "mean |Δ ln τ|", "crps": "CRPS"}
    return f"{SCORES[score]}, {GROUPS[group]}" if score in SCORES else others.get(column, column)


def against_snr(
    scores: Mapping[float, pd.DataFrame],
    column: str = "rmse_all",
    published: Mapping[float, pd.DataFrame] | None = None,
    now: float | None = None,
) -> Chart:
    """One column of `lyaviz.score`'s table at each S/N, with published values as points."""
    layers = {} if now is None else {"now": rule(x=now)}
    table = pd.concat(scores)
    ours, notes = table[column].unstack(sort=False), table.note.groupby(level=1).max()
    theirs = pd.concat(published).get(column) if published else None
    for method, values in ours.items():
        style = {"colour": colour_of(method)}
        layers[method] = line(values.index, values, label=name_of(method, notes[method]), **style)
        if theirs is not None and method in theirs.index.levels[1]:
            marks = theirs.xs(method, level=1)
            layers[f"{method}:paper"] = points(marks.index, marks, **style)
    label, ticks = _column_label(column), _ticks(scores)
    top = Chart(layers).limits("y")[1]
    return _small(layers, xlabel="S/N", ylabel=label, logx=True, xticks=ticks, ylim=(0, top))


def tau_shares(tau: Array, mask: Array) -> Array:
    """The share of unmasked pixels in each bin of `histogram`."""
    values = tau[~mask]
    return np.histogram(values, _TAU_EDGES)[0] / values.size


def histogram(shares: Mapping[str, Array], truth: Array | None, notes: Mapping[str, str]) -> Chart:
    """Each method's `tau_shares`, over the truth's."""
    layers = {}
    if truth is not None:
        layers["truth"] = boxes(
            _TAU_EDGES[:-1], _TAU_EDGES[1:], 0, truth, alpha=0.3, label="true τ"
        )
    layers["high"] = rule(x=physics.HIGH_TAU)
    for method, values in shares.items():
        style = {"colour": colour_of(method), "label": name_of(method, notes[method])}
        layers[method] = steps(_TAU_EDGES, values, **style)
    return _small(layers, xlabel="optical depth τ", ylabel="share of pixels", logx=True, logy=True)


def calibration(table: pd.DataFrame, title: str) -> Chart:
    """Claimed against actual coverage, from `lyaviz.metrics.calibration`."""
    layers = {"equal": line([0, 1], [0, 1], colour=FAINT, width=1, dashed=True)}
    colours = (BLUE, GREEN, ORANGE, VERMILION, PURPLE, INK)
    for colour, (group, rows) in zip(colours, table.groupby("group", sort=False), strict=False):
        style = {"colour": colour, "label": str(group)}
        layers[f"posterior:{group}"] = line(rows.claimed, rows.actual, **style)
    return _small(
        layers,
        title=title,
        xlabel="claimed coverage",
        ylabel="actual coverage",
        xlim=(0, 1),
        ylim=(0, 1),
    )


def coverage_bars(table: pd.DataFrame, level: float, method: str = "posterior") -> Chart:
    """How often the band of one `level` holds the truth, in each range of estimated τ."""
    rows = table[np.isclose(table.claimed, level)]
    place = np.arange(len(rows))
    names = [
        group.replace(" ≤ τ < ", "–").replace("τ ", "").replace(" ", "") for group in rows.group
    ]
    layers = {
        method: boxes(place - 0.3, place + 0.3, 0, rows.actual, colour=colour_of(method)),
        "claimed": rule(y=level, colour=INK, width=2),
        f"{method}:shares": chart.text(place, 1.08, [f"{share:.0%}" for share in rows.actual]),
    }
    return _small(
        layers, title=f"{level:.0%} band", xlabel="estimated τ", ylabel="actual coverage",
        xticks=dict(enumerate(names)), xlim=(-0.55, len(rows) - 0.45), ylim=(0, 1.17),
    )  # fmt: skip


def powers(spectra: Spectra, result: Reconstruction | None) -> tuple[dict[str, Any], float]:
    """The arguments of `flux_power`. Masked pixels take the mean flux, which adds no power."""
    fluxes, good = {"observed, with noise": spectra.flux}, ~spectra.mask
    if result is not None and result.flux is not None:
        fluxes[f"denoised ({result.note})" if result.note else "denoised"] = result.flux
    curves = {}
    for label, flux in fluxes.items():
        filled = np.where(good, flux, flux.mean(where=good))
        k, power = metrics.flux_power(filled, spectra.pixel_kms)
        curves[label] = k, power / good.mean()
    return curves, float(np.broadcast_to(spectra.z, spectra.shape).mean(where=good, dtype=float))


def flux_power(curves: Mapping[str, tuple[Array, Array]], z: float) -> Chart:
    """Labelled (k, P) pairs, as k P / π, against the eBOSS measurement nearest to `z`."""
    layers: dict[str, Layer] = {}
    edges = np.geomspace(1e-3, 0.05, 19)
    for colour, (label, (k, power)) in zip((FAINT, BLUE, INK), curves.items(), strict=False):
        binned = pd.DataFrame({"k": k, "y": k * power / np.pi})
        binned = binned.groupby(pd.cut(k, edges), observed=True).mean()
        layers[label] = line(binned.k, binned.y, colour=colour, label=label, dashed=colour == FAINT)
    k, power, error = eboss.flux_power(z)
    measured = k, k * power / np.pi
    layers["errors"] = chart.errorbars(*measured, k * error / np.pi, colour=VERMILION)
    layers["eboss"] = points(*measured, colour=VERMILION, label="eBOSS")
    return _small(
        layers, xlabel="k (s/km)", ylabel="k P(k) / π", logx=True, logy=True,
        xlim=(edges[0], edges[-1]), ylim=(measured[1].min() / 4, measured[1].max() * 4),
        xticks=_ticks((0.002, 0.005, 0.01, 0.02, 0.04)), yticks=_ticks((0.01, 0.03, 0.1, 0.3, 1)),
    )  # fmt: skip


def residual_histogram(pulls: Array, method: str = "posterior") -> Chart:
    """Residuals in units of the noise, against the unit Gaussian that pure noise would give."""
    edges, values = np.linspace(-4, 4, 25), pulls[np.isfinite(pulls)]
    density = np.histogram(values, edges)[0] / max(values.size, 1) / np.diff(edges)
    x = np.linspace(-4, 4, 81)
    layers = {
        method: boxes(edges[:-1], edges[1:], 0, density, colour=colour_of(method), alpha=0.6),
        "noise": line(x, np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi), label="pure noise"),
    }
    return _small(layers, xlabel="residual / noise", ylabel="density")


def grid_map(saturation: Array, chosen: int) -> Chart:
    """The sightline grid seen end on, darker where more of a sightline is saturated."""
    rows, columns = saturation.shape
    low, high = np.quantile(saturation, [0, 0.995])
    x, y = (-0.5, columns - 0.5), (-0.5, rows - 0.5)
    shade = 0.08 + (saturation - low) / max(high - low, 1e-9)
    layers = {
        "saturation": chart.image(shade, x, y, colour=BLUE),
        "chosen": points(chosen % columns, chosen // columns, colour=ORANGE, width=2.75),
    }
    return _small(layers, xlim=x, ylim=y, xticks={}, yticks={}, height=104)


def _ticks(values: Iterable[float]) -> dict[float, str]:
    return {value: f"{value:g}" for value in values}


def _small(layers: Mapping[str, Layer], **options: Any) -> Chart:
    return Chart(layers, **{"height": HEIGHT, "zoom": False, **options})
