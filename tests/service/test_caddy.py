"""The service behind Caddy, over HTTPS on loopback, with the configuration of the manual."""

import json
import re
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager

import pytest

from tests.course.classes import rows, wait_until
from tests.harness import ROOT, grade, write
from tests.pages.browser import chromium
from tests.service.serving import RIGHT, WRONG, Served, course

pytestmark = pytest.mark.skipif(not shutil.which("caddy"), reason="Caddy is not installed")

# Its own authority signs the certificate, so it asks nobody, and changes nothing on the machine.
LOCAL = """{
    admin off
    skip_install_trust
    auto_https disable_redirects
    ocsp_stapling off
    default_bind 127.0.0.1
    servers {
        protocols h1 h2
    }
}
"""


@contextmanager
def caddy(folder, port, upstream):
    """Yields the certificate of Caddy's own authority."""
    manual = (ROOT / "docs/serve.md").read_text("utf-8")
    config = re.search(r"(?s)```caddyfile\n(.*?)```", manual)[1]
    options, site = config.split("grade.example.edu {")
    options = options.strip().removeprefix("{").removesuffix("}")
    site = site.replace("127.0.0.1:8000", upstream)
    config = LOCAL.replace("{", "{" + options, 1) + f"127.0.0.1:{port} {{\ntls internal{site}"
    write(folder, {"Caddyfile": config})
    home = dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(folder))
    log = folder / "caddy.log"
    command = [shutil.which("caddy"), "run"]
    with log.open("w") as file, subprocess.Popen(command, cwd=folder, env=home, stderr=file) as run:
        try:
            wait_until(lambda: run.poll() is not None or "certificate obtained" in log.read_text())
            assert run.poll() is None, log.read_text()
            yield folder / "caddy/pki/authorities/local/root.crt"
        finally:
            run.kill()


@pytest.mark.slow
def test_a_student_and_an_instructor_work_over_https(tmp_path):
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    course(tmp_path, {"hw": ""}, ["ada"])
    with (
        Served(tmp_path, "hw", "--url", f"https://127.0.0.1:{port}") as served,
        caddy(tmp_path / "proxy", port, served.url.removeprefix("http://")) as authority,
        chromium() as browser,
    ):
        links = {who: row["link"] for who, row in rows(tmp_path / "links.csv").items()}
        teacher, ada = (browser.new_page(ignore_https_errors=True) for _ in range(2))
        teacher.goto(f"{links['instructor']}/hw")
        ada.goto(links["ada"])
        with ada.expect_download() as download:
            ada.get_by_text("Download the handout").click()
        assert download.value.suggested_filename == "hw.zip"
        large = json.dumps(WRONG).encode() + b" " * (5 << 20)
        ada.set_input_files("[name=notebook]", write(tmp_path, {"a.ipynb": large}) / "a.ipynb")
        ada.get_by_role("button", name="Hand in").click()
        assert ada.inner_text(".total") == "3 / 5"
        assert ada.url == f"{links['ada']}/hw/attempts/1"

        work = write(tmp_path, {"hw.ipynb": RIGHT}) / "hw.ipynb"
        submit, trust = ("submit", work, "--to", links["ada"]), {"SSL_CERT_FILE": str(authority)}
        assert "CERTIFICATE_VERIFY_FAILED" in grade(*submit, expect=2).stderr
        assert "Score: 5/5" in grade(*submit, env=trust).stdout
        teacher.locator("#students").get_by_text("8 / 10").wait_for()  # without a reload
        teacher.select_option("[name=stage]", "closed")
        with teacher.expect_navigation():
            teacher.get_by_role("button", name="Save").click()
        assert "hw is closed" in grade(*submit, env=trust, expect=2).stderr

        served.kill()
        assert ada.evaluate("fetch(location).then(response => response.status)") == 502
        log = tmp_path / "proxy/caddy.log"
        wait_until(lambda: "connection refused" in log.read_text())
        assert [link for link in links.values() if link[-32:] in log.read_text()] == []
