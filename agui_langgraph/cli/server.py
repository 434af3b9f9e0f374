"""uvicorn, as a server for one developer."""

import gc
import ipaddress
import os
import socket
import sys

from starlette.applications import Starlette
from starlette.middleware.trustedhost import TrustedHostMiddleware

from agui_langgraph.cli.errors import UsageError

_LOCAL_NAMES = ["localhost", "127.0.0.1", "[::1]"]


async def serve(app: Starlette, host: str, port: int, descriptor: int | None = None) -> None:
    """Say where the playground is, and serve until a signal comes. `descriptor` is a socket to use."""
    import uvicorn  # an extra

    with listen(host, port) if descriptor is None else socket.socket(fileno=descriptor) as listener:
        name = f"[{host}]" if ":" in host else host
        if is_loopback(host):
            # Or any site could reach this port by pointing a name of its own at it.
            app.add_middleware(TrustedHostMiddleware, allowed_hosts=[name, *_LOCAL_NAMES])
        else:
            print(f"Anyone who can reach {host} can run the graph and read its threads.", file=sys.stderr)
        print(f"Playground: http://{name}:{listener.getsockname()[1]}/playground/", flush=True)
        # Streaming sets off full collections, and each would stop every stream to walk all that is imported.
        gc.freeze()
        await uvicorn.Server(uvicorn.Config(app, log_level="warning")).serve([listener])


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise UsageError(f"--port must be from 0 to 65535, not {port}.")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
        raise UsageError(f"Cannot listen on {host}:{port}: {reason}. Try another --host or --port.") from None
    # asyncio sets this only on sockets that it made. Without it, tokens wait for one another.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
