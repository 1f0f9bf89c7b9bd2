"""The explorer's state as a URL's query, and back. No link names a file on the server.

A link knows an uploaded file by the start of its checksum. Its settings wait for that file, and
apply when it is dropped again.
"""

import json
from collections.abc import Mapping
from contextlib import suppress

from lyaviz.ui.data.quasars import CORRECTIONS
from lyaviz.ui.explorer.settings import SETTINGS, Choices
from lyaviz.ui.explorer.state import State
from lyaviz.ui.kit import address

ZOOMS = ["zoom", "lower_zoom"]
_RESTORED = [*(name for name in SETTINGS if name != "weights"), *ZOOMS]
_ALWAYS = {"source", "sightline", "methods", "unit", "log_tau", "panel", *ZOOMS}


def settings_of(state: State) -> dict[str, str]:
    """The settings that have an effect, even those at their defaults."""
    wanted = _ALWAYS | state.controls | ({"pixel"} if state.panel == "influence" else set())
    wanted |= {"quantity"} if state.quantity != "tau" else set()
    wanted |= {"draws", "draw"} if state.draws else set()
    return address.query_of(state, [name for name in _RESTORED if name in wanted])


def query_of(state: State) -> dict[str, str]:
    query = settings_of(state)
    if state.source == "file":
        query["file"] = state.file
    if state.networks:
        used = [item.key for item in state.items if item.network in state.networks]
        query["using"] = ",".join(used) or "own"
    if others := {place: made for place, made in state.corrected.items() if place != state.place}:
        query["corrected"] = json.dumps(others, separators=(",", ":"))
    if stated := {item.key: item.stated for item in state.items if item.stated}:
        query["stated"] = json.dumps(stated, separators=(",", ":"))
    return query


def restore(state: State, query: Mapping[str, str]) -> None:
    """Apply a link. `state.message` tells of whatever in it is not valid, or is missing."""
    bad, missing = _restore_corrections(state, query), []
    wanted = [
        item for item in state.items if item.dataset and item.key == query.get("file", item.key)
    ]
    if query.get("source") != "file" or wanted:
        if query.get("source") == "file":
            state.hold(state.items, show=wanted[-1])
        bad += address.restore(state, _RESTORED, query)
    else:
        missing.append("This link shows an uploaded file: drop it again, and its settings apply.")
        bad += address.restore(state, ["methods"], query)
        bad += address.restore(waiting := Choices(), CORRECTIONS, query)
        made = {name: getattr(waiting, name) for name in CORRECTIONS if name in query}
        state.corrected[f"{query.get('file')}:{query.get('sightline', 0)}"] = made
    for key in filter(None, query.get("using", "").split(",")):
        if network := next((item.network for item in state.items if item.key == key), None):
            state.use(network)
        elif not state.networks:
            missing.append("This link used someone's own weights. These are the shipped ones.")
    state.awaited = dict(query) if missing or "stated" in query else {}
    state.message = " ".join(filter(None, [address.complaint(bad), *dict.fromkeys(missing)]))


def _restore_corrections(state: State, query: Mapping[str, str]) -> list[str]:
    """Take those of the spectra that are not in view. Returns what is not valid."""
    try:
        for place, made in json.loads(query.get("corrected", "{}")).items():
            checked = Choices(**{name: made[name] for name in made if name in CORRECTIONS})
            state.corrected[place] = {name: getattr(checked, name) for name in CORRECTIONS}
    except (ValueError, TypeError, AttributeError):
        return ["corrected = …"]
    return []


def stated_for(state: State, key: str) -> dict[str, str]:
    """What the awaited link says of the file `key`, as the visitor would type it."""
    with suppress(ValueError, TypeError, AttributeError):
        stated = json.loads(state.awaited.get("stated", "{}")).get(key, {})
        return {name: str(value) for name, value in stated.items()}
    return {}
