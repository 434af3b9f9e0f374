"""Brings the record up to date with the graph's state, after a crash or a change made outside the adapter."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from hashlib import blake2b

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agui_langgraph.convert.calls import hiding_keys
from agui_langgraph.convert.mark import mark_of
from agui_langgraph.convert.reply import read_reply
from agui_langgraph.protocol.errors import Reporter
from agui_langgraph.protocol.ids import model_call_id
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.result import Presentation
from agui_langgraph.protocol.transcript import open_calls
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads import interrupts, repair, state
from agui_langgraph.threads.checkpoint import Checkpoint
from agui_langgraph.threads.merge import Merger
from agui_langgraph.threads.outside import OutsideRuns
from agui_langgraph.threads.tree import Tree, transcript
from agui_langgraph.threads.turn import Turn, presentation_of, stamped
from agui_langgraph.upstream import sources

_LOST = {"type": "error", "code": "run_lost", "message": "The run ended without a result.", "retryable": True}


def catch_up(
    tree: Tree, head: Checkpoint, served: ServedGraph, reporter: Reporter, outside: OutsideRuns
) -> list[Turn]:
    """The turns to add or replace. The same record and checkpoint always give the same turns."""
    # Whether the process of such a turn is dead cannot be known. If it is not, its own ending replaces this.
    found = {
        turn.id: replace(turn, outcome=turn.outcome or _LOST)
        for turn in tree.turns.values()
        if turn.confirmed or not turn.outcome
    }
    writer = tree.turns.get(head.turn_id or "") or _last_to_write(tree, head)
    is_ours = writer is not None and writer.id == head.turn_id
    # Ids sort by time. The record is ahead if a run ended between the two reads.
    is_known = writer is not None and (writer.after or "") >= (head.id or "") and writer.id not in found
    if head.id and not is_known and not (is_ours and head.holds_only_input):
        merger_of = partial(Merger, served, reporter)
        writer = _last_held_whole(tree, head) if outside.went_back else writer
        turns = _with_head(tree, writer and found.get(writer.id, writer), head, merger_of, outside)
        found |= {turn.id: turn for turn in turns}
        if turns:
            found[turns[-1].id] = _at_rest(turns[-1], head, served)
    return [repair.without_lost_step(turn, turn.after) if turn.confirmed else turn for turn in found.values()]


def _with_head(
    tree: Tree,
    writer: Turn | None,
    head: Checkpoint,
    merger_of: Callable[[Presentation, Sequence[Json]], Merger],
    outside: OutsideRuns,
) -> list[Turn]:
    """The turn that the graph's state goes on from, and any turns that follow it there."""
    is_ours = writer is not None and writer.id == head.turn_id
    before = tree.branch(writer)[:-1]
    shown = transcript([*before, writer] if writer else [])
    known = {key for turn in tree.ancestry(writer) for key in turn.stored} | {m["id"] for m in shown}
    new = [message for message in head.messages if message.id not in known]
    writer = _with_late_aliases(writer, new, head) if writer and is_ours else writer
    presentation = presentation_of([*before, writer] if writer else [], writer or Turn(id=""))
    presentation = replace(presentation, hidden=presentation.hidden | outside.hidden)
    merger = merger_of(presentation, shown)
    own, *imported = [new] if is_ours else _by_turn(new, presentation.hidden)
    # After going back, the writer is shared with the older branch, so nothing may be added to it.
    turns = (
        [_continued(writer, own, head, merger, is_ours=is_ours)] if writer and not outside.went_back else []
    )
    if own and not turns:
        turns.append(_imported(own, tree, writer, head, merger, is_asked=False))
    for messages in imported:
        turns.append(_imported(messages, tree, turns[-1] if turns else writer, head, merger, is_asked=True))
    if turns and not is_ours:
        turns[-1] = replace(turns[-1], revised={**turns[-1].revised, **merger.revisions(head.messages)})
    return [_hiding(turn, new, outside.hidden) for turn in turns] if outside.hidden else turns


def _with_late_aliases(turn: Turn, new: list[BaseMessage], head: Checkpoint) -> Turn:
    """A tuple or a dict gets its id only as it is stored, so a killed run may not have learnt that id."""
    stored = {turn.aliases.get(str(message.id), message.id) for message in head.messages}
    shown = [m for m in turn.messages if m["role"] == "assistant" and m["id"] not in stored]
    unmatched = {(m["content"], *(model_call_id(c["id"]) for c in m.get("toolCalls", ()))): m for m in shown}
    aliases = dict(turn.aliases)
    for message in new:
        if isinstance(message, AIMessage) and message.id not in aliases:
            reply = read_reply(message)
            if same := unmatched.pop((reply.text, *(call.id for call in reply.calls)), None):
                aliases[str(message.id)] = same["id"]
    return replace(turn, aliases=aliases)


def _hiding(turn: Turn, new: list[BaseMessage], hidden: frozenset[str]) -> Turn:
    """The turn with its share of `hidden`, for later runs that go on with it."""
    own = hidden.intersection(turn.stored)
    keys = [key for message in new if message.id in own for key in hiding_keys(message)] if own else []
    return replace(turn, hidden=tuple(dict.fromkeys([*turn.hidden, *keys])))


def derived_id(parent: Turn | None, message_id: str) -> str:
    """An id for a turn that is not stored yet, on which every worker agrees."""
    return blake2b(f"{parent and parent.id}/{message_id}".encode(), digest_size=16).hexdigest()


def _last_to_write(tree: Tree, head: Checkpoint) -> Turn | None:
    """The turn that this checkpoint ends, or else the one that an outside run went on from."""
    turns = [turn for turn in reversed(list(tree.turns.values())) if turn.after]
    ended = next((turn for turn in turns if turn.after == head.id), None)
    return ended or max(turns, key=lambda turn: turn.after or "", default=None)


def _last_held_whole(tree: Tree, head: Checkpoint) -> Turn | None:
    """The latest turn whose end is still in this checkpoint's conversation."""
    by_last_message = {turn.stored[-1]: turn for turn in tree.turns.values() if turn.stored}
    return next((by_last_message[m.id] for m in reversed(head.messages) if m.id in by_last_message), None)


def _by_turn(messages: Sequence[BaseMessage], hidden: frozenset[str]) -> list[list[BaseMessage]]:
    """Split at each message of the user's. The first group has what comes before any."""
    groups: list[list[BaseMessage]] = [[]]
    came_through_us = False
    for message in messages:
        if isinstance(message, HumanMessage) and sources.source_of(message) is None:
            # Version 1 marked the user's messages, so an unmarked one in a run that it lost is a prompt.
            is_marked = bool(mark_of(message))
            came_through_us |= is_marked
            if message.id not in hidden and (is_marked or not came_through_us):
                groups.append([])
        groups[-1].append(message)
    return groups


def _continued(
    turn: Turn, new: list[BaseMessage], head: Checkpoint, merger: Merger, *, is_ours: bool
) -> Turn:
    ids = {*turn.stored, *turn.aliases, *(m["id"] for m in turn.messages), *(message.id for message in new)}
    stored = [message for message in head.messages if message.id in ids]
    stamp = {**head.stamp, **(turn.run if is_ours else {})}
    merged = merger.merge(turn.messages, stored, is_unvetted=is_ours)
    return replace(
        turn,
        messages=tuple(stamped(message, stamp) for message in merged),
        stored=tuple(dict.fromkeys([*turn.stored, *(str(message.id) for message in stored)])),
        # The graph has taken the user's message by now, though it may have deleted it since.
        unsaved=tuple(key for key in turn.unsaved if not (is_ours and key in turn.stored)),
    )


def _imported(
    stored: list[BaseMessage],
    tree: Tree,
    parent: Turn | None,
    head: Checkpoint,
    merger: Merger,
    *,
    is_asked: bool,
) -> Turn:
    first = stored[0]
    shown = [{"id": first.id, "role": "user"}] if is_asked else []
    turn_id = derived_id(parent, str(first.id))
    while turn_id in tree.turns:  # the same message was answered again
        turn_id = derived_id(parent, turn_id)
    return Turn(
        id=turn_id,
        parent=parent.id if parent else None,
        updated=tree.updated,
        messages=tuple(stamped(message, head.stamp) for message in merger.merge(shown, stored)),
        stored=tuple(str(message.id) for message in stored),
        outcome={"type": "success"},
        imported=True,
    )


def _at_rest(turn: Turn, head: Checkpoint, served: ServedGraph) -> Turn:
    """The turn as one that ends on this checkpoint, with what the graph waits for there."""
    has_moved = turn.after != head.id
    turn = replace(turn, after=head.id)
    turn = repair.without_lost_step(turn, head.id) if turn.confirmed else turn
    outcome, pending_calls = turn.outcome, turn.pending_calls
    if has_moved:
        turn = replace(turn, own_interrupts=())
    if has_moved and not head.is_unfinished:
        # A graph that ends with calls open has left them to the front end.
        pending_calls = tuple(call["id"] for call in open_calls(list(turn.messages)))
        outcome = outcome if outcome and outcome["type"] == "cancelled" else {"type": "success"}
    elif turn.unclosed or turn.id != head.turn_id:
        waits = interrupts.waiting(turn, head)
        pending_calls = tuple(waits.calls) or pending_calls
        if waits.questions or waits.calls:
            outcome = {"type": "interrupt" if waits.questions else "success"}
    digests = state.resting(served, head.id, state.visible(served, head.values), changed=served.shared)
    return replace(turn, outcome=outcome, pending_calls=pending_calls, states=(*turn.states, digests))
