"""Deep Forest's Tables 1–3 on the full test split of the 256 × 256 mock, at σ = 6.

Cells are the RMSE over all / high / low τ, with the paper's values in brackets: the mean of three
noise draws on 12,996 sightlines. `posterior` is its median, and `curve-fit-oracle` uses true τ.
The smoothed log's best width is chosen with the truth in hand, on one noise draw.
"""

import numpy as np

import lyaviz
from benchmarks.harness import print_table
from lyaviz.analysis.scores import GROUPS

BASELINES = ["log", "smoothed-log"]


def cell(row):
    ours = " / ".join(f"{row[f'rmse_{group}']:.3f}" for group in GROUPS)
    theirs = [row.get(f"paper_rmse_{group}", float("nan")) for group in GROUPS]
    return ours + (" ({:.3f} / {:.3f} / {:.3f})".format(*theirs) if theirs[0] > 0 else "")


def worst_baseline_error(table):
    rows = table[table.index.isin(BASELINES, "method")]
    return max((rows[f"rmse_{g}"] / rows[f"paper_rmse_{g}"] - 1).abs().max() for g in GROUPS)


def best_smoothing(scenario):
    """The smoothed log at its best width for τ at σ = 6, against `cnn` on the same spectra."""
    lines = lyaviz.simulate(256 * 256, scenario).split("test")
    for snr in 10, 5, 2.5:
        spectra = lyaviz.observe(lines, scenario, snr)

        def rmse(method, sigma, spectra=spectra):
            result = lyaviz.reconstruct(spectra, method, sigma)
            return lyaviz.score(result, spectra.truth).rmse_all.iloc[0]

        best, width = min((rmse("smoothed-log", s), s) for s in np.arange(1, 8.1, 0.5))
        yield scenario, snr, width, f"{best:.3f}", f"{best / rmse('cnn', 6):.2f}"


def accuracy():
    header = "Scenario", "S/N", "The smoothed log's best width", "Its RMSE", "÷ cnn"
    print_table(header, [*best_smoothing("paper-tables"), *best_smoothing("paper-text")])
    for scenario in ("paper-tables", "paper-text"):
        table = lyaviz.evaluate(scenario=scenario)
        snrs, methods = (table.index.unique(level) for level in ("snr", "method"))
        rows = [(name, *(cell(table.loc[snr, name]) for snr in snrs)) for name in methods]
        total, low = table.rmse_all.unstack(), table.rmse_low.unstack()
        rivals = low.drop(columns=["posterior", "posterior mean", "curve-fit-oracle"]).min(axis=1)
        for name, ratio in {
            "Total: smoothed-log ÷ cnn": total["smoothed-log"] / total["cnn"],
            "Total: posterior ÷ cnn": total["posterior"] / total["cnn"],
            "Total: posterior mean ÷ cnn": total["posterior mean"] / total["cnn"],
            "Low: posterior ÷ best other truth-free method": low["posterior"] / rivals,
            "Low: posterior ÷ smoothed-log": low["posterior"] / low["smoothed-log"],
        }.items():
            rows.append((name, *(f"{ratio[snr]:.3f}" for snr in snrs)))
        print_table((scenario, *(f"S/N {snr:g}" for snr in snrs)), rows)
    seeds = range(4)
    errors = (worst_baseline_error(lyaviz.evaluate(methods=BASELINES, seed=s)) for s in seeds)
    print_table(
        ("Mock seed", *map(str, seeds)), [("Worst of the 18", *(f"{e:.1%}" for e in errors))]
    )
