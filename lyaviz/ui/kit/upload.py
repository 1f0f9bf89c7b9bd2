"""Take files from a visitor's browser, within limits. They stay in memory and are never shared."""

import sys
import weakref
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, ClassVar

import panel as pn
from bokeh.models import Div

VISITOR_LIMIT_MB = 1000
SERVER_LIMIT_MB = 2000
_STYLE = """
:host { --panel-surface-color: #8881; --panel-on-surface-color: var(--lv-muted, inherit); }
.filepond--root.filepond--root { margin: 0; padding: 0; font: inherit; border-radius: 6px; }
.filepond--root .filepond--drop-label { min-height: 34px; border-radius: 6px; }
.filepond--root .filepond--drop-label label { font-size: 13px; }
.filepond--root .filepond--panel-root { background: none !important; }
.filepond--root:has(> input:focus-visible) { outline: 2px solid var(--lv-accent); }
"""


class Upload(pn.widgets.FileDropper):
    """A drop zone. Files arrive in chunks, so their size is not bound by the websocket's.

    `on_files` gets every file held, by name and newest first, and `on_refusal` gets a reason.
    """

    _open: ClassVar[weakref.WeakSet["Upload"]] = weakref.WeakSet()  # only to add up their sizes

    def __init__(
        self, on_files: Callable[[dict[str, bytes]], None], on_refusal: Callable[[str], None]
    ) -> None:
        limit = f"{VISITOR_LIMIT_MB}MB"
        super().__init__(
            multiple=True, previews=[], chunk_size=4_000_000, max_file_size=limit,
            max_total_file_size=limit, sizing_mode="stretch_width", width=None, margin=(4, 6),
            stylesheets=[_STYLE],
        )  # fmt: skip
        self._on_files, self._on_refusal = on_files, on_refusal
        self._files: dict[str, bytes] = {}
        self._parts: dict[str, list[bytes]] = {}
        self._unpacked = 0
        self._open.add(self)

    def unpacked(self, size: int) -> str:
        """Count the bytes that the files became, or else say why they cannot be kept."""
        before, self._unpacked = self._unpacked, size
        if reason := self._over_limit():
            self._unpacked = before
        return reason

    def _get_model(self, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        if comm is None or "panel.models.file_dropper" in sys.modules:
            return super()._get_model(doc, root, parent, comm)
        # Without its script the widget would stop everything around it from being drawn.
        return Div(text="To upload here, run <code>lyaviz.ui.extension()</code> first.")

    def _held_mb(self) -> float:
        parts = (part for arriving in self._parts.values() for part in arriving)
        return max(sum(map(len, (*self._files.values(), *parts))), self._unpacked) / 1e6

    def _process_event(self, event: Any) -> None:
        """The browser checks sizes too, but only as a courtesy."""
        chunk = event.data
        name = PurePosixPath(chunk["name"]).name
        if event.event_name == "delete_event" or chunk["chunk"] == 1:
            self._files.pop(name, None)
            self._parts.pop(name, None)
        if event.event_name == "delete_event" or (chunk["chunk"] > 1 and name not in self._parts):
            return
        self._parts.setdefault(name, []).append(chunk["data"])
        if reason := self._over_limit():
            del self._parts[name]
            self._on_refusal(f"{name}: {reason}")
        elif chunk["chunk"] == chunk["total_chunks"]:
            self._files = {name: b"".join(self._parts.pop(name)), **self._files}
            self._on_files(dict(self._files))

    def _over_limit(self) -> str:
        if self._held_mb() > VISITOR_LIMIT_MB:
            return f"too large: one visitor may upload {VISITOR_LIMIT_MB:,} MB in all"
        if sum(each._held_mb() for each in self._open) > SERVER_LIMIT_MB:
            return f"the server already holds its limit of {SERVER_LIMIT_MB:,} MB: try again later"
        return ""

    def _cleanup(self, root: Any = None) -> None:
        super()._cleanup(root)
        if not self._models:
            self._files, self._parts, self._unpacked = {}, {}, 0
