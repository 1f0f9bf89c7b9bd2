"""What is on the screen, with everything that made it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import lyaviz
from lyaviz.plot.chart import Chart, Zoom, zoomed
from lyaviz.plot.style import name_of
from lyaviz.ui.data.analysis import Analysis
from lyaviz.ui.data.workspace import KEY_LENGTH
from lyaviz.ui.explorer import links
from lyaviz.ui.explorer.panels import question_of, sightline_charts
from lyaviz.ui.explorer.state import State
from lyaviz.ui.explorer.topics import Question
from lyaviz.ui.kit.chart_pane import parse_zoom

_IN_NAME = ("scenario", "snr", "sigma", "seed", "z")
_DISPLAY = {"source", "methods", "unit", "quantity", "log_tau", "panel", *links.ZOOMS}


@dataclass(frozen=True)
class Snapshot:
    """Later changes to the state cannot disturb it, so the worker thread may use it."""

    question: Question
    topic: str
    zoom: Zoom
    lower_zoom: Zoom
    settings: dict[str, str]
    """As a link has them."""
    helpers: dict[str, str]
    """The checksum of each error file or catalogue that the data were read with."""

    @classmethod
    def of(cls, state: State) -> "Snapshot":
        helpers = {
            item.name: item.checksum for item in state.items if state.dataset.name in item.serves
        }
        settings = links.settings_of(state) | {"sigma": f"{state.setup.sigma:g}"}
        zooms = parse_zoom(state.zoom), parse_zoom(state.lower_zoom)
        return cls(question_of(state), state.panel, *zooms, settings, helpers)

    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(self.question.setup)

    @property
    def charts(self) -> list[Chart]:
        return zoomed(sightline_charts(self.analysis, self.question), self.zoom)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The input, the settings and the weights, in values that JSON can hold."""
        dataset, results = self.question.setup.dataset, self.analysis.results(self.question.methods)
        checksums = {dataset.name: dataset.key} if len(dataset.key) > KEY_LENGTH else {}
        return {
            "lyaviz": lyaviz.__version__,
            "input": dataset.name,
            "sha256": checksums | self.helpers,
            "view": self.settings,
            "weights": {
                name: r.meta["weights"] for name, r in results.items() if "weights" in r.meta
            },
        }

    @property
    def facts(self) -> dict[str, str]:
        """The same, flat, and without what only changes the display."""
        found = self.provenance
        facts = {"lyaviz": found["lyaviz"], "input": found["input"]}
        facts |= {name: value for name, value in self.settings.items() if name not in _DISPLAY}
        facts |= {f"sha256 of {name}": value for name, value in found["sha256"].items()}
        return facts | {f"weights of {name}": value for name, value in found["weights"].items()}

    @property
    def caption(self) -> str:
        """The facts as a line of small print."""
        facts = {
            name: value for name, value in self.facts.items() if not name.startswith("weights")
        }
        words = [
            f"{name} {value[:KEY_LENGTH] if 'sha256' in name else value}"
            for name, value in facts.items()
        ]
        for name in self.provenance["weights"]:
            if network := self.question.setup.network_for(name):
                words.append(f"{name_of(name)}: {network.source}")
        return "; ".join(words)

    def file_name(self, what: str, kind: str) -> str:
        """Such as "lyaviz-mock-136-paper-tables-snr5-sigma6-seed0-sightline.png"."""
        dataset, row = self.question.setup.dataset, self.question.setup.row
        told = [name for name in _IN_NAME if name in self.settings]
        parts = [("" if name == "scenario" else name) + self.settings[name] for name in told]
        what = self.topic if what == "panel" else what
        stem = "-".join(["lyaviz", dataset.name.partition(".")[0][:60], str(row), *parts, what])
        return re.sub(r"[^\w.+-]+", "_", stem) + f".{kind}"
