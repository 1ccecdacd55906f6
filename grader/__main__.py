"""Starts the `grade` command, under a fixed hash seed."""

import os
import sys


def main() -> None:
    # Or the order of a set, in a strategy or a check, would differ from run to run.
    if os.environ.get("PYTHONHASHSEED") != "0" and os.name == "posix":
        os.environ["PYTHONHASHSEED"] = "0"
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    from grader import cli

    cli.main()


if __name__ == "__main__":
    main()
