"""`serve --reload`: runs the server in a child process, and restarts that when a source file changes."""

import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

# How long the old server may take to let go of its threads.
_STOP_SECONDS = 10


def serve_and_reload(arguments: Sequence[str], listener: socket.socket, folders: Sequence[Path]) -> int:
    """The children share one socket, so the port stays the same and no request is refused in between."""
    import watchfiles  # an extra

    descriptor = listener.fileno()
    command = [sys.executable, "-m", "agui_langgraph.cli", *arguments, "--fd", str(descriptor)]

    def is_source(change: watchfiles.Change, path: str) -> bool:
        file = Path(path)
        is_code = file.suffix == ".py" or file.name in (".env", "langgraph.json")
        return is_code and ignoring_caches(change, path)

    ignoring_caches = watchfiles.DefaultFilter()
    # So that SIGTERM stops the child too, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    child = subprocess.Popen(command, pass_fds=[descriptor])
    try:
        for changes in watchfiles.watch(*folders, watch_filter=is_source):
            print(f"Restarting: {Path(min(changes)[1]).name} changed.", flush=True)
            _stop(child)
            child = subprocess.Popen(command, pass_fds=[descriptor])
    finally:
        _stop(child)
    return 0


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
