"""Programs that some tests need and a machine may lack."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
JS = ROOT / "tests/js"
EXECUTABLES = {"redis": "redis-server", "postgres": "initdb"}


def need(program):
    """The path of "node", "redis", "nginx", "postgres" (its initdb), "chromium" or any other program.

    Skips the test when it is missing, except under CI, where that is a failure.
    """
    folders = [*os.get_exec_path(), "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    path = shutil.which(EXECUTABLES.get(program, program), path=os.pathsep.join(folders))
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    if path is None:
        give_up(f"{program} is not installed")
    if program == "node" and not (JS / "node_modules").is_dir():
        give_up("the JavaScript clients are not installed: run `npm ci` in tests/js")
    return path
