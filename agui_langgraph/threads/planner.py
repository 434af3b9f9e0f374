"""From a request to a plan. It stores nothing until the request has passed every check."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

from ag_ui.core import ResumeEntry, RunAgentInput

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.pacing import pause_if_long
from agui_langgraph.threads import adding, continuing, interrupts, state
from agui_langgraph.threads.actions import offered_action
from agui_langgraph.threads.draft import Draft
from agui_langgraph.threads.intent import Move, Place, decide, locate
from agui_langgraph.threads.legacy_resume import legacy_resume
from agui_langgraph.threads.plan import Plan
from agui_langgraph.threads.request import Sent
from agui_langgraph.threads.starting import values_after
from agui_langgraph.threads.thread import Thread
from agui_langgraph.threads.tree import transcript
from agui_langgraph.threads.turn import Turn

_RUNS_REMEMBERED = 50
_PLANNERS = {
    Move.ADD: adding.add,
    Move.FORK: adding.fork,
    Move.ANSWER: continuing.answer,
    Move.GIVE_RESULTS: continuing.give_results,
    Move.RETRY: continuing.retry,
}


async def plan_turn(thread: Thread, request: RunAgentInput) -> Plan:
    """Raises `RequestError` if the request cannot be served. Otherwise the turn is open in storage."""
    await thread.load()
    served, tree = thread.served, thread.tree
    sent = Sent.read(request, tree, has_form=served.form is not None)
    place = locate(tree, sent)
    branch = tree.branch(place.tip)
    at = await thread.checkpoint(place.tip.after) if place.tip else thread.head
    waits = interrupts.waiting(place.tip, at) if place.tip else interrupts.Waiting()
    entries = _fresh(sent.resume, branch) or legacy_resume(request.forwarded_props, waits.questions)
    answers = interrupts.read_answers(waits, entries, has_checkpointer=served.checkpointer is not None)
    current = thread.visible_state(await values_after(thread, place.tip, at), sent.state)
    async with pause_if_long():
        writes = _writes(thread, place, branch, current, is_current=bool(answers.given))
    # A graph with no chat is driven by its state, so it runs even on values that it has had before.
    runs_on_state = bool(served.form and served.shared and sent.state and not (sent.intent or sent.messages))
    place = replace(place, has_answers=bool(answers.given), has_writes=bool(writes) or runs_on_state)

    move = decide(place)
    draft = Draft(thread, request, place, branch, at, waits, answers, writes, current, _stamp(request))
    if sent.action and move is not Move.READ:
        draft.action = _action(draft, move)
    if move is Move.READ:
        _refuse_if_ignored(draft)
    else:
        async with pause_if_long():
            await _PLANNERS[move](draft)
    async with pause_if_long():
        return await draft.finish()


def _stamp(request: RunAgentInput) -> dict[str, str]:
    return {"runId": request.run_id, "traceId": str(uuid4())}


def _fresh(entries: list[ResumeEntry], branch: Sequence[Turn]) -> list[ResumeEntry]:
    """After an error the stock client sends again the answers that the graph has already taken."""
    closed = {key for turn in branch for key in turn.closed_interrupts} if entries else ()
    return [entry for entry in entries if entry.interrupt_id not in closed]


def _action(draft: Draft, move: Move) -> Any:
    sent, has_checkpointer = draft.place.sent.action or {}, draft.thread.served.checkpointer is not None
    # The turn that is retried may have changed the component already.
    branch = draft.branch[:-1] if move is Move.RETRY else draft.branch
    return offered_action(sent, transcript(branch), has_checkpointer=has_checkpointer)


def _writes(thread: Thread, place: Place, branch: Sequence[Turn], current: Json, *, is_current: bool) -> Json:
    """`is_current` says that the client saw the last run end, as one that answers its interrupts did."""
    served, sent = thread.served, place.sent
    changed = state.differing(served, sent.state, current)
    is_read = not (sent.messages or sent.resume or sent.intent or sent.other_input or served.form)
    if not changed or (is_read and branch):
        return {}
    digests = state.digests({key: sent.state[key] for key in served.visible if key in sent.state})
    if (seen := _seen_states(thread, place, branch, is_current=is_current)) is not None:
        echoed = state.echoed(digests, seen)
    else:
        history = [past for turn in branch[-_RUNS_REMEMBERED:] for past in turn.states]
        echoed = state.echoed_by_stranger(digests, history[-_RUNS_REMEMBERED:])
    if place.tip and place.tip.after and (place.is_cut or place.is_repeat) and not place.has_new_input:
        # The same request again has the same writes, and the graph has them already.
        echoed |= {key for key, held in digests.items() if place.tip.written.get(key) == held}
    return {key: state.checked(served, key, value) for key, value in changed.items() if key not in echoed}


def _seen_states(
    thread: Thread, place: Place, branch: Sequence[Turn], *, is_current: bool
) -> list[Json] | None:
    """The states that the client may have got from us. None if it gives no hint."""

    def last_before(turn: Turn) -> list[Json]:
        ancestors = thread.tree.ancestry(thread.tree.parent(turn))
        return next(([earlier.states[-1]] for earlier in ancestors if earlier.states), [])

    if bookmark := place.sent.bookmark:
        turn, rests = bookmark.turn, bookmark.rests
        last = list(turn.states[rests - 1 : rests]) if rests else last_before(turn)
        ended = [{"end": past.get("end", {})} for past in last]
        if not bookmark.in_run:
            return ended
        began = {"end": {**(ended[0]["end"] if ended else {}), **(turn.written if turn.after else {})}}
        return [*ended, began, *turn.states[rests : rests + 1]]
    if is_current:
        return list(branch[-1].states[-1:])
    if not place.anchor:
        return None
    # A client that has a reply has every state that was sent before it, so an older value is deliberate.
    since = next((n for n, turn in enumerate(branch) if turn is place.anchor), len(branch))
    earlier = last_before(place.anchor) if place.target or not place.anchor.states else []
    return earlier + [past for turn in branch[since:] for past in turn.states]


def _refuse_if_ignored(draft: Draft) -> None:
    """Nothing is going to run. Say so, if the request ends on something that the thread does not have."""
    sent, tip = draft.place.sent, draft.place.tip
    last = sent.messages[-1] if sent.messages else None
    if not (last and tip) or draft.thread.tree.knows(last["id"]) or sent.resume:
        return
    if last["role"] == "tool":
        shown = transcript(draft.branch)
        result = next(
            (m for m in shown if m["role"] == "tool" and m["toolCallId"] == last["toolCallId"]), None
        )
        # `useChat` reports an error for each call that has no result.
        if not last.get("error") and (not result or result["metadata"].get("status") == "cancelled"):
            message = f"The thread is not waiting for the result of call {last['toolCallId'][:80]!r}."
            raise RequestError(422, "unknown_call", message, field="messages")
    elif sent.bookmark and sent.bookmark.has_all_of(tip) and last["role"] in ("system", "developer"):
        message = (
            'Only a user message begins a turn. To run without one, set forwardedProps.intent to "send".'
        )
        raise RequestError(422, "nothing_to_run", message, field="messages")
