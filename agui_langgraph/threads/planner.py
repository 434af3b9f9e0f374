"""From a request to a plan. It stores nothing until the request has passed every check."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from ag_ui.core import ResumeEntry, RunAgentInput

from agui_langgraph.protocol.errors import RequestError, logger
from agui_langgraph.protocol.forwarded import forwarded_props
from agui_langgraph.protocol.pacing import pause_if_long
from agui_langgraph.threads import adding, continuing, interrupts
from agui_langgraph.threads.actions import offered_action
from agui_langgraph.threads.draft import PlanDraft
from agui_langgraph.threads.intent import Move, Place, decide, locate
from agui_langgraph.threads.legacy_resume import legacy_resume
from agui_langgraph.threads.plan import Plan
from agui_langgraph.threads.request import Sent
from agui_langgraph.threads.starting import values_after
from agui_langgraph.threads.thread import Thread
from agui_langgraph.threads.tree import Tree, transcript
from agui_langgraph.threads.turn import Turn
from agui_langgraph.threads.writes import client_writes
from agui_langgraph.ui.actions import Action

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
    async with pause_if_long():
        sent = Sent.read(request, tree, has_form=served.form is not None)
    place = locate(tree, sent)
    branch = tree.branch(place.tip)
    at = await thread.checkpoint(place.tip.after) if place.tip else thread.head
    waits = interrupts.waiting(place.tip, at) if place.tip else interrupts.Waiting()
    entries = _fresh(sent.resume, branch) or legacy_resume(forwarded_props(request), waits.questions)
    answers = interrupts.read_answers(waits, entries, has_checkpointer=served.checkpointer is not None)
    current = thread.visible_state(await values_after(thread, place.tip, at), sent.state)
    async with pause_if_long():
        writes = await client_writes(thread, place, branch, current, is_current=bool(answers.given))
    # A graph with no chat is driven by its state, so it runs even on values that it has had before.
    runs_on_state = bool(served.form and served.shared and sent.state and not (sent.intent or sent.messages))
    place = replace(place, has_answers=bool(answers.given), has_writes=bool(writes) or runs_on_state)

    _refuse_if_aimless(place)
    _refuse_if_id_is_taken(sent, tree)
    move = decide(place)
    draft = PlanDraft(thread, request, place, branch, at, waits, answers, writes, current, _stamp(request))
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


def _action(draft: PlanDraft, move: Move) -> Action:
    sent, has_checkpointer = draft.place.sent.action or {}, draft.thread.served.checkpointer is not None
    # The turn that is retried may have changed the component already.
    branch = draft.branch[:-1] if move is Move.RETRY else draft.branch
    return offered_action(sent, transcript(branch), has_checkpointer=has_checkpointer)


def _refuse_if_aimless(place: Place) -> None:
    """An edit or a regenerate must say which turn it replaces.

    One that names a message which never reached us, and brings its text, is simply that message's turn.
    """
    sent = place.sent
    if not place.tip or place.target or sent.intent not in ("edit", "regenerate"):
        return
    if not place.messages or (sent.intent == "edit" and not sent.message_id):
        raise RequestError.bad_field("forwardedProps.messageId", f"must name the message to {sent.intent}.")


def _refuse_if_id_is_taken(sent: Sent, tree: Tree) -> None:
    """A new message under the id of a reply would pass for that reply, and never be answered."""
    last = sent.messages[-1] if sent.messages else None
    if not (last and last["role"] == "user"):
        return
    known = (m for turn in tree.holders(last["id"]) for m in turn.messages if m["id"] == last["id"])
    if any(message["role"] != "user" for message in known):
        problem = f"The thread has a message with the id {last['id'][:80]!r} that is not the user's."
        raise RequestError(
            422, "invalid_id", f"{problem} Give each message an id of its own.", field="messages"
        )


def _refuse_if_ignored(draft: PlanDraft) -> None:
    """Nothing is going to run. Say so, if the request ends on something that the thread does not have."""
    sent, tip = draft.place.sent, draft.place.tip
    last = sent.messages[-1] if sent.messages else None
    if last and not (sent.intent or sent.resume):
        logger.info(
            "Run %r has nothing new. To run the graph all the same, state the intent send.", sent.run_id
        )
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
