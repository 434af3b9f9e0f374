"""The command line's grammar."""

import argparse
from importlib.metadata import version
from pathlib import Path

_TARGET = "module:graph, file.py:graph, langgraph.json, or langgraph.json:name for one of its graphs"


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="agui-langgraph", description="See a LangGraph graph at work.")
    root.add_argument("--version", action="version", version=version("agui-langgraph"))
    commands = root.add_subparsers(dest="command", required=True)

    serve = commands.add_parser("serve", help="serve a graph, with a page at /playground/")
    _add_graph_options(serve)
    _add_server_options(serve)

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
