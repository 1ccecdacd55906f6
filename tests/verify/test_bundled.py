"""The bundled course passes its own audit. Its many seeds are left to the course's own tests."""

import re

import pytest

from tests.harness import grade


@pytest.mark.parametrize("name", ["projections", "regression"])
@pytest.mark.slow
def test_it_has_no_weakness_and_no_warning(name):
    output = grade("verify", name, "--seeds", 1).stdout
    assert len(re.findall(r"(?m)^✓ ", output)) == 5
    assert int(re.search(r"(\d+) of \d+ caught", output)[1]) > 100
