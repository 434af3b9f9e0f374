"""The `agui-langgraph` command.

Rules: it adds nothing that the library cannot do, and a user's mistake is one sentence, never a traceback.

`arguments` is the grammar and `commands` what each command does. `targets` imports the user's graphs, and
`adapters` wraps them. `server`, `storage` and `reload` are for `serve`, `terminal` is for `run`, and
`recording` and `replay` write and play back runs.
"""

from agui_langgraph.cli.commands import main

__all__ = ["main"]
