"""The events that keep a client in step with the thread, as a run opens and as it closes.

A client that states its intent gets only what it lacks. Any other gets the state at the start, and the state
and the messages at the end: CopilotKit restores a page by replaying stored runs from nothing. A snapshot that
only repeats what the client has is marked as a recap.
"""

from collections.abc import Iterable, Iterator

from agui_langgraph.protocol.events import Event, StateDelta, StateSnapshot
from agui_langgraph.protocol.frame_limit import within_frame_limit
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.snapshots import component, correction, differs, would_be_rejected
from agui_langgraph.protocol.transcript import REMOVED, Transcript
from agui_langgraph.threads.bookmark import KEY, Bookmark
from agui_langgraph.threads.history import INSTRUCTION_ROLES
from agui_langgraph.threads.plan import Plan
from agui_langgraph.threads.tree import transcript
from agui_langgraph.threads.turn import Turn

_RECAP = {"recap": True}


def opening_state(plan: Plan) -> Json:
    """The state as the client is to have it, with the keys that only the browser holds."""
    visible = plan.thread.served.visible
    own = {key: value for key, value in plan.sent.state.items() if key not in visible}
    return own | plan.state | _bookmark(plan, plan.turn, in_run=plan.call is not None)


def opening(plan: Plan) -> Iterator[Event]:
    sent, visible = plan.sent, plan.thread.served.visible
    held = None if sent.intent and sent.bookmark else sent.messages
    is_in_order = held is not None and _has_every_turn(plan)
    if held is None:
        is_wrong = plan.is_redrawn or plan.held_state is None
    elif is_in_order and plan.held_state is not None:
        # A client that regenerates a failed turn drops its reply, and the retry goes on with that reply.
        has_reply = any(message["role"] == "assistant" for message in plan.turn.messages)
        is_wrong = plan.is_redrawn or (has_reply and [m["role"] for m in held[-1:]] == ["user"])
    else:
        # A client with an intent, one message and no state is not keeping a transcript for us to correct.
        keeps_none = sent.intent and len(held) <= 1 and not isinstance(plan.request.state, dict)
        is_wrong = not keeps_none and differs(held, plan.shown)
    if is_wrong:
        yield from _messages(plan, held, plan.shown, transcript(plan.branch_before), is_in_order=is_in_order)
    else:
        yield from map(component, plan.notices)

    state, has_base = opening_state(plan), isinstance(plan.request.state, dict)
    known = {**(plan.held_state or {} if sent.intent else {}), **sent.state}
    is_right = {key: known[key] for key in visible if key in known} == plan.state and (
        has_base or not visible
    )
    if sent.intent and is_right and has_base:
        yield from _moved_bookmark(state)
    elif not is_right or (plan.call and (visible or KEY in state)) or (sent.intent and KEY in state):
        yield _state(state, is_recap=is_right)


def closing(plan: Plan, turn: Turn, view: Transcript) -> list[Event]:
    """`turn` is as it was committed, and `view` is what the run has sent."""
    served, state = plan.thread.served, view.state | _bookmark(plan, turn, in_run=False)
    held = view.messages()
    wanted = transcript([Turn(id="", messages=tuple(plan.earlier)), turn])
    # Without revisions, the turns before this one are the same in both.
    same = 0 if turn.revised else len(plan.earlier)
    is_wrong = (
        plan.call is not None
        and (
            differs(held[same:], wanted[same:])
            # Without a checkpointer, only the client can remember what the model must not be given.
            or (not served.checkpointer and _inner(held[same:]) != _inner(wanted[same:]))
        )
    )
    earlier = held if served.checkpointer else ()
    if plan.sent.intent:
        events = _messages(plan, held, wanted, earlier) if is_wrong else []
        return [*events, *(_moved_bookmark(state) if plan.call else ())]

    events = [_state(state, is_recap=True)] if served.visible or KEY in state else []
    if is_wrong or any(message.get("activityType") == REMOVED for message in held[same:]):
        return events + _messages(plan, held, wanted, earlier)
    if not served.checkpointer and within_frame_limit(wanted) != wanted:
        # The client has the only copy of what a snapshot would cut.
        return events
    for event in _messages(plan, [], wanted, earlier, is_in_order=True):
        if event["type"] == "MESSAGES_SNAPSHOT":
            event["metadata"] |= _RECAP
        events.append(event)
    return events


def _has_every_turn(plan: Plan) -> bool:
    """Whether the client's transcript is in order, although it may not read like ours.

    assistant-ui merges replies and gives them ids of its own, and putting its messages in order would wipe
    its branches. So a client that has all the user's messages is believed, unless it missed part of a run.
    """
    sent, bookmark, before = plan.sent, plan.sent.bookmark, plan.branch_before
    if not bookmark or _users(sent.messages) != _users(plan.shown):
        return False
    if any(turn is bookmark.turn for turn in before) and not bookmark.has_all_of(before[-1]):
        return any(m["role"] == "assistant" and not plan.thread.tree.knows(m["id"]) for m in sent.messages)
    return True


def _users(messages: list[Json]) -> list[str]:
    return [message["id"] for message in messages if message["role"] == "user"]


def _bookmark(plan: Plan, turn: Turn, *, in_run: bool) -> Json:
    return {KEY: str(Bookmark.at(turn, in_run=in_run))} if plan.thread.served.checkpointer else {}


def _moved_bookmark(state: Json) -> Iterator[StateDelta]:
    if KEY in state:
        patch = [{"op": "add", "path": f"/{KEY}", "value": state[KEY]}]
        yield {"type": "STATE_DELTA", "delta": patch, "metadata": _RECAP}


def _state(state: Json, *, is_recap: bool) -> StateSnapshot:
    event: StateSnapshot = {"type": "STATE_SNAPSHOT", "snapshot": state}
    return {**event, "metadata": _RECAP} if is_recap else event


def _messages(
    plan: Plan,
    held: list[Json] | None,
    wanted: list[Json],
    earlier: Iterable[Json],
    *,
    is_in_order: bool = False,
) -> list[Event]:
    """The client's own instructions stay, first: it must send them again if the server keeps no thread."""
    if plan.thread.served.settings.client_system_messages:
        instructions = [message for message in plan.sent.messages if message["role"] in INSTRUCTION_ROLES]
        held = held and instructions + [m for m in held if m["role"] not in INSTRUCTION_ROLES]
        wanted = instructions + wanted
    events = correction(held, wanted, earlier, is_in_order=is_in_order)
    # Such a frame would fail the run. It is better that the client keeps the transcript that it has.
    return [] if not plan.sent.intent and would_be_rejected(events) else events


def _inner(messages: list[Json]) -> set[str]:
    return {message["id"] for message in messages if message.get("metadata", {}).get("inner")}
