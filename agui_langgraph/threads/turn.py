"""A request and its thread, turned into what the graph is run with."""

from dataclasses import dataclass, field
from typing import Any

from ag_ui.core import RunAgentInput
from langchain_core.messages import BaseMessage
from langgraph.types import Command, Overwrite

from agui_langgraph import copilotkit
from agui_langgraph.errors import RequestError
from agui_langgraph.jsonable import Json, jsonable
from agui_langgraph.threads import history, interrupts, state
from agui_langgraph.threads.actions import Action, read_action
from agui_langgraph.threads.messages import from_client
from agui_langgraph.threads.thread import Checkpoint, Thread

_CLOSED_INTERRUPTS_KEPT = 500


@dataclass
class Turn:
    request: RunAgentInput
    thread: Thread
    # The client's messages, and the transcript and state that it should have as the run begins.
    sent: list[Json]
    shown: list[Json]
    state: Json
    # The checkpoint that the run starts from.
    base: Checkpoint
    # False when the request only asks for the thread.
    runs: bool = False
    input: Any = None
    forks: bool = False
    action: Action | None = None
    answers: interrupts.Answers = field(default_factory=interrupts.Answers)
    # Messages that the graph is given, whether new or stored.
    given: list[BaseMessage] = field(default_factory=list)


async def plan_turn(thread: Thread, request: RunAgentInput) -> Turn:
    """Raises `RequestError`, before anything is stored, if the request cannot be served."""
    await thread.load()
    sent = [message.model_dump(by_alias=True, exclude_none=True) for message in request.messages]
    turn = Turn(
        request, thread, sent, thread.transcript, thread.visible_state(thread.head.values), thread.head
    )
    questions = interrupts.pending(thread, thread.head, thread.transcript)
    entries = request.resume or copilotkit.legacy_resume(request.forwarded_props, questions)
    turn.answers = interrupts.read_answers(thread, questions, entries)
    turn.action = read_action(thread, request.forwarded_props)
    roles = ("user", *(history.INSTRUCTION_ROLES if thread.served.settings.client_system_messages else ()))
    if not thread.head.id:
        _plan_first(turn, roles)
        return turn

    news = history.read_news(thread, sent, roles)
    if (entries or turn.action) and _only_ends_on_user_message(turn, news):
        news = history.News(anchor=news.anchor)
    asks_for_thread = not (sent or entries or turn.action) and (
        thread.served.accepts("messages") or not request.state
    )
    writes = {} if asks_for_thread else state.client_writes(thread, request.state, turn.state, news.anchor)
    if turn.answers.settled and not (news.messages or turn.action):
        await _plan_resume(turn, writes)
    elif not turn.answers.all_cancelled:
        message = "Send the answers first, and the new message or action when that run has ended."
        raise RequestError(422, "resume_with_message", message, field="resume")
    elif (
        news.messages
        or news.results
        or turn.action
        or _runs_on_state(turn, writes, bool(entries), asks_for_thread)
    ):
        if questions and not turn.answers.settled and not news.replaces:
            raise interrupts.unanswered([question.wire["id"] for question in questions])
        await _plan_next(turn, news, writes)
    return turn


def _only_ends_on_user_message(turn: Turn, news: history.News) -> bool:
    """A reply may be only an interrupt or a component, so with an answer this need not mean regenerate."""
    if not news.replaces or news.replaces != news.anchor:
        return False
    if not (turn.answers.settled and turn.answers.all_cancelled):
        return True
    last, *cut = _from(turn.shown, news.replaces)
    return last["content"] == news.messages[-1]["content"] and all(m["role"] == "activity" for m in cut)


def _runs_on_state(turn: Turn, writes: Json, repeats_answers: bool, asks_for_thread: bool) -> bool:
    if repeats_answers or asks_for_thread:
        return False
    return bool(writes) or not turn.thread.served.accepts("messages")


def _plan_first(turn: Turn, roles: tuple[str, ...]) -> None:
    turn.shown, given = history.seed(turn.sent, roles)
    writes = state.client_writes(turn.thread, turn.request.state, {}, None)
    _set_input(
        turn, history.with_all_results(given, [], {}), writes, [m for m in turn.shown if m["role"] == "user"]
    )


async def _plan_resume(turn: Turn, writes: Json) -> None:
    thread = turn.thread
    values = _state_values(turn, writes)
    _close_interrupts(turn)
    turn.given = thread.head.messages
    turn.runs = bool(turn.answers.resume) or turn.answers.passes_breakpoint
    turn.input = Command(resume=turn.answers.resume) if turn.answers.resume else None
    if thread.served.input_keys is not None:
        await thread.amend(
            {key: value for key, value in values.items() if value != thread.head.values.get(key)}
        )
    # Saved now, so that an answer repeated after a crash runs nothing twice.
    await thread.save()


async def _plan_next(turn: Turn, news: history.News, writes: Json) -> None:
    thread = turn.thread
    new = [from_client(message) for message in news.messages]
    new += [turn.action.as_message()] if turn.action else []
    earlier = thread.head.messages
    if news.replaces:
        turn.base, turn.forks = await thread.before_turn(news.replaces), True
        turn.shown = turn.shown[: -len(_from(turn.shown, news.replaces))]
        turn.state = thread.visible_state(turn.base.values)
        earlier = turn.base.messages + history.lead_in(thread, turn.base.messages, news.replaces)
    users = [message for message in news.messages if message["role"] == "user"]
    results = [{**m, "metadata": {"status": "error" if m.get("error") else "success"}} for m in news.results]
    turn.shown = turn.shown + results
    if thread.served.stores_messages:
        earlier = earlier + history.owed_messages(thread, turn.shown)
        earlier = history.with_all_results(earlier, turn.shown, thread.journal.aliases)
        # Shown now, so that the run needs no snapshot at its end.
        if turn.forks or len(earlier) != len(thread.head.messages):
            turn.shown = thread.merge(turn.shown, earlier).messages
    else:
        earlier = [from_client(result) for result in results]
    turn.shown = turn.shown + users
    _close_interrupts(turn)
    turn.answers = interrupts.Answers()
    _set_input(turn, earlier + new, writes, users)


def _set_input(turn: Turn, messages: list[BaseMessage], writes: Json, users: list[Json]) -> None:
    """`messages` is the whole conversation that the graph should have."""
    thread, served, base = turn.thread, turn.thread.served, turn.base
    # New input drops what finished tasks wrote in a step that never completed.
    tasks = base.snapshot.tasks if base.snapshot and not turn.forks else ()
    dropped = {key for task in tasks if isinstance(task.result, dict) for key in task.result}
    values = {key: base.values[key] for key in dropped if key in base.values and served.accepts(key)}
    values |= _state_values(turn, writes)
    values["messages"] = messages
    turn.input = {
        key: Overwrite(value) if key in base.values and served.has_reducer(key) else value
        for key, value in values.items()
        if served.accepts(key)
    }
    kept = len(base.messages)
    only_appends = all(ours is theirs for ours, theirs in zip(messages, base.messages, strict=False))
    if served.takes_list:
        turn.input = messages
    elif (
        served.accepts("messages")
        and served.has_reducer("messages")
        and only_appends
        and "messages" not in dropped
    ):
        turn.input["messages"] = messages[kept:]
    turn.runs, turn.given = True, messages
    thread.journal.unsaved = []
    thread.journal.turns |= {message["id"]: base.id for message in users}


def _state_values(turn: Turn, writes: Json) -> Json:
    served = turn.thread.served
    values = {key: state.typed(served, key, value) for key, value in writes.items()}
    turn.state |= jsonable(values)
    return copilotkit.state_for(turn.request, served.input_keys or frozenset()) | values


def _close_interrupts(turn: Turn) -> None:
    journal = turn.thread.journal
    journal.closed_interrupts = (journal.closed_interrupts + turn.answers.settled)[-_CLOSED_INTERRUPTS_KEPT:]


def _from(messages: list[Json], message_id: str) -> list[Json]:
    return messages[[message["id"] for message in messages].index(message_id) :]
