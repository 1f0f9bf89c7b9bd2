from urllib.request import urlopen

import psutil

import lyaviz
from tests.browser import serving, visit


def test_it_serves_the_apps_and_the_file_on_loopback_only(tmp_path, browser):
    lyaviz.write_sightlines(lyaviz.simulate(4), tmp_path / "box.npz")
    with serving("lyaviz", "explore", tmp_path / "box.npz", "--no-browser") as server:
        sockets = psutil.Process(server.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} <= {"127.0.0.1", "::1"}
        with urlopen(server.url) as page:
            assert page.url.endswith("/explorer") and b'href="?app=unfolding"' in page.read()
        page = visit(browser, server.url)
        page.get_by_text("box.npz").first.wait_for()
        assert not page.problems and "Traceback" not in server.log()
