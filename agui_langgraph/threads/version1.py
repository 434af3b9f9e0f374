"""Reads the journal of version 1, which held a thread's one branch as a whole, and makes turns of it.

The journal is left as it is. Its turns join the record when the thread next runs.
"""

from dataclasses import replace
from itertools import pairwise

from pydantic_core import from_json

from agui_langgraph.protocol.errors import Reporter
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.result import Presentation
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads import interrupts, recovery, store
from agui_langgraph.threads.checkpoint import Checkpoint
from agui_langgraph.threads.merge import Merger
from agui_langgraph.threads.turn import Turn, stamped
from agui_langgraph.upstream.checkpoints import Saver, address

_FAILED = {"type": "error", "code": "graph_error", "message": "The run failed.", "retryable": True}


async def read_journal(saver: Saver, thread_key: str) -> Json | None:
    saved = await saver.aget_tuple(address(thread_key, store.NAMESPACE))
    if saved is None:
        return None
    journal: Json = from_json(saved.checkpoint["channel_values"][store.NAMESPACE])
    if journal["version"] != 1:
        raise store.newer_format(journal["version"])
    return journal


def turns_of(journal: Json, head: Checkpoint, served: ServedGraph, reporter: Reporter) -> list[Turn]:
    """Messages that the graph got after the journal was last saved are left for `recovery` to find."""
    aliases, hidden = journal["aliases"], frozenset(journal["hidden"])
    presentation = Presentation(aliases=aliases, hidden=hidden, reworded=journal["reworded"])
    noted = {message["id"] for message in journal["messages"]} | hidden
    is_noted = [aliases.get(message.id, message.id) in noted for message in head.messages]
    stored = head.messages[: len(is_noted) - is_noted[::-1].index(True)] if True in is_noted else []
    # The journal left out the content that the graph's state held, so a message that is gone has none.
    merged = Merger(served, reporter, presentation).merge(journal["messages"], stored)
    stamp = head.stamp
    groups: list[list[Json]] = []
    for message in (message for message in merged if "content" in message):
        if message["role"] == "user" or not groups:
            groups.append([])
        groups[-1].append(stamped(message, stamp))
    groups = groups or [[]]

    position = {message["id"]: index for index, group in enumerate(groups) for message in group}
    stored_ids: list[list[str]] = [[] for _ in groups]
    index = 0
    for key in (str(message.id) for message in stored):
        index = position[key] = position.get(aliases.get(key, key), index)
        stored_ids[index].append(key)
    shares: list[Json] = [{"aliases": {}, "hidden": [], "states": []} for _ in groups]
    for key, shown_id in aliases.items():
        shares[position.get(shown_id, 0)]["aliases"][key] = shown_id
    for key in sorted(hidden):
        shares[position.get(key, 0)]["hidden"].append(key)
    for digests in journal["states"]:
        shares[position.get(digests.pop("lastMessage"), -1)]["states"].append(digests)

    turns: list[Turn] = []
    for group, ids, share in zip(groups, stored_ids, shares, strict=True):
        parent, first_id = turns[-1] if turns else None, group[0]["id"] if group else ""
        turns.append(
            Turn(
                id=recovery.derived_id(parent, first_id),
                parent=parent.id if parent else None,
                messages=tuple(group),
                outcome={"type": "success"},
                imported=first_id not in journal["turns"],
                before=journal["turns"].get(first_id),
                # The journal does not say which keys the client wrote. The turn's input does.
                written=dict.fromkeys(served.shared, ""),
                stored=tuple(ids),
                aliases=share["aliases"],
                hidden=tuple(share["hidden"]),
                reworded={key: journal["reworded"][key] for key in ids if key in journal["reworded"]},
                states=tuple(share["states"]),
            )
        )
    ended = [replace(a, after=b.before if b.before != a.before else None) for a, b in pairwise(turns)]
    is_whole = len(stored) == len(head.messages)
    return [*ended, _last_turn(turns[-1], journal, head, is_whole=is_whole)]


def _last_turn(turn: Turn, journal: Json, head: Checkpoint, *, is_whole: bool) -> Turn:
    paused = journal["breakpoint"]
    is_paused = paused and paused["checkpoint"] == head.id
    turn = replace(
        turn,
        # Any other id makes `recovery` look at the head.
        after=head.id if is_whole else head.parent_id or "0",
        unsaved=tuple(journal["unsaved"]),
        pending_calls=tuple(journal["pending_calls"]),
        closed_interrupts=tuple(journal["closed_interrupts"]),
        own_interrupts=(interrupts.at_breakpoint(head, paused["id"]),) if is_paused else (),
    )
    if interrupts.waiting(turn, head).questions:
        return replace(turn, outcome={"type": "interrupt"})
    return replace(turn, outcome=_FAILED) if journal["failed"] else turn
