import pytest

from lyaviz._utils import files


def test_nothing_is_overwritten_unasked(tmp_path):
    path = tmp_path / "result"
    with pytest.raises(ValueError, match="already exists"), files.atomic(path) as scratch:
        scratch.write_text("mine")
        path.write_text("another process got there first")
    assert path.read_text() == "another process got there first"
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with (
        pytest.raises(OSError, match=r"cannot write.*No space"),
        files.atomic(path, True) as scratch,
    ):
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
