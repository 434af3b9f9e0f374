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

from starlette.applications import Starlette
from starlette.responses import RedirectResponse
from starlette.routing import Mount, Route

from agui_langgraph.adapter import GraphAdapter
from agui_langgraph.cli import arguments, recording, server, targets
from agui_langgraph.cli.adapters import Serving, adapters_for
from agui_langgraph.cli.errors import UsageError
from agui_langgraph.cli.reload import serve_and_reload
from agui_langgraph.cli.replay import replay_app
from agui_langgraph.cli.terminal import Terminal
from agui_langgraph.http.playground import Playground
from agui_langgraph.protocol.errors import RequestError

_SERVER_EXTRA = ("uvicorn", "dotenv", "watchfiles", "aiosqlite")


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    options = arguments.parser().parse_args(argv)
    try:
        if not all(map(find_spec, _SERVER_EXTRA)):
            raise UsageError("The command needs this package's `server` extra. Install it and try again.")
        if options.command == "replay":
            return asyncio.run(_replay(options))
        if options.command == "serve" and options.reload and options.fd is None:
            with server.listen(options.host, options.port) as listener:
                return serve_and_reload(argv, listener, targets.source_folders(options.target))
        # Imported before the loop starts, since a module may run a loop of its own.
        project = targets.find(options.target)
        return asyncio.run(_serve(options, project) if options.command == "serve" else _run(options, project))
    except (UsageError, RequestError) as error:
        print(f"agui-langgraph: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Or Python would complain again as it flushes the stream on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


async def _serve(options: Namespace, project: targets.Project) -> int:
    is_private = server.is_loopback(options.host)
    if project.has_auth and not is_private:
        raise UsageError(
            f"{project.config_file} sets up `auth`, which this command does not apply, so anyone who can "
            f"reach {options.host} would get in. Serve on 127.0.0.1, or use create_app with authenticate."
        )
    serving = Serving(is_private=is_private, shows_everything=is_private, keeps_threads=not options.memory)
    async with AsyncExitStack() as stack:
        adapters = await adapters_for(options, project, serving, stack)
        if len(adapters) == 1:
            [(name, adapter)] = adapters.items()
            app = adapter.app(playground=_playground(options, title=name))
        else:
            app = _side_by_side(options, adapters)
        await server.serve(app, options.host, options.port, options.fd)
    return 0


async def _run(options: Namespace, project: targets.Project) -> int:
    if len(found := project.graphs) > 1:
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
        [adapter] = (await adapters_for(options, project, Serving(is_private=True), stack)).values()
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
    await server.serve(replay_app(runs, instant=options.instant, playground=page), options.host, options.port)
    return 0


def _side_by_side(options: Namespace, adapters: Mapping[str, GraphAdapter]) -> Starlette:
    links = {name: f"/{quote(name)}/playground/" for name in adapters}
    page = _playground(options, title="Playground", links=links)
    mounts = [Mount(f"/{name}", adapter.app(playground=page)) for name, adapter in adapters.items()]
    to_first = RedirectResponse(next(iter(links.values())))
    return Starlette(routes=[Route("/", to_first), Route("/playground/", to_first), *mounts])


def _playground(options: Namespace, **settings: Any) -> Playground:
    try:
        return Playground(image_hosts=options.image_hosts, components=options.components, **settings)
    except ValueError as error:
        raise UsageError(str(error)) from None
