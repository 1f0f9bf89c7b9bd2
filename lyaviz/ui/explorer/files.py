"""The workspace in the page: uploads, the list of files, and what can be done to each."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from lyaviz._utils.checks import Refused
from lyaviz.methods import METHODS
from lyaviz.ui.data import workspace
from lyaviz.ui.data.workspace import Item
from lyaviz.ui.explorer import links
from lyaviz.ui.explorer.state import State
from lyaviz.ui.kit.background import Latest, attempt, reason
from lyaviz.ui.kit.upload import FileList, Inbox
from lyaviz.ui.kit.widgets import parse_number


class Asked(NamedTuple):
    """An option of the readers, as a control in a file's row."""

    label: str
    choices: Mapping[str, Any] | None = None
    """The value for each entry of its menu. Without them it is a box to type in."""
    numeric: bool = False


_ASKED = {
    "wavelength_unit": Asked("Wavelength unit", {unit: unit for unit in ("Angstrom", "nm", "um")}),
    "rest_frame": Asked("Rest frame", {"True": True, "False": False}),
    "columns": Asked("Columns"),
    "z": Asked("Redshift", numeric=True),
    "pixel_kms": Asked("Pixel width (km/s)", numeric=True),
}
_ADVICE = {
    "z_qso": "type it under “Quasar redshift”",
    "keep_redshift": "tick “Insist on this redshift”",
    "catalog": "drop a catalogue that lists it",
    "normalised": "choose in the continuum menu under “Corrections”",
} | {name: f"set “{asked.label}” in the file's row" for name, asked in _ASKED.items()}


def advice(problem: Exception) -> str:
    """A problem in the page's terms: where it asks for a value, it names the control."""
    if isinstance(problem, Refused) and problem.needs:
        remedies = [_ADVICE[name] for name in problem.needs if name in _ADVICE]
        joint = " and " if set(problem.needs) == {"z", "pixel_kms"} else ", or "
        return f"{problem.cause}: {joint.join(remedies)}" if remedies else problem.cause
    return reason(problem)


class Files:
    """Keeps a `FileList` and the state's workspace in step."""

    def __init__(self, state: State, whole_page: bool = False) -> None:
        self.state, self.view = state, FileList(whole_page=whole_page)
        self._inbox = Inbox(lambda: sum(item.nbytes for item in self._wanted))
        self._reader = Latest(self._arrived)
        self._pending: list[Item] | None = None
        """The workspace that is being read, until it has become the state's."""
        self._fresh: list[str] = []
        self._refused: list[Item] = []
        self._linked: set[str | None] = set()
        self.view.on_msg(lambda event: self.handle(event.data))
        state.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()

    @property
    def _wanted(self) -> list[Item]:
        return list(self.state.items if self._pending is None else self._pending)

    def handle(self, message: dict[str, Any]) -> None:
        """Act on one of `FileList`'s messages."""
        item = next((each for each in self._wanted if each.key == message.get("key")), None)
        match message["action"]:
            case "chunk":
                self._receive(message)
            case "done":
                self._add(message["again"])
            case "show" if item and item.network:
                self.state.use(item.network, item.network not in self.state.networks)
            case "show" if item and item.dataset and item in self.state.items:
                self.state.hold(self.state.items, show=item)
            case "remove" if item:
                self.state.corrected = {
                    place: made
                    for place, made in self.state.corrected.items()
                    if not place.startswith(item.key)
                }
                self._read([each for each in self._wanted if each is not item])
            case "state" if item:
                self._fresh = [item.key]
                told = _told(item, {message["name"]: message["value"]})
                self._read([told if each is item else each for each in self._wanted])

    def _receive(self, chunk: dict[str, Any]) -> None:
        problem = attempt(partial(self._inbox.receive, chunk))
        if problem:
            self._refused.append(Item(chunk["name"], f"large{chunk['number']}", problem=problem))
        self.view.receipt = {"id": chunk["id"], "go_on": not problem}

    def _add(self, again: bool) -> None:
        """`again` marks files that the browser sends by itself, after a lost connection."""
        new = [Item.uploaded(*upload) for upload in self._inbox.take()]
        new = [_told(item, links.stated_for(self.state, item.key)) for item in new]
        self._fresh = [] if again else [item.key for item in new]
        items = {item.key: item for item in (*self._refused, *new)}
        items |= {item.key: item for item in self._wanted if item.role}
        self._refused = []
        self._read(list({**{item.key: item for item in self._wanted}, **items}.values()))

    def _read(self, items: list[Item]) -> None:
        self._pending = items
        self._refresh()
        self._reader.request(partial(workspace.read, items))

    def _arrived(self, items: Any) -> None:
        state = self.state
        if isinstance(items, Exception):
            self._pending, state.message = None, f"The files were not read: {reason(items)}."
            return self._refresh()
        self._pending = items = list(items)
        for place in reversed(range(len(items))):  # A file can grow as it is unpacked.
            if problem := attempt(self._inbox.check_limits):
                items[place] = workspace.refused(items[place], problem)
        fresh = [item for item in items if item.key in self._fresh]
        self._pending, self._fresh = None, []
        # A file with nothing to show takes the view only if it is the first, or can be settled.
        shown = [item for item in fresh if item.dataset]
        best = [item for item in shown if not item.problem or _needs(item)]
        state.hold(items, next(reversed(best or shown * (state.source != "file")), None))
        for item in fresh:
            if item.network:
                state.use(item.network)
                served = [
                    m.name for m in METHODS.values() if m.network == item.network.settings.serves
                ]
                state.methods = list(dict.fromkeys([*state.methods, *served[:1]]))
        self._follow_link(items)
        return self._refresh()

    def _follow_link(self, items: list[Item]) -> None:
        """Apply a link's settings, if a file that they wait for has come."""
        query = self.state.awaited
        keys = {query.get("file"), *query.get("using", "").split(",")} - self._linked
        if came := keys & {item.key for item in items if item.dataset or item.network}:
            self._linked |= came
            links.restore(self.state, query)

    def _refresh(self, *_: Any) -> None:
        self.view.rows = [self._row(item) for item in self._wanted]

    def _row(self, item: Item) -> dict[str, Any]:
        state, problem = self.state, item.problem
        in_view = state.source == "file" and state.file == item.key
        corrected = any(place.startswith(item.key) for place in state.corrected)
        if item.dataset and corrected:
            problem = None
        if problem:
            words = advice(problem).removeprefix(f"{item.name}: ")
        else:
            words = (
                "reading…" if not item.role else _summary(item, state) + ", corrected" * corrected
            )
        needs = dict.fromkeys([*item.stated, *_needs(item)])
        return {
            "key": item.key,
            "number": item.number,
            "name": item.name,
            "role": workspace.ROLES[item.role],
            "state": words,
            "bad": bool(problem),
            "usable": bool(item.dataset or item.network),
            "active": in_view or item.network in state.networks,
            "asked": [
                {"name": name, **_ASKED[name]._asdict(), "value": str(item.stated.get(name, ""))}
                for name in needs
                if name in _ASKED
            ],
        }


def _needs(item: Item) -> tuple[str, ...]:
    return item.problem.needs if isinstance(item.problem, Refused) else ()


def _told(item: Item, typed: dict[str, str]) -> Item:
    """`item`, with what the visitor typed in its row. Anything else there clears the option."""
    stated = dict(item.stated)
    for name, text in typed.items():
        stated.pop(name, None)
        if (asked := _ASKED.get(name)) and text.strip():
            value = attempt(partial(parse_number, text, name)) if asked.numeric else text[:200]
            value = asked.choices.get(text) if asked.choices else value
            if isinstance(value, float | str | bool):
                stated[name] = value
    return replace(item, stated=stated)


def _summary(item: Item, state: State) -> str:
    if item.network:
        use = "in use" if item.network in state.networks else "click to use"
        return f"for {item.network.settings.serves}, {use}"
    if item.dataset:
        count = item.dataset.count(state.setup.scenario)
        return f"{count:,} sightline{'s' * (count != 1)}"
    if item.serves:
        return f"used for {', '.join(item.serves)}"
    return "waiting for its flux file" if item.role == "error" else "lists none of the spectra here"
