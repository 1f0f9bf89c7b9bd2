import socket

from lyaviz.cli import main


def test_a_bad_file_or_a_busy_port_gets_one_line(tmp_path, capsys):
    assert main(["explore", str(tmp_path / "absent.fits")]) == 1
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert main(["explore", "--address", "127.0.0.1", "--port", port]) == 1
    absent, busy = capsys.readouterr().err.splitlines()
    assert "absent.fits: No such file" in absent and "--port" in busy
