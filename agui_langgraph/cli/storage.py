"""Where `serve` keeps threads between restarts: one SQLite file for each graph."""

import sqlite3
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any
from urllib.parse import quote

from langgraph.checkpoint.base import BaseCheckpointSaver

from agui_langgraph.cli.errors import UsageError
from agui_langgraph.cli.targets import Project

FOLDER = ".agui-langgraph"


async def open_saver(name: str, project: Project, stack: AsyncExitStack) -> BaseCheckpointSaver[Any]:
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver  # an extra

    folder = (project.config_file.parent if project.config_file else Path()) / FOLDER
    file = folder / f"{quote(name, safe='')}.sqlite"
    try:
        _make_ignored(folder)
        saver = await stack.enter_async_context(AsyncSqliteSaver.from_conn_string(str(file)))
        await saver.setup()
    except (OSError, sqlite3.Error) as error:
        raise UsageError(f"Cannot keep threads in {file}: {error}. Use --memory to do without.") from None
    return saver


def _make_ignored(folder: Path) -> None:
    """Conversations are private: other users of the machine cannot read the folder, and git skips it."""
    folder.mkdir(mode=0o700, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
