"""The lessons in order, one at a time."""

from functools import cached_property
from typing import Any

import panel as pn
import param

from lyaviz.ui.kit import address
from lyaviz.ui.kit.layout import column, note, stretched
from lyaviz.ui.lessons.bands import Bands
from lyaviz.ui.lessons.distributions import Distributions
from lyaviz.ui.lessons.gas import GasToForest
from lyaviz.ui.lessons.learning import Learning
from lyaviz.ui.lessons.lesson import Lesson
from lyaviz.ui.lessons.mapping import Mapping
from lyaviz.ui.lessons.oracle import Oracle
from lyaviz.ui.lessons.saturation import Saturation
from lyaviz.ui.lessons.series import LymanSeries
from lyaviz.ui.lessons.smoothing import Smoothing
from lyaviz.ui.lessons.sums import Sums

LESSONS = (
    GasToForest,
    Saturation,
    Smoothing,
    Learning,
    Oracle,
    Bands,
    Distributions,
    Sums,
    Mapping,
    LymanSeries,
)
TAGLINE = "Predict first, then try it"
_TABS = """.bk-btn-group { flex-wrap: wrap; height: auto; gap: 4px; }
.bk-btn-group > .bk-btn.bk-btn.bk-btn { height: 30px; margin: 0; padding: 0 6px;
  flex: 1 1 auto; border-radius: 6px !important; font-size: inherit; white-space: nowrap; }
@media (max-width: 600px) { .bk-btn-group { flex-wrap: nowrap; overflow-x: auto; }
  .bk-btn-group > .bk-btn.bk-btn.bk-btn { flex: none; height: 36px; } }"""


class Lessons(pn.viewable.Viewer):
    """The guided lessons. `Lessons(lesson=3)` opens the third, and `current` is the one in view."""

    lesson = param.Integer(1, bounds=(1, len(LESSONS)), doc="Which lesson, counting from 1.")
    message = param.String(doc="Why the last link could not be used.")
    changed = param.Event(doc="Fires when another lesson is opened, or a setting of it changes.")

    def __init__(self, lesson: int = 1) -> None:
        super().__init__(lesson=lesson)
        self._opened: dict[int, Lesson] = {}

    @property
    def current(self) -> Lesson:
        if self.lesson not in self._opened:
            lesson = self._opened[self.lesson] = LESSONS[self.lesson - 1]()
            lesson.param.watch(lambda *_: self.param.trigger("changed"), _linked(lesson))
        return self._opened[self.lesson]

    def query(self) -> dict[str, str]:
        """The lesson and its settings, as a link has them."""
        return {"lesson": str(self.lesson)} | address.query_of(self.current, _linked(self.current))

    def __panel__(self) -> pn.Column:
        return self._layout

    @cached_property
    def _layout(self) -> pn.Column:
        tabs = pn.widgets.RadioButtonGroup(
            options={f"{n} {lesson.short}": n for n, lesson in enumerate(LESSONS, 1)},
            value=self.lesson,
            **stretched({"stylesheets": [_TABS], "margin": (0, 0, 8, 0)}),
        )
        tabs.link(self, value="lesson", bidirectional=True)
        self._stage = pn.Column(self.current, sizing_mode="stretch_width")
        self.param.watch(self._turn, "lesson")
        problem = note(self.param.message, "error")
        return pn.Column(tabs, problem, self._stage, sizing_mode="stretch_width")

    def _turn(self, *_: Any) -> None:
        with pn.io.hold():
            self._stage.objects = [self.current]
            self.param.update(message="", changed=True)


def _linked(lesson: Lesson) -> list[str]:
    return [*lesson.settings, "guess", "revealed", "zoom"]


def view() -> pn.Column:
    """One visitor's page, with the lesson and its settings in its URL."""
    lessons, query = Lessons(), address.requested()
    bad = address.restore(lessons, ["lesson"], query)
    bad += address.restore(lessons.current, _linked(lessons.current), query)
    lessons.message = address.complaint(bad)
    carrier = address.writer(lessons, ["changed"], lessons.query)
    return column(lessons, carrier)
