"""The events that keep a client in step with the thread, as a run opens and as it closes.

A client that states its intent gets only what it lacks. Any other gets the state at the start, and the state
and the messages at the end: CopilotKit restores a page by replaying stored runs from nothing. A snapshot that
only repeats what the client has is marked as a recap.
"""

from collections.abc import Iterable, Iterator

from agui_langgraph.protocol.frame_limit import within_frame_limit
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.snapshots import component, correction, differs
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


def opening(plan: Plan) -> Iterator[Json]:
    sent, visible = plan.sent, plan.thread.served.visible
    if sent.intent and sent.bookmark:
        held, is_wrong = None, not plan.is_in_step
    else:
        held = sent.messages
        is_wrong = (not sent.intent or len(held) > 1) and differs(held, plan.shown)
    if is_wrong:
        yield from _messages(plan, held, plan.shown, transcript(plan.branch_before))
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


def closing(plan: Plan, turn: Turn, view: Transcript) -> list[Json]:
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
    recap = _messages(plan, wanted, wanted, earlier)
    return events + [
        {**event, "metadata": {**event["metadata"], **_RECAP}}
        if event["type"] == "MESSAGES_SNAPSHOT"
        else event
        for event in recap
    ]


def _bookmark(plan: Plan, turn: Turn, *, in_run: bool) -> Json:
    return {KEY: str(Bookmark.at(turn, in_run=in_run))} if plan.thread.served.checkpointer else {}


def _moved_bookmark(state: Json) -> Iterator[Json]:
    if KEY in state:
        patch = [{"op": "add", "path": f"/{KEY}", "value": state[KEY]}]
        yield {"type": "STATE_DELTA", "delta": patch, "metadata": _RECAP}


def _state(state: Json, *, is_recap: bool) -> Json:
    return {"type": "STATE_SNAPSHOT", "snapshot": state, **({"metadata": _RECAP} if is_recap else {})}


def _messages(plan: Plan, held: list[Json] | None, wanted: list[Json], earlier: Iterable[Json]) -> list[Json]:
    """The client's own instructions stay, first: it must send them again if the server keeps no thread."""
    instructions = [message for message in plan.sent.messages if message["role"] in INSTRUCTION_ROLES]
    if not (instructions and plan.thread.served.settings.client_system_messages):
        return correction(held, wanted, earlier)
    others = None if held is None else [m for m in held if m["role"] not in INSTRUCTION_ROLES]
    return correction(None if others is None else instructions + others, instructions + wanted, earlier)


def _inner(messages: list[Json]) -> set[str]:
    return {message["id"] for message in messages if message.get("metadata", {}).get("inner")}
