"""The turns of a thread, and the branches through them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads.turn import Turn


@dataclass(frozen=True)
class Tree:
    """Never changes, so requests can share it."""

    # In the order in which they were added.
    turns: Mapping[str, Turn] = field(default_factory=dict)
    # The turn that changed last.
    _latest: str | None = None
    _children: Mapping[str | None, tuple[str, ...]] = field(default_factory=dict)
    # The turns that have, or once had, each message. Regenerating repeats a user message's id.
    _holders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def with_turns(self, changed: Iterable[Turn]) -> "Tree":
        """A tree in which these turns are added, or replace those with their ids. Parents come first."""
        turns, children, holders = dict(self.turns), dict(self._children), dict(self._holders)
        latest = self._latest

        def put(turn: Turn) -> None:
            old, parent = turns.get(turn.id), turns.get(turn.parent or "")
            if turn.overtook and parent and not parent.unclosed:
                # The parent had not crashed. Another worker was running it, so the two are branches.
                turn = replace(turn, parent=parent.parent, overtook=False)
            if old and old.parent != turn.parent:
                children[old.parent] = tuple(key for key in children[old.parent] if key != turn.id)
            if not old or old.parent != turn.parent:
                children[turn.parent] = (*children.get(turn.parent, ()), turn.id)
            turns[turn.id] = turn
            for message in turn.messages:
                if turn.id not in (known := holders.get(message["id"], ())):
                    holders[message["id"]] = (*known, turn.id)

        for turn in changed:
            put(turn)
            for child in [turns[key] for key in children.get(turn.id, ()) if turns[key].overtook]:
                put(child)
            if latest is None or turn.updated >= turns[latest].updated:
                latest = turn.id
        return Tree(turns, latest, children, holders)

    def holders(self, message_id: str) -> list[Turn]:
        return [self.turns[key] for key in self._holders.get(message_id, ())]

    def knows(self, message_id: str) -> bool:
        return message_id in self._holders

    def is_newer(self, turn: Turn, other: Turn) -> bool:
        """Whether it was added after the other."""
        order = list(self.turns)
        return order.index(turn.id) > order.index(other.id)

    def children(self, turn_id: str | None) -> list[Turn]:
        return [self.turns[key] for key in self._children.get(turn_id, ())]

    def parent(self, turn: Turn) -> Turn | None:
        return self.turns.get(turn.parent or "")

    def ancestry(self, turn: Turn | None) -> Iterator[Turn]:
        """The turn and all before it, last first."""
        while turn:
            yield turn
            turn = self.turns.get(turn.parent or "")

    def branch(self, tip: Turn | None) -> list[Turn]:
        return list(self.ancestry(tip))[::-1]

    def tips(self, start: Turn | None = None) -> list[Turn]:
        """The last turn of each branch through `start`, or of every branch."""
        found, waiting = [], [start.id] if start else list(self._children.get(None, ()))
        while waiting:
            key = waiting.pop()
            if later := self._children.get(key):
                waiting += later
            else:
                found.append(self.turns[key])
        return found

    def newest_tip(self, start: Turn) -> Turn:
        return max(self.tips(start), key=lambda tip: tip.updated)

    @property
    def updated(self) -> int:
        return self.turns[self._latest].updated if self._latest else 0

    @property
    def newest(self) -> Turn | None:
        """The last turn of the branch that was used last."""
        return self.newest_tip(self.turns[self._latest]) if self._latest else None


def transcript(turns: Sequence[Turn], later: Sequence[Turn] = ()) -> list[Json]:
    """The messages of some turns of a branch, as these and the `later` turns have left them."""
    if not any(turn.revised for turn in (*turns, *later)):
        return list(chain.from_iterable([turn.messages for turn in turns]))
    messages: dict[str, Json] = {}
    for position, turn in enumerate((*turns, *later)):
        for key, revision in turn.revised.items():
            if revision is None:
                messages.pop(key, None)
            elif key in messages:
                messages[key] = revision
        if position < len(turns):
            messages |= {message["id"]: message for message in turn.messages}
    return list(messages.values())
