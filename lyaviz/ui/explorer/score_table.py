"""The table of scores, as HTML."""

from html import escape

import pandas as pd

from lyaviz.methods import METHODS
from lyaviz.plot.figures.statistics import GROUPS, SCORES
from lyaviz.plot.style import colour_of, name_of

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
        title.removesuffix(" error"): {f"{score}_{group}": label for group, label in GROUPS.items()}
        for score, title in SCORES.items()
    },
    "mean": {"mae_log": "|Δ ln τ|", "crps": "CRPS"},
    "coverage": {"coverage_68": "68%", "coverage_95": "95%"},
}


def score_table(scores: pd.DataFrame, published: pd.DataFrame | None = None) -> str:
    """`lyaviz.score`'s table, with published values in brackets under ours."""
    texts = _texts(scores, published)
    top = "".join(f'<th colspan="{len(part)}">{title}</th>' for title, part in _SECTIONS.items())
    labels = [label for section in _SECTIONS.values() for label in section.values()]
    heads = "".join(f"<th>{escape(label)}</th>" for label in labels)
    rows = "".join(
        f'<tr data-of="{escape(method)}"><th><i style="background:{colour_of(method)}"></i>'
        f"{escape(METHODS[method].title or method)}"
        f"<small>{escape(scores.at[method, 'note'])}</small></th>"
        + "".join(f"<td>{ours}<small>{theirs}</small></td>" for ours, theirs in cells)
        + "</tr>"
        for method, cells in texts.items()
    )
    return (
        f"<table><thead><tr><td></td>{top}</tr><tr><td></td>{heads}</tr></thead>"
        f"<tbody>{rows}</tbody></table>"
    )


def score_cells(scores: pd.DataFrame, published: pd.DataFrame | None = None) -> pd.DataFrame:
    """The same table in plain text."""
    heads = [f"{title}\n{label}" for title, part in _SECTIONS.items() for label in part.values()]
    rows = {
        name_of(method, scores.at[method, "note"]): [
            "\n".join(filter(None, pair)) for pair in cells
        ]
        for method, cells in _texts(scores, published).items()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=heads)


def _texts(
    scores: pd.DataFrame, published: pd.DataFrame | None
) -> dict[str, list[tuple[str, str]]]:
    """For each method, (our value, the published one in brackets) in each column."""
    columns = [name for section in _SECTIONS.values() for name in section]
    theirs = (pd.DataFrame() if published is None else published).reindex_like(scores)
    return {
        method: [_cell(name, scores.at[method, name], theirs.at[method, name]) for name in columns]
        for method in scores.index
    }


def _cell(column: str, ours: float, theirs: float) -> tuple[str, str]:
    if pd.isna(ours):
        return "–", ""
    plain = ".3f" if ours < 100 else ",.0f"
    style = ",.0%" if column.startswith(("fractional", "coverage")) else plain
    return f"{ours:{style}}", "" if pd.isna(theirs) else f"({theirs:{style}})"
