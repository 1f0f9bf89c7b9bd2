"""Write a HoloViews object as PNG, SVG or PDF, laid out for a page of a paper.

HoloViews draws the data. Its own layout misplaces logarithmic axes and lets legends collide, so the
axes are then set on a grid of ours.
"""

import json
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import holoviews as hv
import pandas as pd
from matplotlib.ticker import NullFormatter

from lyaviz._utils import checks
from lyaviz._utils.files import PathLike, atomic

FORMATS = ("png", "svg", "pdf")
_MARGINS = 0.75, 0.55  # inches beside and under each plot, for its labels
_ROW = 0.24  # inches, of a table or a legend


def save(figure: Any, path: PathLike, overwrite: bool = False) -> None:
    """Write a HoloViews object as PNG, SVG or PDF, according to the suffix of `path`."""
    kind = checks.one_of("figure format", Path(path).suffix.lower().lstrip("."), FORMATS)
    with atomic(path, overwrite) as scratch, scratch.open("wb") as file:
        write(figure, file, kind)


def write(
    figure: Any,
    file: IO[bytes],
    kind: str,
    table: pd.DataFrame | None = None,
    caption: str = "",
    provenance: Mapping[str, Any] | None = None,
) -> None:
    """Draw into an open file. `provenance` goes into its metadata, as JSON."""
    described = {"Subject" if kind == "pdf" else "Description": json.dumps(provenance)}
    drawn = arranged(figure, table, caption)
    metadata = described if provenance else None
    drawn.savefig(file, format=kind, dpi=200, bbox_inches="tight", metadata=metadata)


def arranged(figure: Any, table: pd.DataFrame | None = None, caption: str = "") -> Any:
    """The Matplotlib figure, with a `table` of text and a `caption` under the plots."""
    drawn = hv.render(figure, backend="matplotlib")
    panels = list(figure) if isinstance(figure, hv.Layout) else [figure]
    if len(drawn.axes) != len(panels):  # Colour bars and the like: HoloViews knows their places.
        return drawn
    rows, columns = figure.shape if isinstance(figure, hv.Layout) else (1, 1)
    sizes = [_inches(panel) for panel in panels]
    heights = [max(h for _, h in sizes[row * columns :][:columns]) for row in range(rows)]
    width = columns * (max(w for w, _ in sizes) + _MARGINS[0])
    if table is not None:
        heights.append(_ROW * (len(table) + 2))
        width = max(width, 0.8 * len(table.columns) + 2)

    grid = drawn.add_gridspec(len(heights), columns, height_ratios=heights)
    for place, axes in enumerate(plots := list(drawn.axes)):
        axes.set_subplotspec(grid[divmod(place, columns)])
        axes.set(aspect="auto", in_layout=True)
        axes.set_title(textwrap.fill(axes.get_title(), int(11 * sizes[place][0])), fontsize=10)
        for text in axes.texts:  # A label that a zoom leaves outside must take no room.
            text.set(clip_on=True, in_layout=False)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_minor_formatter(NullFormatter())
    if columns == 1:
        drawn.align_ylabels(plots)
    legend_height = _legends(drawn, plots, width)
    if table is not None:
        _tabulate(drawn.add_subplot(grid[-1, :]), table)
    if caption:
        words = textwrap.fill(caption, int(17 * width))
        drawn.supxlabel(words, x=0.01, ha="left", fontsize=7, color="0.35", parse_math=False)
    labelled = sum(bool(axes.get_xlabel()) for axes in plots[::columns])
    drawn.set_size_inches(width, sum(heights) + _MARGINS[1] * max(labelled, 1) + legend_height)
    drawn.set_layout_engine("constrained")
    return drawn


def _inches(panel: Any) -> tuple[float, float]:
    """The size that lyaviz gave a panel, or else a usual one."""
    for each in panel.traverse():
        options = hv.Store.lookup_options("matplotlib", each, "plot").kwargs
        if isinstance(width := options.get("fig_inches"), float) and "aspect" in options:
            return width, width / options["aspect"]
    return 4.0, 3.0


def _legends(drawn: Any, plots: list[Any], width: float) -> float:
    """Replace the plots' legends with one above them all, and return its height in inches."""
    entries: dict[str, Any] = {}
    for axes in plots:
        if legend := axes.get_legend():
            for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True):
                entries.setdefault(text.get_text(), handle)
            legend.remove()
    if not entries:
        return 0
    columns = max(1, int(width / (0.55 + 0.062 * max(map(len, entries)))))
    labels = [label.replace("$", r"\$") for label in entries]
    style = {"ncols": columns, "frameon": False, "fontsize": 8}
    drawn.legend(list(entries.values()), labels, loc="outside upper center", **style)
    return _ROW * -(-len(entries) // columns)


def _tabulate(axes: Any, table: pd.DataFrame) -> None:
    axes.axis("off")
    names = [textwrap.fill(str(name), 34) for name in table.index]
    rows = [[name, *row] for name, row in zip(names, table.to_numpy(), strict=True)]
    widths = [2.8] + [1] * len(table.columns)
    cells = axes.table(rows, colLabels=["", *table.columns], colWidths=widths, bbox=(0, 0, 1, 1))
    cells.auto_set_font_size(False)
    for (row, column), cell in cells.get_celld().items():
        cell.set(edgecolor="0.75", linewidth=0.5, fontsize=7.5)
        cell.visible_edges = "B"
        weight = "normal" if row else "bold"
        cell.set_text_props(ha="right" if column else "left", weight=weight, parse_math=False)
