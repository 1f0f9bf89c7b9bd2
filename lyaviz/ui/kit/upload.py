"""Take files from a visitor's browser, within limits. They stay in memory and are never shared."""

import weakref
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import Any, ClassVar, NamedTuple

import param
from panel.custom import JSComponent

from lyaviz._utils.checks import Refused
from lyaviz.ui.kit.hooks import COMPONENT_SCRIPT
from lyaviz.ui.kit.layout import static, stretched

VISITOR_LIMIT_MB = 1000
SERVER_LIMIT_MB = 2000


class Upload(NamedTuple):
    name: str
    content: bytes
    number: int
    """The browser's count of the files that it has sent."""


class Inbox:
    """Joins one visitor's chunks into files. `held` gives the bytes that they hold already."""

    _open: ClassVar[weakref.WeakSet["Inbox"]] = weakref.WeakSet()  # only to add up their sizes

    def __init__(self, held: Callable[[], int]) -> None:
        self._held = held
        self._chunks: list[bytes] = []
        self._files: list[Upload] = []
        self._open.add(self)

    def receive(self, chunk: Mapping[str, Any]) -> None:
        """Take a piece of a file. A file past a limit is refused, and what came of it dropped."""
        if chunk["first"]:
            self._chunks = []
        self._chunks.append(chunk["data"] or b"")
        try:
            self.check_limits(chunk["size"] - sum(map(len, self._chunks)))
        except Refused:
            self._chunks = []
            raise
        if chunk["last"]:
            name = PurePosixPath(chunk["name"]).name
            self._files.append(Upload(name, b"".join(self._chunks), chunk["number"]))
            self._chunks = []

    def take(self) -> list[Upload]:
        """The files that have arrived whole since this was last called."""
        files, self._files = self._files, []
        return files

    def _size(self) -> int:
        return self._held() + sum(map(len, [*self._chunks, *(f.content for f in self._files)]))

    def check_limits(self, more: int = 0) -> None:
        if self._size() + max(more, 0) > VISITOR_LIMIT_MB * 1e6:
            raise Refused(f"too large: one visitor may hold {VISITOR_LIMIT_MB:,} MB in all")
        if sum(each._size() for each in self._open) + max(more, 0) > SERVER_LIMIT_MB * 1e6:
            raise Refused(f"the server holds its limit of {SERVER_LIMIT_MB:,} MB: try again later")


class FileList(JSComponent):
    """A list of files, and the place to drop more. static/files.js draws it.

    Files arrive in chunks, so their size is not bound by the websocket's. `on_msg` gets what the
    visitor does, as a dict whose "action" is "chunk", "done", "show", "remove" or "state".
    """

    rows = param.List(doc="For each file: key, number, name, role, state, bad, active and asked.")
    receipt = param.Dict(doc="The answer to the last chunk: its count, and whether to go on.")
    whole_page = param.Boolean(doc="Whether a drop anywhere on the page counts.")

    _esm = COMPONENT_SCRIPT + static("files.js")

    def __init__(self, **params: Any) -> None:
        super().__init__(**stretched({"stylesheets": [static("files.css")], **params}))
