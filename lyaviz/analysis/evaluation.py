"""Scores over repeated noise draws and networks: Deep Forest's Tables 1–3, for any sightlines."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd
from tqdm import tqdm

from lyaviz._utils import checks
from lyaviz._utils.checks import Refused
from lyaviz.analysis.scores import GROUPS, score
from lyaviz.methods import METHODS, reconstruct_many
from lyaviz.mocks import observe, simulate
from lyaviz.physics import paper
from lyaviz.physics.scenarios import get as get_scenario
from lyaviz.records import Reconstruction, Sightlines, Spectra


def evaluate(
    lines: Sightlines | None = None,
    scenario: str = paper.SCENARIO,
    snrs: Iterable[float] = paper.SNRS,
    sigma: float | None = None,
    methods: Iterable[str] | None = None,
    draws: int = 3,
    weights: Any = (),
    seed: int = 0,
    progress: bool = False,
) -> pd.DataFrame:
    """Score methods on `lines`, every method on the same noise.

    `lines` defaults to the test split of a mock: the paper's 256 × 256 grid, or 10,000 `survey`
    sightlines. `weights` is one or more weights files or networks, which replace the shipped
    ones of their kind. If one of them was trained on `lines`, every method is scored on their
    test split alone.

    Rows are (snr, method). Each column of `score` holds the mean over draws and networks, and has
    a twin ending in `_std` with the sample standard deviation. Where the settings are the paper's,
    `paper_*` holds its RMSE. Methods that refuse these spectra are left out, unless asked for.
    """
    sigma = get_scenario(scenario).sigma if sigma is None else sigma
    runs = [(snr, draw) for snr in snrs for draw in range(checks.whole("draws", draws))]
    networks = _networks(weights)
    if lines is None:
        lines = simulate(get_scenario(scenario).medium.test_sightlines, scenario, seed).split(
            "test"
        )
    lines = unseen(lines, networks)
    tables = []
    for snr, draw in tqdm(runs, disable=not progress, unit="draw", leave=False):
        spectra = observe(lines, scenario, snr, sigma, seed + draw)
        for result in _results(spectra, list(methods or METHODS), networks):
            if isinstance(result, Reconstruction):
                tables.append(_rows(result, spectra).assign(snr=snr).reset_index())
            elif methods is not None:
                raise result
    grouped = pd.concat(tables).groupby(["snr", "method"], sort=False)
    table = grouped.mean(numeric_only=True).join(grouped.std(numeric_only=True).add_suffix("_std"))
    table["note"] = grouped["note"].agg(lambda notes: "; ".join(filter(None, notes.unique())))
    published = {snr: paper.published(snr) for snr in paper.SNRS}
    if (scenario, sigma) == (paper.SCENARIO, paper.SIGMA):
        table = table.join(pd.concat(published, names=["snr"]).add_prefix("paper_"))
    return table


def unseen(lines: Sightlines, networks: Iterable[Any]) -> Sightlines:
    """`lines`, or only their test split if any of `networks` learned from them."""
    learned = any(network.settings.data == lines.fingerprint for network in networks)
    return lines.split("test") if learned else lines


def _networks(weights: Any) -> list[Any]:
    several = isinstance(weights, Sequence) and not isinstance(weights, str | bytes | os.PathLike)
    sources = weights if several else [weights]
    if not sources or weights is None:
        return []
    from lyaviz.networks import load

    return [load(source) for source in sources]


def _results(
    spectra: Spectra, names: list[str], networks: list[Any]
) -> Iterator[Reconstruction | Refused]:
    kinds = {name: METHODS[checks.one_of("method", name, METHODS)].network for name in names}
    replaced = {network.settings.serves for network in networks}
    yield from reconstruct_many(spectra, [n for n in names if kinds[n] not in replaced]).values()
    for network in networks:
        served = [name for name in names if kinds[name] == network.settings.serves]
        yield from reconstruct_many(spectra, served, weights=network).values()


def _rows(result: Reconstruction, spectra: Spectra) -> pd.DataFrame:
    """A distribution is scored twice: by its median, and by its mean."""
    results = [result]
    if result.distribution is not None:
        name = f"{result.method} mean"
        results.append(
            Reconstruction(result.mean, name, result.sigma, result.mask, note=result.note)
        )
    return score(results, spectra.truth)


def format_tables(table: pd.DataFrame) -> str:
    """The result of `evaluate` as text, one table per S/N, with the paper's values in brackets."""

    def rmse(row: pd.Series, group: str) -> str:
        spread, theirs = row[f"rmse_{group}_std"], row.get(f"paper_rmse_{group}")
        text = f"{row[f'rmse_{group}']:.3f}" + (f" ± {spread:.3f}" if pd.notna(spread) else "")
        return text + (f" [{theirs:.3f}]" if pd.notna(theirs) else " " * 8)

    blocks = []
    for snr, rows in table.groupby(level="snr", sort=False):
        cells = {
            f"{method} ({row['note']})" if row["note"] else method: {
                **{f"RMSE {group}": rmse(row, group) for group in GROUPS},
                "fractional": f"{row['fractional_all']:.3f}",
                "|Δ ln τ|": f"{row['mae_log']:.3f}",
                "CRPS": f"{row['crps']:.3f}",
                "in 68%, 95%": ""
                if pd.isna(row["coverage_68"])
                else f"{row['coverage_68']:.1%}, {row['coverage_95']:.1%}",
            }
            for (_, method), row in rows.iterrows()
        }
        title = f"S/N {snr:g}"
        if rows.filter(like="paper_").notna().any(axis=None):
            title = (
                f"Table {paper.SNRS.index(snr) + 1}: {title}, with the paper's values in brackets"
            )
        blocks.append(f"{title}\n{pd.DataFrame(cells).T.to_string()}")
    return "\n\n".join(blocks)
