"""What can be saved from the explorer, and the control that downloads it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import panel as pn

from lyaviz.plot.chart import Chart
from lyaviz.ui.data.analysis import Analysis
from lyaviz.ui.explorer.handout import handout
from lyaviz.ui.explorer.panels import sightline_charts
from lyaviz.ui.explorer.topics import TOPICS, Question
from lyaviz.ui.kit.background import WORKER, attempt
from lyaviz.ui.kit.widgets import Note, explained


@dataclass(frozen=True)
class Snapshot:
    """What is on the screen. Each method returns the bytes of a file of the given kind."""

    question: Question
    topic: str
    zoomed: list[Chart]

    def sightline(self, kind: str) -> bytes:
        charts = self.zoomed or sightline_charts(Analysis(self.question.setup), self.question)
        return _drawn(charts, 1, kind)

    def panel(self, kind: str) -> bytes:
        charts = TOPICS[self.topic].checked(self.question).charts.values()
        return _drawn([replace(chart, legend=True) for chart in charts], min(len(charts), 3), kind)

    def numbers(self, kind: str) -> bytes:
        table = Analysis(self.question.setup).table(self.question.methods)
        return table.to_csv().encode("utf-8-sig")  # Spreadsheets need the mark to read σ and τ.

    def scores(self, kind: str) -> bytes:
        table = self.question.bench.scores(self.question.setup, self.question.methods)
        return table.to_csv().encode("utf-8-sig")

    def reconstruction(self, kind: str) -> bytes:
        from lyaviz.io import write_reconstruction

        analysis = Analysis(self.question.setup)
        for refusal in analysis.refusals(["posterior"]).values():
            raise refusal
        with TemporaryDirectory() as folder:
            path = Path(folder, f"tau.{kind}")
            write_reconstruction(
                path, analysis.spectra, analysis.results(["posterior"])["posterior"]
            )
            return path.read_bytes()

    def handout(self, kind: str) -> bytes:
        return handout(self.question, self.topic, self.zoomed).encode()


def _drawn(charts: list[Chart], columns: int, kind: str) -> bytes:
    from lyaviz.plot.render import static

    static.write(static.holoviews(*charts, columns=columns), file := BytesIO(), kind)
    return file.getvalue()


FIGURES = ("png", "svg", "pdf")
_OFFERS = {
    "handout": ("Handout", ("html",)),
    "sightline": ("Sightline", FIGURES),
    "panel": ("Lower panel", FIGURES),
    "numbers": ("Sightline's numbers", ("csv",)),
    "scores": ("Scores", ("csv",)),
    "reconstruction": ("τ with its bands", ("fits", "ecsv")),
}
FILES = {
    f"{label} ({kind.upper()})": f"{what}.{kind}"
    for what, (label, kinds) in _OFFERS.items()
    for kind in kinds
}


def contents(snapshot: Snapshot, name: str) -> bytes:
    """The bytes of one of `FILES`."""
    what, kind = name.split(".")
    return getattr(snapshot, what)(kind)


def downloader(snapshot: Callable[[], Snapshot], problem: Note) -> pn.Row:
    choice = pn.widgets.Select(options=FILES, width=165, margin=(4, 0, 4, 6))
    # Only a file that was made is handed to this button, so that a refusal downloads nothing.
    sender = pn.widgets.FileDownload(visible=False, filename="lyaviz")
    save = pn.widgets.Button(label="Save", margin=(4, 6))

    async def send(_: Any) -> None:
        name, save.disabled, problem.object = choice.value, True, ""
        try:
            job = partial(contents, snapshot(), name)
            made = await asyncio.wrap_future(WORKER.submit(attempt, job))
        finally:
            save.disabled = False
        if isinstance(made, ValueError):
            problem.object = f"Not saved: {made}."
        else:
            sender.param.update(file=BytesIO(made), filename=f"lyaviz-{name}")
            sender._transfer()

    save.on_click(send)
    row = explained(
        pn.Row(choice, save, sender),
        "Download a figure, its numbers, or a handout: one HTML file of this view that works "
        "offline, with zoom, the method toggles and an S/N slider.",
    )
    row.sizing_mode = None
    return row
