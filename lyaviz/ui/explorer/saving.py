"""What can be saved from the explorer, and the control that downloads it."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import panel as pn

from lyaviz._utils.files import as_cell
from lyaviz.plot.chart import Chart, zoomed
from lyaviz.ui.explorer.files import advice
from lyaviz.ui.explorer.handout import handout
from lyaviz.ui.explorer.snapshot import Snapshot
from lyaviz.ui.explorer.state import State
from lyaviz.ui.explorer.topics import TOPICS
from lyaviz.ui.kit.background import WORKER, attempt
from lyaviz.ui.kit.layout import Text
from lyaviz.ui.kit.widgets import downloads, helped

FIGURES: tuple[str, ...] = ("png", "svg", "pdf")
_PANEL_HEIGHT, _PANEL_WIDTH, _WIDE = 230, 270, 760  # pixels, on paper


def sightline(snapshot: Snapshot, kind: str) -> bytes:
    return _drawn(snapshot, snapshot.charts, kind, width=_WIDE)


def panel(snapshot: Snapshot, kind: str) -> bytes:
    content = TOPICS[snapshot.topic].checked(snapshot.question)
    charts = [replace(c, legend=True, height=_PANEL_HEIGHT) for c in content.charts.values()]
    charts = [zoomed([chart], snapshot.lower_zoom)[0] if chart.zoom else chart for chart in charts]
    columns = 2 if len(charts) == 4 else min(len(charts), 3)
    width = (
        _WIDE if charts[0].zoom or content.cells is not None else max(420, _PANEL_WIDTH * columns)
    )
    return _drawn(snapshot, charts, kind, content.cells, columns=columns, width=width)


def _drawn(
    snapshot: Snapshot, charts: list[Chart], kind: str, table: Any = None, **grid: int
) -> bytes:
    from lyaviz.plot.render import paper, static  # They load HoloViews and Matplotlib.

    figure, file = static.holoviews(*charts, **grid), BytesIO()
    paper.write(figure, file, kind, table, snapshot.caption, snapshot.provenance)
    return file.getvalue()


def numbers(snapshot: Snapshot, kind: str) -> bytes:
    return _csv(snapshot, snapshot.analysis.table(snapshot.question.methods))


def scores(snapshot: Snapshot, kind: str) -> bytes:
    question = snapshot.question
    return _csv(snapshot, question.bench.scores(question.setup, question.methods))


def _csv(snapshot: Snapshot, table: pd.DataFrame) -> bytes:
    """The settings go in columns of their own, since CSV has no comments that all readers skip."""
    facts = {f"[{name}]": as_cell(text) for name, text in snapshot.facts.items()}
    return table.assign(**facts).to_csv().encode("utf-8-sig")  # Spreadsheets need the mark.


def reconstruction(snapshot: Snapshot, kind: str) -> bytes:
    from lyaviz.io import write_reconstruction

    analysis, row = snapshot.analysis, snapshot.question.setup.row
    for refusal in analysis.refusals(["posterior"]).values():
        raise refusal
    meta = {**analysis.spectra.meta, **snapshot.provenance, "first_sightline": row}
    spectra = replace(analysis.spectra, ids=analysis.spectra.ids or (str(row),), meta=meta)
    with TemporaryDirectory() as folder:
        path = Path(folder, f"tau.{kind}")
        write_reconstruction(path, spectra, analysis.results(["posterior"])["posterior"])
        return path.read_bytes()


Maker = Callable[[Snapshot, str], bytes]
_OFFERS: list[tuple[str, Maker, tuple[str, ...]]] = [
    ("Handout", handout, ("html",)),
    ("Sightline", sightline, FIGURES),
    ("Lower panel", panel, FIGURES),
    ("Sightline's numbers", numbers, ("csv",)),
    ("Scores", scores, ("csv",)),
    ("τ with its bands", reconstruction, ("fits", "ecsv")),
]
FILES = {
    f"{label} ({kind.upper()})": (make, kind) for label, make, kinds in _OFFERS for kind in kinds
}


def downloader(state: State, problem: Text) -> pn.Row:
    sentence = (
        "Download a figure, its numbers, or a handout: one HTML file of this view that works "
        "offline. Each holds the settings that made it."
    )
    fixed = {"sizing_mode": None, "width": 150, "margin": (4, 0, 4, 6)}
    choice = pn.widgets.Select(options=list(FILES), **helped(sentence, **fixed))
    save = pn.widgets.Button(label="Save", **helped("", sizing_mode=None))
    carrier, download = downloads()

    async def send(_: Any) -> None:
        (make, kind), snapshot = FILES[choice.value], Snapshot.of(state)
        save.disabled, problem.object = True, ""
        made = await asyncio.wrap_future(WORKER.submit(attempt, partial(make, snapshot, kind)))
        save.disabled = False
        if isinstance(made, Exception):
            problem.object = f"Not saved: {advice(made)}."
        else:
            download(snapshot.file_name(make.__name__, kind), made)

    save.on_click(send)
    return pn.Row(choice, save, carrier)
