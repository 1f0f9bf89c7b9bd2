"""The files that a visitor drops on the map's page. All their forests make one map."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from lyaviz.records import Spectra
from lyaviz.ui.data import surveys, workspace
from lyaviz.ui.data.workspace import ROLES, Item
from lyaviz.ui.kit.background import Latest, attempt, reason
from lyaviz.ui.kit.upload import FileList, Inbox
from lyaviz.ui.tomography.state import MapState


class Sample:
    def __init__(self, state: MapState) -> None:
        self.state, self.view, self.items = state, FileList(), list[Item]()
        self._inbox = Inbox(lambda: sum(item.nbytes for item in self.items))
        self._reader = Latest(self._arrived)
        self.view.on_msg(lambda event: self.handle(event.data))

    def handle(self, message: dict[str, Any]) -> None:
        """Act on one of `FileList`'s messages."""
        match message["action"]:
            case "chunk":
                if problem := attempt(partial(self._inbox.receive, message)):
                    self.items.append(
                        Item(message["name"], f"large{message['number']}", problem=problem)
                    )
                self.view.receipt = {"id": message["id"], "go_on": not problem}
            case "done":
                new = (Item.uploaded(*upload) for upload in self._inbox.take())
                self._read(list({item.key: item for item in (*self.items, *new)}.values()))
            case "remove":
                self._read([item for item in self.items if item.key != message["key"]])

    def _read(self, items: list[Item]) -> None:
        self.items, self.state.busy = items, True
        self._list({})
        self._reader.request(partial(_opened, items))

    def _arrived(self, outcome: Any) -> None:
        items, spectra = (self.items, outcome) if isinstance(outcome, Exception) else outcome
        self.items = list(items)
        spectra = attempt(self._inbox.check_limits) or spectra
        if isinstance(spectra, Exception):
            self.state.param.update(shown=None, busy=False, problem=f"No map: {reason(spectra)}.")
        else:
            self.state.param.update(spectra=spectra, sightline=None)
            self.state.param.trigger("spectra")
        self._list(spectra.meta["skipped"] if isinstance(spectra, Spectra) else {})

    def _list(self, skipped: dict[str, str]) -> None:
        self.view.rows = [_row(item, skipped) for item in self.items]


def _opened(items: Sequence[Item]) -> tuple[Sequence[Item], Any]:
    items = workspace.read(items)
    return items, attempt(partial(surveys.spectra_in, items))


def _row(item: Item, skipped: dict[str, str]) -> dict[str, Any]:
    raws = getattr(item.dataset, "raws", ())
    causes = [skipped[raw.id] for raw in raws if raw.id in skipped]
    causes += ["no RA and DEC" for raw in raws if raw.ra is None and raw.id not in skipped]
    if raws:
        words = f"{len(raws) - len(causes):,} of {len(raws):,} usable" + "".join(
            f": {cause}" for cause in causes[:1]
        )
    else:
        words = (
            reason(item.problem)
            if item.problem
            else ", ".join(item.serves)
            if item.role
            else "reading…"
        )
    facts = {"key": item.key, "number": item.number, "name": item.name, "role": ROLES[item.role]}
    bad = len(causes) == len(raws) if raws else bool(item.problem)
    return facts | {"state": words, "bad": bad, "usable": False, "active": False, "asked": []}
