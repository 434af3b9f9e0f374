"""From a target on the command line to graphs that can be served."""

import importlib
import importlib.util
import inspect
import json
import os
import sys
import traceback
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore

from agui_langgraph.cli.errors import UsageError
from agui_langgraph.served.graph import Graph, graph_name


@dataclass(frozen=True)
class Project:
    # Graphs, or functions that make them, by name.
    graphs: dict[str, object]
    # The langgraph.json that named them, if one did, and whether it sets up authentication.
    config_file: Path | None = None
    has_auth: bool = False


def find(target: str) -> Project:
    """Import what the target names."""
    source, name = _split(target)
    path = Path(source)
    if (path / "langgraph.json").is_file() and not name:
        return _from_config(path / "langgraph.json", name)
    if path.suffix.lower() == ".json":
        return _from_config(path, name)
    _add_to_path(Path.cwd())
    return Project({target: _load(target, Path())})


def source_folders(target: str) -> list[Path]:
    """The working directory and, if the target is a path elsewhere, its folder too."""
    path = Path(_split(target)[0]).resolve()
    folder = path if path.is_dir() else path.parent
    return [Path.cwd()] if folder.is_relative_to(Path.cwd()) or not folder.is_dir() else [Path.cwd(), folder]


async def build(project: Project, name: str, config: RunnableConfig, stack: AsyncExitStack) -> Graph:
    """The compiled graph, with this config, and with a store in memory if it has none."""
    source: Any = project.graphs[name]
    try:
        if inspect.isfunction(source):
            source = source(config) if _takes_config(source) else source()
        if inspect.isawaitable(source):
            source = await source
        if isinstance(source, AbstractAsyncContextManager):
            source = await stack.enter_async_context(source)
        elif isinstance(source, AbstractContextManager):
            source = stack.enter_context(source)
        graph = source.compile() if isinstance(source, StateGraph) else source
    except Exception as error:
        raise UsageError(f"Building {name} raised {_describe(error)}") from None
    if not isinstance(graph, Pregel):
        raise UsageError(f"{name} is of type {type(graph).__name__}, not a LangGraph graph.")
    saver = graph.checkpointer if isinstance(graph.checkpointer, BaseCheckpointSaver) else None
    shown_name = graph_name(graph, name if project.config_file else None)
    changes = {"name": shown_name, "checkpointer": saver, "store": graph.store or InMemoryStore()}
    return graph.copy(changes).with_config(config)


def _takes_config(factory: Any) -> bool:
    parameters = list(inspect.signature(factory).parameters.values())
    return bool(parameters) and parameters[0].name == "config"


def _split(target: str) -> tuple[str, str]:
    source, colon, name = target.rpartition(":")
    # A colon before a slash belongs to a drive letter.
    return (source, name) if colon and not set(name) & set("/\\") else (target, "")


def _from_config(path: Path, chosen: str) -> Project:
    try:
        config = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from None
    graphs = config.get("graphs") if isinstance(config, dict) else None
    if not graphs or not isinstance(graphs, dict):
        raise UsageError(f'{path} names no graphs. It needs "graphs": {{"name": "./file.py:graph"}}.')
    if chosen and chosen not in graphs:
        raise UsageError(f"{path} has no graph {chosen!r}. It has {', '.join(graphs)}.")
    _set_environment(config.get("env"), path.parent)
    for dependency in (".", *(config.get("dependencies") or ())):
        if str(dependency).startswith("."):
            _add_to_path(path.parent / dependency)
            _add_to_path(path.parent / dependency / "src")
    found = {}
    for name in [chosen] if chosen else graphs:
        target = graphs[name].get("path") if isinstance(graphs[name], dict) else graphs[name]
        if not isinstance(target, str):
            raise UsageError(f'The graph {name!r} in {path} needs a path such as "./file.py:graph".')
        found[name] = _load(target, path.parent)
    return Project(found, path, has_auth=bool(config.get("auth")))


def _set_environment(env: object, folder: Path) -> None:
    """What is set already wins."""
    from dotenv import load_dotenv  # an extra

    if isinstance(env, str):
        load_dotenv(folder / env, encoding="utf-8-sig")
    elif isinstance(env, dict):
        for key, value in env.items():
            os.environ.setdefault(key, str(value))


def _load(target: str, folder: Path) -> object:
    source, name = _split(target)
    module = _import(source, folder)
    if name in vars(module):
        return vars(module)[name]
    graphs = [key for key, value in vars(module).items() if isinstance(value, Pregel)]
    if len(graphs) == 1 and not name:
        return vars(module)[graphs[0]]
    problem = f"{source} has nothing named {name!r}." if name else f"Name a graph, as in {source}:graph."
    raise UsageError(f"{problem} Its compiled graphs: {', '.join(graphs) or 'none'}.")


def _import(source: str, folder: Path) -> ModuleType:
    is_file = source.endswith(".py")
    if is_file and not (folder / source).is_file():
        raise UsageError(f"There is no file {folder / source}.")
    if not is_file and not all(part.isidentifier() for part in source.replace("-", "_").split(".")):
        raise UsageError(f"{source!r} is not a module, a Python file or a langgraph.json.")
    try:
        return _import_file((folder / source).resolve()) if is_file else importlib.import_module(source)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(f"{error.name}."):
            raise UsageError(f"There is no module {source!r} here or among the installed packages.") from None
        raise UsageError(f"Importing {source} raised {_describe(error)}") from None


def _import_file(path: Path) -> ModuleType:
    """Under its full name if it is in a package, so that its relative imports work."""
    root = path.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    _add_to_path(root)
    if root != path.parent:
        return importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
    name = path.stem
    # The name may be taken, by the standard library or by a file in another folder.
    while (module := sys.modules.get(name)) and getattr(module, "__file__", None) != str(path):
        name += "_"
    if module is None:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec
        assert spec.loader
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module


def _add_to_path(folder: Path) -> None:
    if folder.is_dir():
        sys.path.insert(0, str(folder.resolve()))


def _describe(error: Exception) -> str:
    """The error, with the last line of the user's own code that it passed."""
    libraries = (sys.prefix, sys.base_prefix, str(Path(__file__).parent), "<")
    own = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(libraries)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {str(error).rstrip('.')}{place}."
