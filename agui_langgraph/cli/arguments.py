"""The command line's grammar."""

import argparse
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

_TARGET = "module:graph, file.py:graph, langgraph.json, or langgraph.json:name for one of its graphs"


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="agui-langgraph", description="See a LangGraph graph at work.")
    root.add_argument("--version", action="version", version=version("agui-langgraph"))
    commands = root.add_subparsers(dest="command", required=True)

    serve = commands.add_parser("serve", help="serve a graph, with a page at /playground/")
    _add_graph_options(serve)
    _add_server_options(serve)
    serve.add_argument("--memory", action="store_true", help="keep threads in memory, not in SQLite")
    serve.add_argument("--reload", action="store_true", help="restart when a source file changes")
    # The listening socket that `--reload` hands to the server that it starts.
    serve.add_argument("--fd", type=int, help=argparse.SUPPRESS)
    _add_list(serve, "--client-context", "FIELDS", "context fields that the client may set")
    _add_list(serve, "--media-hosts", "HOSTS", "hosts whose URLs a user's message may hand to the model")

    run = commands.add_parser("run", help="show one run in the terminal")
    _add_graph_options(run)
    run.add_argument("message", help="what the user says")
    run.add_argument("--record", type=Path, metavar="FILE", help="also write the run as JSON Lines")

    replay = commands.add_parser("replay", help="serve a recording, with no model")
    replay.add_argument("file", type=Path, help="from run --record, or saved by the page")
    replay.add_argument("--instant", action="store_true", help="send it at once, not at its own pace")
    _add_server_options(replay)
    return root


def _add_graph_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("target", help=_TARGET)
    _add_list(command, "--shared-state", "KEYS", "state keys that the client sees and may write")
    _add_list(command, "--readonly-state", "KEYS", "state keys that the client sees")
    _add_list(command, "--hide", "NAMES", "nodes, agents, tags or tools whose output is not shown")
    command.add_argument("--messages-key", metavar="KEY", help="the state key of the chat")
    command.add_argument("--input-key", metavar="KEY", help="for a graph with no chat: where typed text goes")
    command.add_argument("--output-key", metavar="KEY", help="the state key that is shown as the reply")
    _add_values(command, "--context", "the graph's runtime context")
    _add_values(command, "--config", "the graph's config: `configurable` values, or recursion_limit")


def _add_server_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    command.add_argument("--port", type=int, default=8000, help="default: %(default)s; 0 takes a free one")
    command.add_argument(
        "--components", type=Path, metavar="PATH", help="your components: a module or folder"
    )
    _add_list(command, "--image-hosts", "HOSTS", "hosts whose images the page may load")


def _add_list(command: argparse.ArgumentParser, flag: str, metavar: str, meaning: str) -> None:
    def split(text: str) -> list[str]:
        return [item.strip() for item in text.split(",") if item.strip()]

    command.add_argument(
        flag, type=split, action="extend", default=[], metavar=metavar, help=f"{meaning}, comma-separated"
    )


def _add_values(command: argparse.ArgumentParser, flag: str, meaning: str) -> None:
    """The option's value is a list of (key, value) pairs."""
    command.add_argument(
        flag,
        type=_pairs,
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help=f"{meaning}; repeat it, or give one JSON object",
    )


def _pairs(text: str) -> list[tuple[str, Any]]:
    if text.lstrip().startswith("{"):
        try:
            return list(json.loads(text).items())
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"not valid JSON: {error}") from None
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is neither KEY=VALUE nor a JSON object")
    try:
        parsed = json.loads(value)
    except ValueError:
        parsed = value
    # A number that would not be written back the same, such as the version 1.10, stays text.
    is_altered = isinstance(parsed, float) and json.dumps(parsed) != value.strip()
    return [(key.strip(), value if is_altered else parsed)]
