"""`--url`, behind a proxy on loopback that takes a path off each request."""

import csv
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urljoin
from urllib.request import Request, urlopen

import pytest

from tests.harness import grade, write
from tests.service.serving import RIGHT, Served, course, multipart

pytestmark = pytest.mark.slow

PREFIX = "/maths/grade"


class Proxy(BaseHTTPRequestHandler):
    def forward(self):
        if not self.path.startswith(f"{PREFIX}/"):
            self.send_error(404)
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        path = self.path.removeprefix(PREFIX)
        response = self.server.served.request(self.command, path, body, headers)
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.data)

    do_GET = do_POST = forward


def test_links_pages_and_uploads_all_go_through_the_proxy(tmp_path):
    course(tmp_path, {"hw": ""}, ["ada"])
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        origin = f"http://127.0.0.1:{proxy.server_port}"
        with Served(tmp_path, "hw", "--url", f"{origin}{PREFIX}/") as proxy.served:
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            with (tmp_path / "links.csv").open(encoding="utf-8-sig") as file:
                links = {row["student"]: row["link"] for row in csv.DictReader(file)}
            assert links["ada"].startswith(f"{origin}{PREFIX}/s/")
            work = write(tmp_path, {"hw.ipynb": RIGHT}) / "hw.ipynb"
            assert "Score: 5/5" in grade("submit", work, "--to", links["ada"]).stdout

            body, headers = multipart(RIGHT)
            as_a_browser = {**headers, "Accept": "text/html", "Origin": origin}
            with urlopen(Request(f"{links['ada']}/hw/attempts", body, as_a_browser)) as page:
                assert page.url == f"{links['ada']}/hw/attempts/2"

            for start in (links["ada"], f"{links['instructor']}/hw"):
                with urlopen(start) as page:
                    targets = re.findall(r'(?:href|action)="(/.*?)"', page.read().decode())
                assert len(targets) > 3
                assert all(target.startswith(f"{PREFIX}/") for target in targets)
                with urlopen(urljoin(start, targets[0])) as linked:
                    assert linked.status == 200
            proxy.shutdown()


@pytest.mark.parametrize("url", ["grade.example.edu", "https://[::1", "https://x.example/?a=1"])
def test_an_address_from_which_no_link_can_be_made_is_refused(tmp_path, url):
    course(tmp_path, {"hw": ""}, ["ada"])
    command = "serve", "hw", "--roster", "roster.csv", "--port", 0, "--url", url
    assert "should be like" in grade(*command, cwd=tmp_path, expect=2).stderr
    assert not (tmp_path / "links.csv").exists()
