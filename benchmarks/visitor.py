"""A visitor without a browser, since thirty browsers would take the cores that the server needs.

It loads the page and speaks Bokeh's protocol as a browser does, but draws nothing.
"""

import asyncio
import json
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from bokeh.protocol import Protocol
from bokeh.protocol.receiver import Receiver
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect


def _models(node: Any) -> Iterator[dict[str, Any]]:
    """Every model that is defined in a piece of a document's JSON."""
    if isinstance(node, dict) and node.get("type") == "object" and "id" in node:
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _models(child)


async def _until(condition: Callable[[], bool]) -> None:
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


class Visitor:
    """`arrivals` lists (time, layer name, values) for each new y that a line is sent."""

    def __init__(self) -> None:
        self.arrivals: list[tuple[float, str, np.ndarray]] = []
        self.controls: dict[str, str] = {}
        self._lines: dict[str, str] = {}
        self._receiver = Receiver(Protocol())

    async def open(self, server: str, app: str, query: str = "", drawn: bool = True) -> "Visitor":
        """Without `drawn`, it never reports that it has drawn the page."""
        page = await AsyncHTTPClient().fetch(
            f"{server}/{app}?{query}", connect_timeout=120, request_timeout=120
        )
        token = re.search(r'"token":\s*"([^"]+)"', page.body.decode())[1]
        address = f"{server.replace('http', 'ws', 1)}/{app}/ws"
        self._socket = await websocket_connect(address, subprotocols=["bokeh", token])
        await self._receive()
        self._send("PULL-DOC-REQ", {})
        while (await self._receive()).msgtype != "PULL-DOC-REPLY":
            pass
        if drawn:
            self._event("document_ready")
        self._listening = asyncio.create_task(self._listen())
        await _until(lambda: "S/N" in self.controls)  # That is in the page's last piece.
        return self

    def close(self) -> None:
        self._listening.cancel()
        self._socket.close()

    def move(self, slider: str, value: float) -> None:
        change = {"model": {"id": self.controls[slider]}, "attr": "value", "new": value}
        self._send("PATCH-DOC", {"events": [{"kind": "ModelChanged", **change}]})

    def click(self, button: str) -> None:
        self._event("button_click", ["model", {"id": self.controls[button]}])

    async def drew(self, line: str) -> None:
        """Wait until the page has a line of that name."""
        await _until(lambda: line in self._lines.values())

    async def sent(self, line: str, fits: Callable[[np.ndarray], bool] = lambda _: True) -> None:
        """Wait until `line` has been sent values that fit."""
        await _until(lambda: any(name == line and fits(y) for _, name, y in self.arrivals))

    def _event(self, name: str, *entries: list[Any]) -> None:
        data = {"type": "event", "name": name, "values": {"type": "map", "entries": entries}}
        event = {"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": data}
        self._send("PATCH-DOC", {"events": [event]})

    def _send(self, kind: str, content: dict[str, Any]) -> None:
        for part in {"msgid": str(time.monotonic_ns()), "msgtype": kind}, {}, content:
            self._socket.write_message(json.dumps(part))

    async def _receive(self) -> Any:
        while not (message := await self._receiver.consume(await self._socket.read_message())):
            pass
        assert message.msgtype != "ERROR", message.content
        for model in _models(message.content):
            of = model.get("attributes", {})
            if model["name"] == "GlyphRenderer" and of["glyph"].get("name") == "Line":
                self._lines[of["data_source"]["id"]] = of.get("name")
            elif model["name"].endswith(("Slider", "Button")):
                self.controls[of.get("title") or of.get("label")] = model["id"]
        return message

    async def _listen(self) -> None:
        while message := await self._receive():
            buffers = {buffer.id: buffer.data for buffer in message.buffers}
            for event in message.content.get("events", ()):
                data = event.get("data") or event.get("new")
                name = self._lines.get(event.get("model", {}).get("id"))
                if name and isinstance(data, dict) and (y := dict(data["entries"]).get("y")):
                    values = np.frombuffer(buffers[y["array"]["data"]["id"]], y["dtype"])
                    self.arrivals.append((time.perf_counter(), name, values))
