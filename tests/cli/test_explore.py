import socket
from urllib.request import urlopen

import panel.models.esm  # noqa: F401  (a client must know every model in the page)
import psutil
from bokeh.client import pull_session
from bokeh.models import Div
from tornado.ioloop import IOLoop

import lyaviz
from lyaviz.cli import main
from tests.browser import serving


def test_it_serves_the_apps_and_the_file_on_loopback_only(tmp_path):
    lyaviz.write_sightlines(lyaviz.simulate(4), tmp_path / "box.npz")
    with serving("lyaviz", "explore", tmp_path / "box.npz", "--no-browser") as server:
        sockets = psutil.Process(server.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} <= {"127.0.0.1", "::1"}
        with urlopen(server.url) as page:
            assert page.url.endswith("/explorer") and b'href="?app=unfolding"' in page.read()
        with pull_session(url=page.url, io_loop=IOLoop(make_current=False)) as session:
            assert any("box.npz" in pane.text for pane in session.document.select({"type": Div}))
        assert "Traceback" not in server.log()


def test_a_bad_file_or_a_busy_port_gets_one_line(tmp_path, capsys):
    assert main(["explore", str(tmp_path / "absent.fits")]) == 1
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert main(["explore", "--address", "127.0.0.1", "--port", port]) == 1
    absent, busy = capsys.readouterr().err.splitlines()
    assert "absent.fits: No such file" in absent and "--port" in busy
