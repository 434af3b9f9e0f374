"""`state._agui`: how far a client has read. Clients that know nothing of it echo it with the rest."""

import re
from dataclasses import dataclass
from typing import Any

from agui_langgraph.threads.tree import Tree
from agui_langgraph.threads.turn import Turn

KEY = "_agui"
_FORM = re.compile(r"([0-9a-f]{32})\.([0-9]{1,9})(\+?)\.([0-9a-f-]{36})?")


@dataclass(frozen=True)
class Bookmark:
    turn: Turn
    # How many of the turn's runs had ended, by finishing, pausing or failing.
    rests: int
    # Whether a run had begun since, whose end the client did not see.
    in_run: bool = False
    # The turn's checkpoint at that time. A change made outside the adapter moves it before the record knows.
    checkpoint_id: str | None = None

    @classmethod
    def at(cls, turn: Turn, *, in_run: bool = False) -> "Bookmark":
        return cls(turn, len(turn.states), in_run, turn.after)

    @classmethod
    def read(cls, tree: Tree, state: Any) -> "Bookmark | None":
        """None unless it names a turn of this thread. CopilotKit's suggestions send another thread's."""
        text = state.get(KEY) if isinstance(state, dict) else None
        found = _FORM.fullmatch(text) if isinstance(text, str) else None
        turn = found and tree.turns.get(found[1])
        return cls(turn, int(found[2]), bool(found[3]), found[4]) if found and turn else None

    def has_all_of(self, turn: Turn | None) -> bool:
        return turn is not None and str(self) == str(Bookmark.at(turn))

    def __str__(self) -> str:
        return f"{self.turn.id}.{self.rests}{'+' if self.in_run else ''}.{self.checkpoint_id or ''}"
