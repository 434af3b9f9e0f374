"""What each command does."""

import asyncio
import io
import os
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, aclosing
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from langchain_core.messages import ToolMessage
from starlette.applications import Starlette
from starlette.responses import RedirectResponse
from starlette.routing import Mount, Route

from agui_langgraph.adapter import GraphAdapter
from agui_langgraph.cli import arguments, recording, server, targets
from agui_langgraph.cli.errors import UsageError
from agui_langgraph.cli.replay import ReplayRunner
from agui_langgraph.cli.terminal import Terminal
from agui_langgraph.http.app import build_app
from agui_langgraph.http.playground import Playground
from agui_langgraph.protocol.errors import RequestError


def main(argv: Sequence[str] | None = None) -> int:
    options = arguments.parser().parse_args(argv)
    try:
        if not (find_spec("uvicorn") and find_spec("dotenv")):
            raise UsageError("The command needs this package's `server` extra. Install it and try again.")
        if options.command == "replay":
            return asyncio.run(_replay(options))
        # Imported before the loop starts, since a module may run a loop of its own.
        found = targets.find(options.target)
        return asyncio.run(_serve(options, found) if options.command == "serve" else _run(options, found))
    except (UsageError, RequestError) as error:
        print(f"agui-langgraph: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Or Python would complain again as it flushes the stream on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


async def _serve(options: Namespace, found: Mapping[str, object]) -> int:
    async with AsyncExitStack() as stack:
        adapters = await _adapters(options, found, stack, is_private=server.is_loopback(options.host))
        if len(adapters) == 1:
            [(name, adapter)] = adapters.items()
            app = adapter.app(playground=_playground(options, title=name))
        else:
            app = _side_by_side(options, adapters)
        await server.serve(app, options.host, options.port)
    return 0


async def _run(options: Namespace, found: Mapping[str, object]) -> int:
    if len(found) > 1:
        raise UsageError(f"Choose one of {', '.join(found)}, as in {options.target}:{next(iter(found))}.")
    question = {"id": str(uuid4()), "role": "user", "content": options.message}
    run_input = {
        "threadId": str(uuid4()),
        "runId": str(uuid4()),
        "protocolVersion": "1.0",
        "messages": [question],
    }
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    terminal = Terminal(sys.stdout)
    async with AsyncExitStack() as stack:
        [adapter] = (await _adapters(options, found, stack, is_private=True)).values()
        record = options.record and stack.enter_context(recording.writing(options.record, run_input))
        async for typed in await stack.enter_async_context(aclosing(adapter.stream(run_input))):
            event = typed.model_dump(mode="json", by_alias=True, exclude_unset=True)
            if record:
                record(event)
            terminal.show(event)
    return int(event["type"] == "RUN_ERROR")


async def _replay(options: Namespace) -> int:
    runs = recording.read(options.file)
    page = _playground(options, title=f"Replay of {options.file.name}", suggestions=[runs[0].question])
    await server.serve(
        build_app(ReplayRunner(runs, instant=options.instant), page), options.host, options.port
    )
    return 0


async def _adapters(
    options: Namespace, found: Mapping[str, object], stack: AsyncExitStack, *, is_private: bool
) -> dict[str, GraphAdapter]:
    graphs = {name: await targets.build(name, source, stack) for name, source in found.items()}
    adapters = {}
    for name, graph in graphs.items():
        # A key goes to the graphs that have it. One that none has is left in, to be refused.
        elsewhere = {key for other in graphs.values() for key in other.channels} - set(graph.channels)
        try:
            adapters[name] = GraphAdapter(
                graph,
                shared_state=[key for key in options.shared_state if key not in elsewhere],
                readonly_state=[key for key in options.readonly_state if key not in elsewhere],
                format_error=_in_full if is_private else None,
            )
        except (TypeError, ValueError) as error:
            raise UsageError(f"{name}: {error}") from None
        stack.push_async_callback(adapters[name].aclose)
    return adapters


def _side_by_side(options: Namespace, adapters: Mapping[str, GraphAdapter]) -> Starlette:
    links = {name: f"/{quote(name)}/playground/" for name in adapters}
    page = _playground(options, title="Playground", links=links)
    mounts = [Mount(f"/{name}", adapter.app(playground=page)) for name, adapter in adapters.items()]
    to_first = Route("/playground/", RedirectResponse(next(iter(links.values()))))
    return Starlette(routes=[to_first, *mounts])


def _playground(options: Namespace, **settings: Any) -> Playground:
    try:
        return Playground(image_hosts=options.image_hosts, components=options.components, **settings)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _in_full(failure: BaseException | ToolMessage) -> str:
    """On the developer's own machine there is nobody to hide an error from."""
    return failure.text if isinstance(failure, ToolMessage) else f"{type(failure).__name__}: {failure}"
