from types import SimpleNamespace

import pytest
from bokeh.document import Document

from lyaviz.ui.kit import upload


@pytest.fixture
def visitor(monkeypatch):
    """Makes drop zones under limits of 10 bytes each and 15 together."""
    monkeypatch.setattr(upload, "VISITOR_LIMIT_MB", 10e-6)
    monkeypatch.setattr(upload, "SERVER_LIMIT_MB", 15e-6)
    monkeypatch.setattr(upload.Upload, "_open", set())

    def new():
        heard = []
        return upload.Upload(heard.append, heard.append), heard

    return new


def send(zone, name, *chunks):
    for number, data in enumerate(chunks, 1):
        chunk = {"name": name, "chunk": number, "total_chunks": len(chunks), "data": data}
        zone._process_event(SimpleNamespace(event_name="upload_event", data=chunk))


def test_chunks_are_joined_and_the_newest_file_comes_first(visitor):
    zone, heard = visitor()
    send(zone, "a", b"12", b"3")
    send(zone, "folder/b", b"\xff")
    assert list(heard[-1].items()) == [("b", b"\xff"), ("a", b"123")]


def test_a_file_is_refused_at_the_chunk_that_passes_the_limit(visitor):
    zone, heard = visitor()
    send(zone, "big", *[b"123456"] * 5)
    assert len(heard) == 1 and heard[0].startswith("big: too large")
    send(zone, "small", b"123456789")
    assert heard[-1] == {"small": b"123456789"}
    assert zone.unpacked(11).startswith("too large") and not zone.unpacked(10)


def test_the_server_has_a_limit_which_a_departure_relieves(visitor):
    (first, _), (second, heard) = visitor(), visitor()
    root = first.get_root(Document())
    send(first, "a", b"123456789")
    send(second, "b", b"123456789")
    assert "the server already holds" in heard[-1]
    first._cleanup(root)
    send(second, "b", b"123456789")
    assert list(heard[-1]) == ["b"]
