"""A wheel and a git URL each install, with only their declared dependencies, and run outside the checkout."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT, assert_legal, eventually, free_port, is_up, need, post, run_input, texts

pytestmark = pytest.mark.timeout(600)  # installs from the package index

UV = [sys.executable, "-m", "uv"]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """The work tree, edits included, as a repository of its own."""
    git, copy = need("git"), tmp_path / "source"
    for name in run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run(git, "init", cwd=copy)
    run(git, "add", ".", cwd=copy)
    run(git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Copy", cwd=copy)
    return copy


def install(requirement, folder):
    """A new environment's folder of programs."""
    run(*UV, "venv", "--python", sys.executable, "env", cwd=folder)
    run(*UV, "pip", "install", "--python", "env", requirement, cwd=folder)
    shutil.copy(ROOT / "examples/minimal.py", folder)
    return folder / "env/bin"


async def test_the_wheel_holds_the_package_and_its_command_serves_a_graph(source, tmp_path):
    run(*UV, "build", "--out-dir", tmp_path, cwd=source)  # by way of the sdist
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    package = {path for path in (source / "agui_langgraph").rglob("*") if path.is_file()}
    assert shipped == {path.relative_to(source).as_posix() for path in package}
    assert "agui_langgraph/py.typed" in shipped

    programs, port = install(f"{wheel}[server]", tmp_path), free_port()
    command = [programs / "agui-langgraph", "serve", "minimal.py:graph", "--port", str(port)]
    url = f"http://127.0.0.1:{port}/"
    with subprocess.Popen(command, cwd=tmp_path) as server:
        try:
            await eventually(lambda: server.poll() is not None or is_up(f"{url}playground/"), timeout=120)
            assert server.poll() is None, "the command exited"
            events = await post(url, run_input("Hello"))
        finally:
            server.terminate()
    assert_legal(events)
    assert list(texts(events).values()) == ["You said: Hello"]


def test_a_git_url_works_with_no_extras(source, tmp_path):
    programs = install(f"git+{source.as_uri()}", tmp_path)
    script = (
        "import asyncio, minimal; from agui_langgraph.testing import collect\n"
        "print(asyncio.run(collect(minimal.graph, 'Hello')).text)"
    )
    assert run(programs / "python", "-c", script, cwd=tmp_path) == "{'echo': 'You said: Hello'}\n"
