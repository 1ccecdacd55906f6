import os
import subprocess
import sys
from textwrap import dedent

import pytest

from grader.errors import UsageError
from grader.workers.pool import map_unordered
from tests.harness import ROOT


def test_threads_take_only_as_many_items_as_there_are_jobs():
    started = []
    results = map_unordered(started.append, range(100), 3, forks=False)
    next(results)
    results.close()
    assert 1 <= len(started) <= 3


def test_threads_pass_on_an_error():
    def refuse(item):
        raise UsageError(f"not {item}")

    with pytest.raises(UsageError, match="not 1"):
        list(map_unordered(refuse, [1], 2, forks=False))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forks_inherit_a_closure_and_a_death_costs_only_its_item():
    # In an interpreter of its own, as the test runner has threads.
    script = """
        import os
        from grader.workers.pool import WorkerDied, map_unordered

        items = [lambda k=k: os._exit(9) if k % 10 == 3 else k * k for k in range(40)]
        found = dict(map_unordered(lambda item: item(), items, 3, forks=True))
        print([None if isinstance(found[item], WorkerDied) else found[item] for item in items])
    """
    output = subprocess.check_output([sys.executable, "-c", dedent(script)], cwd=ROOT, text=True)
    assert output.strip() == str([None if k % 10 == 3 else k * k for k in range(40)])
