"""What a request means for its thread: a first turn, the next one, a fork, a resume, a retry, or a look."""

from ag_ui.core import RunAgentInput
from langchain_core.messages import BaseMessage
from langgraph.types import Command, Overwrite

from agui_langgraph.convert.messages import from_client, stored_messages
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads import checkpoints, history, interrupts, mending, state
from agui_langgraph.threads.actions import read_action
from agui_langgraph.threads.legacy_resume import legacy_resume
from agui_langgraph.threads.thread import Thread
from agui_langgraph.threads.turn import Turn
from agui_langgraph.upstream import copilotkit


async def plan_turn(thread: Thread, request: RunAgentInput) -> Turn:
    """Raises `RequestError`, before anything is stored, if the request cannot be served."""
    await thread.load()
    sent = [message.model_dump(by_alias=True, exclude_none=True) for message in request.messages]
    turn = Turn(
        request, thread, sent, thread.transcript, thread.visible_state(thread.head.values), thread.head
    )
    questions = interrupts.pending(thread, thread.head, thread.transcript)
    entries = request.resume or legacy_resume(request.forwarded_props, questions)
    turn.answers = interrupts.read_answers(thread, questions, entries)
    turn.action = read_action(thread, request.forwarded_props)
    if not thread.head.id:
        _plan_first(turn)
        return turn

    takes_messages = thread.served.accepts("messages")
    if not (sent or entries or turn.action) and (takes_messages or not request.state):
        return turn
    news = history.read_additions(thread, sent)
    if (entries or turn.action) and _only_ends_on_user_message(turn, news):
        news = history.Additions(anchor=news.anchor)
    writes = state.client_writes(
        thread, request.state, turn.state, news.anchor, is_current=bool(turn.answers.settled)
    )
    has_input = bool(news.messages or turn.action)
    # A repeated answer runs nothing, whatever state comes with it.
    runs_on_state = not entries and (bool(writes) or not takes_messages)
    if turn.answers.settled and not has_input:
        await _plan_resume(turn, news, writes)
    elif not turn.answers.all_cancelled:
        message = "Send the answers first, and the new message or action when that run has ended."
        raise RequestError(422, "resume_with_message", message, field="resume")
    elif has_input or news.results or runs_on_state:
        if questions and not turn.answers.settled and not news.replaces:
            raise interrupts.unanswered([question.wire["id"] for question in questions])
        await _plan_next(turn, news, writes)
    elif thread.journal.failed and news.anchor and not (entries or questions):
        _plan_retry(turn)
    return turn


def _only_ends_on_user_message(turn: Turn, news: history.Additions) -> bool:
    """A reply may be only an interrupt or a component, so with an answer this need not mean regenerate."""
    if not news.replaces or news.replaces != news.anchor:
        return False
    if not (turn.answers.settled and turn.answers.all_cancelled):
        return True
    last, *cut = turn.shown[_position(turn.shown, news.replaces) :]
    return last["content"] == news.messages[-1]["content"] and all(m["role"] == "activity" for m in cut)


def _plan_first(turn: Turn) -> None:
    thread = turn.thread
    turn.shown, given = history.seed(thread, turn.sent)
    writes = state.client_writes(thread, turn.request.state, {}, None)
    turn.give(mending.with_all_results(given, [], {}), writes, {})
    thread.journal.turns = {message["id"]: None for message in turn.shown if message["role"] == "user"}


async def _plan_resume(turn: Turn, news: history.Additions, writes: Json) -> None:
    thread, resume = turn.thread, turn.answers.resume
    # LangGraph would apply such a step's write on top of the client's.
    if clashes := sorted(writes.keys() & thread.head.uncommitted_keys()):
        message = (
            f"The paused step has written {clashes}. Send the answers first, and change that afterwards."
        )
        raise RequestError(409, "state_conflict", message, field=f"state.{clashes[0]}")
    values = copilotkit.keeping_parked_calls(turn.with_conventions(writes), thread.head.values)
    # The front end is asked again for a nested agent's calls, which are out of reach here, and for those
    # that it reports as failed: `useChat` shows a call that waits for an approval that way.
    stored = set(thread.journal.stored)
    own_calls = {call["id"] for m in turn.shown if m["id"] in stored for call in m.get("toolCalls", ())}
    results = [
        m
        for m in news.results
        if m["toolCallId"] in own_calls and not m.get("error") and thread.served.has_reducer("messages")
    ]
    turn.shown = mending.with_results(turn.shown, results)
    update = {"messages": [from_client(result) for result in results]} if results else None
    turn.given = thread.head.messages
    turn.runs = bool(resume) or turn.answers.passes_breakpoint
    turn.input = Command(resume=resume or None, update=update) if resume or update else None
    if thread.served.input_keys is not None:
        await checkpoints.amend(thread, {k: v for k, v in values.items() if v != thread.head.values.get(k)})
    # Saved now, so that an answer repeated after a crash runs nothing twice.
    thread.journal.close_interrupts(turn.answers.settled)
    await thread.save()


async def _plan_next(turn: Turn, news: history.Additions, writes: Json) -> None:
    thread, journal = turn.thread, turn.thread.journal
    new = [from_client(message) for message in news.messages]
    new += [turn.action.as_message()] if turn.action else []
    turn.shown = mending.with_results(turn.shown, news.results)
    earlier = (
        thread.head.messages if thread.served.stores_messages else [from_client(m) for m in news.results]
    )
    replayed: Json = {}
    if news.replaces:
        turn.forks = True
        turn.base, replayed = await checkpoints.rewind(thread, news.replaces)
        turn.shown = turn.shown[: _position(turn.shown, news.replaces)]
        turn.state = thread.visible_state(turn.base.values)
        earlier = _given_before(turn, replayed.pop("messages", []), news.replaces)
        journal.forget_branch(turn.shown, len(earlier))
    turn.shown = mending.without_open_calls(turn.shown, journal.pending_calls)
    earlier = earlier + mending.owed_messages(journal, turn.shown)
    earlier = mending.with_all_results(earlier, turn.shown, journal.aliases)
    # Shown now, so that the run needs no snapshot at its end.
    if thread.served.stores_messages and (turn.forks or len(earlier) != len(thread.head.messages)):
        turn.shown = thread.merge(turn.shown, earlier).messages
    users = [message for message in news.messages if message["role"] == "user"]
    turn.shown = turn.shown + users
    turn.give(earlier + new, writes, replayed)
    journal.turns |= {message["id"]: turn.base.id for message in users}
    journal.unsaved = []
    journal.close_interrupts(turn.answers.settled)
    turn.answers = interrupts.Answers()


def _plan_retry(turn: Turn) -> None:
    """Run the step that failed again, in place of what it had shown."""
    thread = turn.thread
    turn.runs = bool(thread.head.snapshot and thread.head.snapshot.next)
    if turn.runs:
        turn.shown = mending.without_failed_step(thread.journal, turn.shown)
        turn.given = thread.head.messages


def _given_before(turn: Turn, given: object, message_id: str) -> list[BaseMessage]:
    """The conversation up to a user message. Its turn's input may have had more, such as a seeded past."""
    is_whole = isinstance(given, Overwrite) or not turn.thread.served.has_reducer("messages")
    messages = stored_messages({"messages": given.value if isinstance(given, Overwrite) else given})
    ids = [message.id for message in messages]
    if message_id not in ids:
        return turn.base.messages
    return ([] if is_whole else turn.base.messages) + messages[: ids.index(message_id)]


def _position(messages: list[Json], message_id: str) -> int:
    return [message["id"] for message in messages].index(message_id)
