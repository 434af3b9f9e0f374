"""The packed npm package, installed in an empty folder as the React quick start says."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support import ROOT, eventually, free_port, is_up, need
from tests.support.manual import snippets

PAGE = "quickstart-react.md"
STRICT = (
    "npx tsc --noEmit --strict --jsx react-jsx --module esnext --moduleResolution bundler --target es2023"
)


def shell(script, folder, **env):
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_installs_alone(clone, folder):
    shell(f"npm init -y && npm install --offline {clone}/dist/*.tgz", folder)

    assert [path.name for path in (folder / "node_modules").glob("[!.]*")] == ["agui-langgraph"]
    package = folder / "node_modules/agui-langgraph"
    manifest = json.loads((package / "package.json").read_text())
    assert manifest["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    for entry in manifest["exports"].values():
        assert (package / entry).is_file()
        assert (package / entry).with_suffix(".d.ts").is_file()
    script = (
        'import { Client } from "agui-langgraph"; console.log(new Client("http://localhost/").thread.status)'
    )
    assert shell(f"node --input-type=module -e '{script}'", folder) == "idle\n"


# One test, since two workers that packed at once would share a build folder.
@pytest.mark.timeout(300)
async def test_the_quick_start_streams_an_answer(tmp_path, tmp_path_factory, open_tab):
    need("npm")
    need("make")
    clone = tmp_path_factory.mktemp("clone")
    shell(f"make npm DIST={clone}/dist", ROOT)
    assert_installs_alone(clone, tmp_path_factory.mktemp("empty"))

    ports = {"8000": str(free_port()), "5173": str(free_port())}

    def with_our_ports(text):
        return re.sub("8000|5173", lambda port: ports[port[0]], text)

    install, run = snippets(PAGE, "sh")
    # The Python half is installed already, and tests/test_install.py covers installing it.
    (tmp_path / ".venv").symlink_to(Path(sys.executable).parents[1])
    await asyncio.to_thread(shell, install.split("\n", 1)[1], tmp_path, CLONE=str(clone))
    for language in ("python", "html", "tsx", "js"):
        [source] = snippets(PAGE, language)
        (tmp_path / source.split()[1]).write_text(with_our_ports(source))
    (tmp_path / "misuse.ts").write_text(
        """import { Client } from "agui-langgraph";
        const { thread, send } = new Client("/");
        // @ts-expect-error A snapshot cannot be changed.
        thread.turns[0].rows.pop();
        // @ts-expect-error A message is text or parts.
        send(5);"""
    )
    await asyncio.to_thread(shell, f"{STRICT} main.tsx misuse.ts", tmp_path)

    servers = await asyncio.create_subprocess_shell(with_our_ports(run), cwd=tmp_path, start_new_session=True)
    try:
        url = f"http://127.0.0.1:{ports['5173']}/"
        for address in (f"http://127.0.0.1:{ports['8000']}/health", url):
            await eventually(lambda address=address: is_up(address), timeout=60)
        page = await open_tab(url)
        await page.get_by_label("Message").fill("Hello there")
        await page.keyboard.press("Enter")
        lines = ["user: Hello there", "assistant: You said: Hello there"]
        await expect(page.locator("p")).to_have_text(lines)
        await page.reload()
        await expect(page.locator("p")).to_have_text(lines)
    finally:
        os.killpg(servers.pid, signal.SIGKILL)
        await servers.wait()
