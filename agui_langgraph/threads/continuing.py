"""Plans another run of the tip's own turn: with answers, with results, or from where it was cut."""

from dataclasses import replace

from langgraph.types import Command

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads import adding, history, interrupts, repair
from agui_langgraph.threads.draft import PlanDraft
from agui_langgraph.threads.plan import GraphCall
from agui_langgraph.threads.starting import start_after
from agui_langgraph.threads.turn import Turn
from agui_langgraph.ui.actions import Action
from agui_langgraph.upstream import checkpoints, copilotkit

EMPTY_REPLY = "empty_reply"


async def answer(draft: PlanDraft) -> None:
    answers, turn = draft.answers, draft.branch[-1]
    for question, entry in answers.given:
        dropped = ("responseSchema", "metadata") if "toolCallId" in question.wire else ("responseSchema",)
        wire = {key: value for key, value in question.wire.items() if key not in dropped}
        draft.note_answer(interrupt=wire, status=entry.status, payload=entry.payload)
    turn = replace(turn, closed_interrupts=(*turn.closed_interrupts, *answers.settled), own_interrupts=())
    if answers.passes_own_interrupts:
        is_breakpoint = answers.given[0][0].wire["reason"] == "breakpoint"
        allowed = (str(draft.base.id),) if is_breakpoint else turn.allowed
        draft.branch[-1] = replace(turn, allowed=allowed)
        _go_on(draft, interrupts.answers_again(turn, draft.base).resume)
    elif answers.resume:
        entries = tuple(entry.model_dump(mode="json", by_alias=True) for _, entry in answers.given)
        draft.branch[-1] = replace(turn, answers=entries, allowed=tuple(answers.allowed))
        _go_on(draft, answers.resume)
    else:
        # The graph is not told. Its paused step is dropped with the next turn.
        draft.branch[-1] = replace(turn, outcome={"type": "success"})
        _amend(draft)


async def give_results(draft: PlanDraft) -> None:
    if draft.waits.questions:
        raise interrupts.unanswered(draft.waits.ids)
    served, results = draft.thread.served, draft.place.results
    answered = [result["toolCallId"] for result in results if not result.get("error")]
    if draft.waits.calls or interrupts.awaits_browser(served, draft.branch[-1], draft.base, answered):
        return _go_on(draft, {})
    turn = repair.with_results(draft.branch[-1], draft.place.results, draft.stamp)
    draft.branch[-1] = repair.without_open_calls(turn, draft.stamp)
    draft.is_redrawn = draft.branch[-1] is not turn
    start = await start_after(draft.thread, draft.branch)
    # An @entrypoint keeps its own messages, so it is given only the new ones.
    new = [] if served.stores_messages else [history.to_graph(result, served.settings) for result in results]
    return draft.run_from_top(
        start, [m for m in new if m.id not in {known.id for known in start.conversation}]
    )


async def retry(draft: PlanDraft) -> None:
    """Run only what did not finish."""
    failed, at = draft.branch[-1], draft.base
    if draft.waits.questions or not (draft.place.is_cut or (failed.was_stopped and _is_about_tip(draft))):
        return None
    if failed.outcome and failed.outcome.get("code") == EMPTY_REPLY and failed.user_message:
        asked = {key: failed.user_message[key] for key in ("id", "role", "content")}
        draft.place = replace(draft.place, target=failed, messages=[asked])
        await adding.fork(draft)
        draft.is_redrawn = True
        return None
    goes_on = at.is_unfinished and not await _would_repeat_a_call(failed, draft)
    turn = draft.branch[-1] = repair.without_failed_step(failed, keep_results=not goes_on)
    draft.is_redrawn = len(turn.messages) != len(failed.messages)
    if not goes_on:
        return await _start_again(draft)
    if asked_again := _before_rerun(turn, draft):
        draft.branch[-1] = replace(turn, own_interrupts=asked_again, outcome={"type": "interrupt"})
        return None
    return _go_on(draft, interrupts.answers_again(turn, at).resume)


def _is_about_tip(draft: PlanDraft) -> bool:
    return (draft.place.target or draft.place.tip) is draft.place.tip or not draft.branch[-1].user_message


async def _start_again(draft: PlanDraft) -> None:
    """The graph has no step to go on with: it never got the turn's input, or it finished unseen."""
    turn = draft.branch[-1]
    draft.branch[-1] = repair.without_open_calls(turn, draft.stamp) if turn.has_failed else turn
    start = await start_after(draft.thread, draft.branch)
    is_new = turn.after is None
    if is_new:
        draft.action = _action_of(turn)
    has_finished = draft.base.id and not draft.base.is_unfinished
    if not turn.has_failed and has_finished:
        draft.branch[-1] = replace(turn, unclosed=False)
    elif has_finished and len(start.conversation) == len(draft.base.messages):
        draft.branch[-1] = replace(turn, outcome={"type": "success"})
    else:
        fields = adding.form_input(draft, [turn.user_message] if turn.user_message else [])
        draft.run_from_top(start, draft.unseen_input() if is_new else [], fields)


def _go_on(draft: PlanDraft, resume: Json) -> None:
    """Go on with the unfinished step."""
    served, at, turn = draft.thread.served, draft.base, draft.branch[-1]
    if at.id != draft.thread.head.id and checkpoints.subgraphs_with_memory(served.graph):
        # Such a subgraph would go on from the other branch, and bring that branch's messages into this one.
        message = (
            "Another branch has run since, and a subgraph with checkpointer=True cannot go back to an "
            "unfinished step. Regenerate this turn."
        )
        raise RequestError(409, "state_conflict", message)
    _amend(draft)
    stored = {turn.aliases.get(key, key) for key in turn.stored}
    own_calls = {call["id"] for m in turn.messages if m["id"] in stored for call in m.get("toolCalls", ())}
    # The front end is asked again for calls that are out of reach here, and for those that it reports as
    # failed: `useChat` shows a call that waits for an approval that way.
    nested = [m for m in draft.place.results if m["toolCallId"] in draft.waits.calls]
    own = [
        m
        for m in draft.place.results
        if m["toolCallId"] in own_calls and not m.get("error") and served.appends_messages
    ]
    own = [result for result in own if result not in nested]
    turn = repair.with_results(turn, [*own, *nested], draft.stamp)
    results = {message["toolCallId"]: message for message in turn.messages if message["role"] == "tool"}
    awaited = interrupts.awaited_calls(at, [{"id": call_id} for call_id in results])
    resume = resume | {
        key: history.to_graph(results[call_id], served.settings) for call_id, key in awaited.items()
    }
    update = {served.messages_key: [history.to_graph(m, served.settings) for m in own]} if own else None
    draft.branch[-1] = replace(turn, started=turn.allowed)
    command: Command[str] | None = Command(resume=resume or None, update=update) if resume or update else None
    draft.call = GraphCall(input=command, given=at.messages, action=_action_of(turn), answers=draft.answers)


def _action_of(turn: Turn) -> Action | None:
    return Action(**turn.action) if turn.action else None


def _amend(draft: PlanDraft) -> None:
    at = draft.base
    # LangGraph would apply such a step's write on top of the client's.
    if clashes := sorted(draft.writes.keys() & at.uncommitted_keys()):
        message = (
            f"The paused step has written {clashes}. Send the answers first, and change that afterwards."
        )
        raise RequestError(409, "state_conflict", message, field=f"state.{clashes[0]}")
    values = copilotkit.keeping_parked_calls(draft.request_values(), at.values)
    draft.amendments = {key: value for key, value in values.items() if value != at.values.get(key)}


async def _would_repeat_a_call(turn: Turn, draft: PlanDraft) -> bool:
    """Whether the unfinished step has a call that succeeded: one node may run several, and store none."""
    shown = repair.shown_results(turn.messages)
    # A subgraph's calls count if the root is owed them, since it can then start again with their results.
    own = {*turn.stored, *turn.unsaved}
    nested = await draft.thread.nested_conversations(draft.base) if shown and turn.unsaved else []
    results = [
        shown.get((turn.aliases.get(key, key), call_id))
        for messages in (draft.base.messages, *nested)
        for key, call_ids in repair.unanswered_calls(messages).items()
        if key in own
        for call_id in call_ids
    ]
    return any(result and result["metadata"].get("status") == "success" for result in results)


def _before_rerun(turn: Turn, draft: PlanDraft) -> tuple[Json, ...]:
    """An interrupt for all that an answer allowed, that may have started, and that has not finished."""
    at, started = draft.base, set(turn.started)
    stored = {turn.aliases.get(str(message.id), message.id) for message in at.messages}
    # A nested agent's result is in no checkpoint of ours. It is in the agent's own once that speaks again.
    last_reply = max((n for n, m in enumerate(turn.messages) if m["role"] == "assistant"), default=0)
    finished = {
        message["toolCallId"]
        for n, message in enumerate(turn.messages)
        if message["role"] == "tool" and (message["id"] in stored or n < last_reply)
    }
    calls = [
        call for m in turn.messages for call in m.get("toolCalls", ()) if call["id"] in started - finished
    ]
    has_step = not started.isdisjoint({at.id, *(source.id for source in at.interrupts)})
    return tuple(map(interrupts.before_rerun, calls)) or (
        (interrupts.before_rerun(None),) if has_step else ()
    )
