"""The table of scores, as HTML."""

from html import escape

import pandas as pd

from lyaviz.methods import METHODS
from lyaviz.plot.figures.statistics import GROUPS, SCORES

STYLE = """
:host { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 5px; text-align: right; white-space: nowrap; }
thead th { color: var(--lv-muted, inherit); font-weight: 500; }
th[colspan] { text-align: center; font-weight: 700; }
tbody tr { border-top: 1px solid var(--lv-border, #8884); line-height: 1.2; }
tbody th { text-align: left; font-weight: 500; white-space: normal; }
tbody th i { display: inline-block; width: 9px; height: 9px; margin-right: 5px; }
tbody th i { filter: var(--lv-glow, none); }
small { display: block; color: var(--lv-muted, inherit); }
"""
_SECTIONS = {
    **{
        title: {f"{score}_{group}": label for group, label in GROUPS.items()}
        for score, title in SCORES.items()
    },
    "mean": {"mae_log": "|Δ ln τ|", "crps": "CRPS"},
    "coverage": {"coverage_68": "68%", "coverage_95": "95%"},
}


def score_table(scores: pd.DataFrame, published: pd.DataFrame | None = None) -> str:
    """`lyaviz.score`'s table, with published values in brackets under ours."""
    columns = {name: label for section in _SECTIONS.values() for name, label in section.items()}
    theirs = (pd.DataFrame() if published is None else published).reindex_like(scores)
    top = "".join(f'<th colspan="{len(part)}">{title}</th>' for title, part in _SECTIONS.items())
    labels = "".join(f"<th>{escape(label)}</th>" for label in columns.values())
    rows = "".join(
        f'<tr data-of="{method}"><th><i style="background:{METHODS[method].colour}"></i>'
        f"{method}<small>{escape(scores.at[method, 'note'])}</small></th>"
        + "".join(_cell(name, scores.at[method, name], theirs.at[method, name]) for name in columns)
        + "</tr>"
        for method in scores.index
    )
    return (
        f"<table><thead><tr><td></td>{top}</tr><tr><td></td>{labels}</tr></thead>"
        f"<tbody>{rows}</tbody></table>"
    )


def _cell(column: str, ours: float, theirs: float) -> str:
    if pd.isna(ours):
        return "<td>–</td>"
    plain = ".3f" if ours < 100 else ",.0f"
    style = ",.0%" if column.startswith(("fractional", "coverage")) else plain
    beside = "" if pd.isna(theirs) else f"<small>({theirs:{style}})</small>"
    return f"<td>{ours:{style}}{beside}</td>"
