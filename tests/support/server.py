"""uvicorn on a loopback socket, in the caller's own event loop."""

import asyncio
import inspect
import socket
from contextlib import asynccontextmanager, nullcontext

import uvicorn


class ServerWithoutSignals(uvicorn.Server):
    def capture_signals(self):
        return nullcontext()


@asynccontextmanager
async def serving(app, port=0, **config):
    """Serve `app` and give its address, which ends in a slash. `config` goes to `uvicorn.Config`."""
    config = {"log_config": None, "access_log": False, "timeout_graceful_shutdown": 2, "ws": "none", **config}
    server = ServerWithoutSignals(uvicorn.Config(app, host="127.0.0.1", port=port, **config))
    task = asyncio.create_task(server.serve())
    await eventually(lambda: server.started or task.done())
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}/"
    finally:
        server.should_exit = True
        await task


async def eventually(condition, timeout=15):
    """Wait until `condition()`, sync or async, is true, and return its value."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + timeout
    while True:
        value = condition()
        if inspect.iscoroutine(value):
            value = await value
        if value:
            return value
        if clock() > deadline:
            raise AssertionError(f"Still {value!r} after {timeout} s")
        await asyncio.sleep(0.005)


def free_port():
    """A loopback port for a server in another process."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        # The side that closes first keeps the port in TIME_WAIT, so that no other test is given it meanwhile.
        # A server can still bind it, as they all set SO_REUSEADDR.
        listener.accept()[0].close()
        return listener.getsockname()[1]
