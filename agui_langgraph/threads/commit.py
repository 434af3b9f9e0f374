"""What a run makes of its turn. Pure functions of the plan and of the translator's result."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from uuid import uuid4

from langchain_core.messages import HumanMessage

from agui_langgraph.convert.calls import with_distinct_calls
from agui_langgraph.convert.returned import added_since, is_numbered
from agui_langgraph.protocol.ids import reply_ids
from agui_langgraph.protocol.jsonable import Json, jsonable
from agui_langgraph.protocol.result import Presentation, RunResult
from agui_langgraph.protocol.transcript import REMOVED, open_calls
from agui_langgraph.threads import interrupts, state
from agui_langgraph.threads.checkpoint import Checkpoint
from agui_langgraph.threads.merge import Merger, users_content
from agui_langgraph.threads.plan import GraphCall, Plan
from agui_langgraph.threads.turn import Turn, stamped

_HELD_OVER = {field.name for field in fields(Presentation)} - {
    "aliases",
    "hidden",
    "reworded",
    "unsaved",
    "drafts",
}


@dataclass(frozen=True, kw_only=True)
class End:
    """How a run ended."""

    # The checkpoint that holds the turn. None if the graph stored nothing of it, or that is unknown.
    at: Checkpoint | None
    # The outcome if the run was cut short, by an error or by the user.
    cut: Json | None = None
    # Whether the graph never used the request's answers, so that its interrupts still wait.
    left_answers: bool = False
    # Whether a client may have missed some of the run.
    was_unwatched: bool = False
    usage: tuple[Json, ...] = ()


def progress(
    plan: Plan, turn: Turn, result: RunResult, stamp: Mapping[str, str], unfinished: Collection[str] = ()
) -> Turn:
    """The turn with what has been shown so far, but for the messages that are `unfinished`."""
    count, revised = len(plan.earlier), dict(turn.revised)
    messages = result.messages
    # The transcript copies a message before it changes it, so this compares identities and is quick.
    if revised == plan.turn.revised and messages[:count] == plan.earlier:
        own = messages[count:]
    else:
        now = {m["id"]: m for m in messages if m.get("activityType") != REMOVED}
        for old in plan.earlier:
            if (message := now.pop(old["id"], None)) != revised.get(old["id"], old):
                revised[old["id"]] = jsonable(message)
        own = list(now.values())
    known = {message["id"]: message for message in turn.messages}
    shown = [m for m in own if m.get("activityType") != REMOVED and m["id"] not in unfinished]
    was, presentation = plan.presentation, result.presentation
    held_over = {name: jsonable(getattr(presentation, name)) for name in _HELD_OVER}
    is_new_step = result.checkpoint_id and (result.checkpoint_id,) != turn.confirmed[:1]
    return replace(
        turn,
        confirmed=(result.checkpoint_id, len(turn.messages)) if is_new_step else turn.confirmed,
        messages=tuple(_as_stored(message, known.get(message["id"]), stamp) for message in shown),
        revised=revised,
        aliases={**turn.aliases, **dict(presentation.aliases.items() - was.aliases.items())},
        hidden=tuple(dict.fromkeys([*turn.hidden, *sorted(presentation.hidden - was.hidden)])),
        reworded={**turn.reworded, **dict(presentation.reworded.items() - was.reworded.items())},
        drafts={**turn.drafts, **presentation.drafts},
        held_over={name: value for name, value in held_over.items() if value or name in turn.held_over},
    )


def commit(
    plan: Plan,
    turn: Turn,
    result: RunResult,
    end: End,
    given: Mapping[str | None, object],
    stamp: Mapping[str, str],
) -> Turn:
    """The turn as its run leaves it. `given` has the content of each message that the graph started with."""
    call = plan.call
    assert call
    turn = progress(plan, turn, result, stamp)
    if end.at:
        turn = _with_stored(plan, turn, result, end.at, given, stamp)
        is_whole = not end.cut and result.interrupts is None
        unsaved = () if is_whole else _unsaved(plan, turn, result, end.at, call)
        turn = replace(turn, after=end.at.id, unsaved=unsaved, confirmed=())
    turn = _with_interrupts(plan, turn, result, end, call)
    waits = (
        interrupts.waiting(turn, end.at or plan.base) if end.at or end.left_answers else interrupts.Waiting()
    )
    is_abandoned = end.cut and not end.left_answers
    # The outcome `cancelled` would make the client forget the interrupts that still wait.
    is_error = bool(end.cut and end.cut["type"] == "error")
    outcome = {"type": "interrupt"} if waits.questions and not is_error else end.cut or {"type": "success"}
    return replace(
        turn,
        outcome=outcome,
        unclosed=False,
        messages=_with_usage(turn, end.usage),
        pending_calls=() if is_abandoned else _frontend_calls(plan, turn, waits.calls),
        states=(*turn.states, _resting_state(plan, turn, result, end)),
    )


def _frontend_calls(plan: Plan, turn: Turn, awaited: Collection[str] = ()) -> tuple[str, ...]:
    """The open calls to the request's tools, and those that a nested agent has paused for."""
    tools = {tool.name for tool in plan.request.tools or ()}
    calls = open_calls(list(turn.messages))
    return tuple(call["id"] for call in calls if call["function"]["name"] in tools or call["id"] in awaited)


def _with_usage(turn: Turn, usage: tuple[Json, ...]) -> tuple[Json, ...]:
    """The tokens that a turn's runs have used are kept on the message that began it."""
    if not (usage and (asked := turn.user_message)):
        return turn.messages
    metadata = {**asked["metadata"], "usage": [*asked["metadata"].get("usage", ()), *usage]}
    return ({**asked, "metadata": metadata}, *turn.messages[1:])


def _as_stored(message: Json, known: Json | None, stamp: Mapping[str, str]) -> Json:
    """A stamped copy, which the rest of the run cannot change."""
    if message is known:
        return message
    if known:
        stamp = {key: known.get("metadata", {}).get(key, value) for key, value in stamp.items()}
    copy = stamped(message, stamp)
    if known and copy == known:
        return known
    return jsonable(copy) if "toolCalls" in copy or copy["role"] == "activity" else copy


def _with_stored(
    plan: Plan,
    turn: Turn,
    result: RunResult,
    at: Checkpoint,
    given: Mapping[str | None, object],
    stamp: Mapping[str, str],
) -> Turn:
    """The graph's state has the last word on its own messages."""
    thread, aliases = plan.thread, result.presentation.aliases
    if not thread.served.stores_messages:
        return turn
    own_ids = {*turn.stored, *(message["id"] for message in turn.messages)}
    own_ids.update(str(message.id) for message in added_since(at.messages, given))
    own = with_distinct_calls([m for m in at.messages if m.id in own_ids])
    rewritten = [m for m in at.messages if m.id in given and given[m.id] != m.content and not is_numbered(m)]
    held = {str(message.id) for message in own}
    ever = [*turn.stored, *(key for key in sorted(result.once_stored) if key not in given)]
    asked = turn.user_message and turn.user_message["id"]
    # A graph that has dropped even the user's message is trimming its context. The conversation stays.
    is_trimmed = asked not in held if asked else bool(given) and not any(m.id in given for m in at.messages)
    deleted = set() if is_trimmed else {key for key in ever if key not in held and key not in turn.unsaved}
    # Forgetting a call does not undo it, and a summary may drop calls while it spares the user's message.
    forgotten = _calls_that_ran(turn, {aliases.get(key, key) for key in deleted})
    deleted = {key for key in deleted if aliases.get(key, key) not in forgotten}
    gone = {shown_id for key in deleted for shown_id in reply_ids(aliases.get(key, key))}
    said = {m.id: m for m in rewritten if isinstance(m, HumanMessage)}
    kept = (message for message in turn.messages if message["id"] not in gone)
    shown = [m | {"content": users_content(m, said[m["id"]])} if m["id"] in said else m for m in kept]
    merger = Merger(thread.served, thread.reporter, result.presentation, plan.earlier)
    merged = merger.merge(shown, own)
    position = {message["id"]: n for n, message in enumerate(merged)}
    # Those that were trimmed away go first, in the order shown.
    trimmed = sorted({*ever} - held - deleted, key=lambda key: position.get(aliases.get(key, key), -1))
    return replace(
        turn,
        messages=tuple(
            message if "createdAt" in message["metadata"] else stamped(message, stamp) for message in merged
        ),
        revised={**turn.revised, **merger.revisions(m for m in rewritten if m.id not in held)},
        stored=(*trimmed, *(str(message.id) for message in own)),
    )


def _calls_that_ran(turn: Turn, among: Collection[str]) -> set[str]:
    """The ids of those of these replies whose tools ran, and of their results."""
    results = {m["toolCallId"]: m for m in turn.messages if m["role"] == "tool"} if among else {}
    ids: set[str] = set()
    for reply in (message for message in turn.messages if message["id"] in among):
        own = [results[call["id"]] for call in reply.get("toolCalls", ()) if call["id"] in results]
        if any(result["metadata"].get("status") in ("success", "error") for result in own):
            ids.update(message["id"] for message in (reply, *own))
    return ids


def _unsaved(plan: Plan, turn: Turn, result: RunResult, at: Checkpoint, call: GraphCall) -> tuple[str, ...]:
    """The messages that a stop or a pause kept from the graph. It gets them with the next turn."""
    stored = {*result.once_stored, *(str(message.id) for message in at.messages)}
    owed = {*turn.unsaved, *result.unfinished, *(message.id for message in call.given)}
    owed -= {result.presentation.aliases.get(key, key) for key in stored} | stored
    shown = [*plan.earlier, *turn.messages]
    return tuple(m["id"] for m in shown if m["id"] in owed and m["role"] in ("user", "assistant"))


def _with_interrupts(plan: Plan, turn: Turn, result: RunResult, end: End, call: GraphCall) -> Turn:
    before = plan.previous or turn
    if end.left_answers:
        at, notices = end.at or plan.base, {notice["id"] for notice in plan.notices}
        still_there = {source.id for source in at.interrupts} | {wire["id"] for wire in before.own_interrupts}
        reopened = {key for key in call.answers.settled if key.partition(":")[0] in still_there}
        return replace(
            turn,
            messages=tuple(m for m in turn.messages if m["id"] not in notices or not reopened),
            closed_interrupts=tuple(key for key in turn.closed_interrupts if key not in reopened),
            own_interrupts=before.own_interrupts,
            answers=before.answers,
            allowed=before.allowed,
            started=before.started,
        )
    if end.cut:
        # A step may have raised an interrupt and then been abandoned. The client never saw that interrupt.
        unasked = interrupts.waiting(turn, end.at).ids if end.at else []
        calls = {call["id"] for message in turn.messages for call in message.get("toolCalls", ())}
        may_have = {*(before.started if before.answers == turn.answers else ()), *result.started_calls}
        started = tuple(key for key in turn.started if key not in calls or key in may_have)
        return replace(turn, closed_interrupts=(*turn.closed_interrupts, *unasked), started=started)
    raised = (result.interrupts or frozenset()) - call.answers.dismissed
    at = end.at or Checkpoint()
    is_breakpoint = (
        result.interrupts == frozenset()
        and at.is_unfinished
        and not interrupts.awaits_browser(plan.thread.served, turn, at, _frontend_calls(plan, turn))
    )
    return replace(
        turn,
        closed_interrupts=tuple(key for key in turn.closed_interrupts if key.partition(":")[0] not in raised),
        own_interrupts=(interrupts.at_breakpoint(at, f"breakpoint-{uuid4().hex}"),) if is_breakpoint else (),
        answers=(),
        allowed=(),
        started=(),
    )


def _resting_state(plan: Plan, turn: Turn, result: RunResult, end: End) -> Json:
    served = plan.thread.served
    # If the graph never got the client's writes, they must count as writes when the client sends them again.
    if not (served.checkpointer and (end.at or result.has_begun)):
        return {}
    passed = result.passed_values if end.cut or end.was_unwatched else {}
    return state.resting(served, turn.after, result.state, passed, changed=result.passed_values)
