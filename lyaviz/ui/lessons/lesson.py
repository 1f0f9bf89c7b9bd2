"""What every lesson shares: a story, controls, figures, and a question with a computed answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from html import escape
from importlib.resources import files
from typing import Any, ClassVar

import panel as pn
import param

from lyaviz.plot.chart import Chart
from lyaviz.plot.figures.along import Sightline
from lyaviz.plot.render.live import LiveFigure
from lyaviz.ui.data.analysis import Analysis
from lyaviz.ui.data.datasets import MOCK, Setup
from lyaviz.ui.kit.background import Latest, reason, urgent
from lyaviz.ui.kit.chart_pane import ChartPane, zoom_parameter
from lyaviz.ui.kit.hooks import Markup
from lyaviz.ui.kit.layout import CARD, CELL, Fading, Tiles, card, column, stretched

SNR_RUNGS = (1, 1.5, 2, 2.5, 3.5, 5, 7, 10, 14, 20, 30, 50)
ROW = 187  # a mock sightline with both clear stretches and deep troughs
# On a phone the controls and the charts come before the question, so that they share a screen.
_AREAS = """
:host { display: grid !important; gap: 10px; grid-template: "story" "charts" "question" / 100%; }
@media (min-width: 960px) {
  :host { grid-template-areas: "story charts" "question charts"; grid-template-rows: auto 1fr; }
  :host { grid-template-columns: max(370px, 33%) minmax(0, 1fr); }
}"""
_GROWTH = "(100vh - 215px) / 553"  # one pixel on a screen 768 high, for which charts are sized
_ON_A_PHONE = "66vw"


@dataclass(frozen=True)
class Findings:
    """What a lesson has measured. No sentence may claim more than its numbers say."""

    figures: Mapping[str, str]
    """Headline numbers, by their captions."""
    verdict: int | None
    """Which of the lesson's `choices` is right, if that is known yet."""
    answer: str
    charts: Sequence[Chart | Sequence[Chart]] = ()
    """Side by side, under the sightline."""


class Lesson(pn.viewable.Viewer):
    """A subclass gives the words, its settings as parameters, and what follows from them."""

    short: ClassVar[str]
    title: ClassVar[str]
    story: ClassVar[str]
    question: ClassVar[str]
    choices: ClassVar[tuple[str, ...]]
    spoilers: ClassVar[tuple[str, ...]] = ()
    """Layers of the lower charts that would give the answer away, and so appear with it."""

    guess = param.Integer(
        None, bounds=(0, 2), doc="The index of the visitor's prediction among the choices."
    )
    revealed = param.Boolean(False, doc="Whether the answer is shown.")
    zoom = zoom_parameter()

    def controls(self) -> list[Any]:
        raise NotImplementedError

    def sightline(self) -> list[Chart]:
        """The upper charts, on one axis. They are drawn at once, so they must be quick."""
        return []

    def findings(self) -> Findings:
        """Runs on the worker thread, and so touches no widget."""
        raise NotImplementedError

    @property
    def settings(self) -> list[str]:
        """The names of the lesson's own parameters."""
        return [name for name in self.param if name not in Lesson.param]

    def __panel__(self) -> pn.Column:
        return self._layout

    @cached_property
    def _layout(self) -> pn.Column:
        self.found: Findings | None = None
        self.upper, self._lower = _Filling().share_zoom(self), Tiles()
        self._figures, self._answer = _words(), _words()
        self._latest = Latest(self._show, quiet=0.03)
        choices = pn.widgets.RadioBoxGroup(
            options={words: index for index, words in enumerate(self.choices)},
            **stretched({"stylesheets": [_style()]}),
        )
        choices.value = self.guess  # Given on construction, None would pick the first.
        choices.link(self, value="guess", bidirectional=True)
        reveal = pn.widgets.Toggle.from_param(
            self.param.revealed, **stretched({"label": "Show the answer"})
        )
        self.fading = figures, lower, answer = [
            Fading(each) for each in (self._figures, self._lower, self._answer)
        ]
        story = _words(f"<h1>{escape(self.title)}</h1><p>{escape(self.story)}</p>")
        question = _words(f'<p class="question">{escape(self.question)}</p>')
        cards = {
            "story": card(story, *self.controls()),
            "charts": card(figures, self.upper, lower),
            "question": card(question, choices, reveal, answer, title="Predict first"),
        }
        for area, each in cards.items():
            each.styles = {**CARD, "grid-area": area, "align-self": "start"}
        self.param.watch(self.redraw, self.settings)
        self.param.watch(self._draw, "revealed")
        self.param.watch(self._tell, ["guess", "revealed"])
        self.redraw()
        return column(*cards.values(), stylesheets=[_AREAS])

    def redraw(self, *_: Any) -> None:
        with urgent(), pn.io.hold():
            self.upper.object = self.sightline()
        self._mark(stale=True)
        self._latest.request(self.findings)

    def _mark(self, stale: bool) -> None:
        for part in self.fading:
            part.stale = stale

    def _show(self, found: Findings | Exception) -> None:
        if isinstance(found, Exception):
            found = Findings({}, None, f"These settings cannot be computed: {reason(found)}.")
        self.found = found
        self._mark(stale=False)
        if len(self._lower.row) != len(found.charts):
            self._lower.fill([_Filling(styles=CELL) for _ in found.charts])
        self._draw()
        tiles = (
            f"<div><dd>{escape(value)}</dd><dt>{escape(caption)}</dt></div>"
            for caption, value in found.figures.items()
        )
        self._figures.object = f"<dl>{''.join(tiles)}</dl>"
        self._tell()

    def _draw(self, *_: Any) -> None:
        hidden = () if self.revealed else self.spoilers
        for pane, stack in zip(
            self._lower.row, self.found.charts if self.found else (), strict=True
        ):
            charts = [stack] if isinstance(stack, Chart) else stack
            pane.param.update(object=[without(chart, *hidden) for chart in charts])

    def _tell(self, *_: Any) -> None:
        words, found = "", self.found
        if self.revealed and found:
            if found.verdict is not None:
                mark = {None: "", found.verdict: "✓ "}.get(self.guess, "Not quite. ")
                words = f"<b>{mark}{escape(self.choices[found.verdict])}.</b> "
            words = f'<p class="answer" role="status">{words}{escape(found.answer)}</p>'
        self._answer.object = words


def setup(**settings: Any) -> Setup:
    """The explorer's opening view with other `settings`, so that the two share their caches."""
    return Setup(**{"dataset": MOCK, "row": ROW, **settings})


def along(analysis: Analysis, *methods: str) -> Sightline:
    return Sightline(analysis.spectra, list(analysis.results(methods).values()), "Mpc/h")


def without(chart: Chart, *names: str, **changes: Any) -> Chart:
    """`chart` less some layers, since a lesson shows only what it speaks of."""
    layers = {name: layer for name, layer in chart.layers.items() if name not in names}
    return replace(chart, layers=layers, **changes)


def compared(ratio: float, margin: float = 1.15) -> int:
    """0, 1 or 2 for a ratio clearly below 1, about 1, or clearly above it."""
    return int(ratio > 1 / margin) + int(ratio > margin)


@cache
def _style() -> str:
    return (files(__package__) / "lessons.css").read_text(encoding="utf-8")


def _words(html: str = "") -> Markup:
    return Markup(html, **stretched({"stylesheets": [_style()]}))


class _Filling(ChartPane):
    """Its charts grow with the screen's height, so that a projector is filled."""

    def redraw(self, figure: LiveFigure) -> None:
        super().redraw(figure)
        for plot in (plot.model for plot in figure.plots):
            least = plot.height
            tall = f"clamp({least}px, {least} * {_GROWTH}, {2 * least}px)"
            plot.styles = {"min-height": f"min({tall}, {_ON_A_PHONE})", "max-height": _ON_A_PHONE}
