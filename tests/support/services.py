"""Redis, Postgres and nginx on loopback, each until its block ends."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from redis import Redis

from tests.support import eventually, free_port, need


@contextmanager
def running(*command, stop=signal.SIGKILL, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)


def is_listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class RedisServer:
    """Keeps nothing on disk, so a restart empties it."""

    def __init__(self, *settings, host="127.0.0.1", port=None, program="redis"):
        self.host, self.port = host, port or free_port()
        self.url = f"redis://{host}:{self.port}"
        self.client = Redis.from_url(self.url)
        self._command = [need(program), *settings, "--port", str(self.port), "--bind", host]

    async def __aenter__(self):
        self._folder = tempfile.TemporaryDirectory()
        await self.start()
        return self

    async def __aexit__(self, *_):
        self.client.close()
        self.kill()
        self._folder.cleanup()

    async def start(self):
        no_saving = [] if "--sentinel" in self._command else ["--save", "", "--repl-diskless-sync-delay", "0"]
        command = [*self._command, *no_saving]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=self._folder.name)
        await eventually(lambda: is_listening(self.port, self.host))

    def kill(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def frozen(self):
        """It answers nothing, and afterwards carries out what it was sent meanwhile."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)


@asynccontextmanager
async def postgres():
    initdb, port = Path(need("postgres")).resolve(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        # It refuses to run as root.
        options = {
            "user": "nobody" if os.geteuid() == 0 else None,
            "cwd": folder,
            "stdout": subprocess.DEVNULL,
        }
        if options["user"]:
            shutil.chown(folder, options["user"])
        settings = ["--username=agui", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, *settings, "data"], check=True, **options)
        command = [
            initdb.with_name("postgres"),
            "-D",
            "data",
            "-F",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            "",
        ]
        with running(*command, stop=signal.SIGQUIT, **options):
            ready = [
                initdb.with_name("pg_isready"),
                "--quiet",
                "-U",
                "agui",
                "-h",
                "127.0.0.1",
                "-p",
                str(port),
            ]
            await eventually(lambda: subprocess.run(ready).returncode == 0)
            yield f"postgresql://agui@127.0.0.1:{port}/postgres"


@asynccontextmanager
async def nginx(config, port):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # under root, its workers are another user
        (path := Path(folder, "nginx.conf")).write_text(config)
        with running(need("nginx"), "-e", "stderr", "-p", folder, "-c", path, stop=signal.SIGTERM):
            await eventually(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/"
