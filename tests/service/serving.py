"""A real `grade serve` on loopback, and its users' requests."""

import csv
import json
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from tests.harness import DOUBLE, GRAM, NUMPY, SMALL, Markdown, notebook, write

pytest.importorskip("fastapi")

HIDDEN = '''
    from grader import Written, assert_close
    from .checks import double

    @double.check(points=3, given={"v": [987654.0]})
    def large(double, v):
        """It copes with a secret input."""
        assert_close(double(v), [2 * v[0]])
'''
ANSWER = [Markdown("### Why\n\nWhy is $X^\\top X$ symmetric?"), Markdown("Transpose it.")]
RIGHT = notebook(NUMPY, DOUBLE, GRAM, *ANSWER)
WRONG = notebook(NUMPY, "def double(v):\n    return np.negative(v) * 2", GRAM, *ANSWER)
FAILS_IN_SECRET = notebook(
    NUMPY,
    """
    def double(v):
        if max(v) > 1000:
            raise ModuleNotFoundError(str(v), name=str(v))
        return np.multiply(v, 2)
    """,
    GRAM,
)


def course(root, assignments, students):
    """Each assignment gives 5 points openly, 3 in secret and 2 for a written answer."""
    written = '\n        from grader import Written\n        Written("why", points=2)'
    for name, settings in assignments.items():
        files = {
            "assignment.yaml": f"limits: {{cell_seconds: 60}}\n{settings}",
            "checks.py": SMALL["checks.py"] + written,
            "hidden.py": HIDDEN,
            "solution.py": f"{NUMPY}\n\n{DOUBLE}\n\n{GRAM}\n",
        }
        write(root / name, files)
    rows = [f"{id},{id.title()} Example" for id in students]
    return write(root, {"roster.csv": "\n".join(["id,name", *rows])})


class Served:
    def __init__(self, root, *args):
        self.root, self.args = root, args
        self.start()

    def start(self, *more):
        command = [sys.executable, "-P", "-m", "grader", "serve", *self.args, *more]
        with (self.root / "errors.log").open("a") as errors:
            self.process = subprocess.Popen(
                [*command, "--roster", "roster.csv", "--port", "0", "--jobs", "2"],
                cwd=self.root,
                stdout=subprocess.PIPE,
                stderr=errors,
                encoding="utf-8",
            )
        self.said = ""
        for line in self.process.stdout:
            self.said += line
            if line.startswith("Serving"):
                self.url = line.split()[-1]
                break
        else:
            pytest.fail(self.errors())
        self.read_links()

    def read_links(self):
        with (self.root / "links.csv").open(encoding="utf-8-sig") as file:
            self.paths = {r["student"]: urlsplit(r["link"]).path for r in csv.DictReader(file)}

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        assert "Traceback" not in self.errors(), self.errors()

    def errors(self):
        return (self.root / "errors.log").read_text("utf-8")

    def link(self, who):
        return self.url + self.paths[who]

    def request(self, method, path, body=None, headers=()):
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=120)
        connection.request(method, path, body, dict(headers))
        response = connection.getresponse()
        response.data = response.read()
        response.text = response.data.decode(errors="replace")
        connection.close()
        return response

    def get(self, who, path=""):
        return self.request("GET", self.paths[who] + path)

    def post(self, path, **fields):
        """As the instructor."""
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request("POST", self.paths["instructor"] + path, urlencode(fields), headers)

    def rules(self, assignment, **rules):
        rules = {"stage": "open", "counts": "last", "max_attempts": "", "confirmed": 1, **rules}
        assert self.post(f"/{assignment}/rules", **rules).status == 303

    def upload(self, who, assignment, work, name="work.ipynb"):
        body, headers = multipart(work, name)
        return self.request("POST", f"{self.paths[who]}/{assignment}/attempts", body, headers)

    def progress(self, who, assignment, number):
        path = f"{self.paths[who]}/{assignment}/attempts/{number}"
        return json.loads(self.request("GET", path, headers={"Accept": "application/json"}).data)

    def report(self, who, assignment, number):
        for _ in range(6):  # each request waits a while for it
            if report := self.progress(who, assignment, number)["report"]:
                return report
        pytest.fail(f"Attempt {number} of {who} was never graded. {self.errors()}")

    def hand_in(self, who, assignment, work):
        receipt = self.upload(who, assignment, work)
        assert receipt.status == 202, receipt.text
        return self.report(who, assignment, json.loads(receipt.data)["number"])


def multipart(work, name="work.ipynb"):
    data = work if isinstance(work, bytes) else json.dumps(work).encode()
    head = f'--edge\r\nContent-Disposition: form-data; name="notebook"; filename="{name}"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=edge", "Accept": "application/json"}
    return head.encode() + data + b"\r\n--edge--\r\n", headers
