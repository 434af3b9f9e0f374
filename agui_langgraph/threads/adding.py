"""Plans a new turn: after the tip of a branch, or beside an earlier turn."""

from dataclasses import asdict, replace
from uuid import uuid4

from langchain_core.messages import BaseMessage

from agui_langgraph.convert.uploads import left_out
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.forwarded import forwarded_props
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.protocol.pacing import pause_if_long
from agui_langgraph.threads import history, interrupts, repair
from agui_langgraph.threads.digests import digest, digests
from agui_langgraph.threads.draft import PlanDraft
from agui_langgraph.threads.intent import Place
from agui_langgraph.threads.request import Sent
from agui_langgraph.threads.starting import StartingPoint, start_after
from agui_langgraph.threads.turn import Turn, stamped

_SERVERS_METADATA = ("runId", "traceId", "createdAt", "outcome", "usage")


async def add(draft: PlanDraft) -> None:
    place, tip = draft.place, draft.place.tip
    if not tip:
        if not draft.thread.head.id:
            return await _seed(draft)
        return _begin(draft, await start_after(draft.thread, []), place.messages)
    _refuse_answers(draft)
    if draft.waits.questions and not draft.answers.given:
        if not place.has_new_input and draft.writes and place.sent.intent:
            draft.amendments = draft.writes
            draft.request_values()
            return None
        # assistant-ui forgets the thread on a reload, and has no way to get the interrupts back.
        has_lost_them = place.sent.is_from_assistant_ui and not (place.anchor or place.sent.bookmark)
        if not (place.has_new_input and (place.sent.cancels_any or has_lost_them)):
            raise interrupts.unanswered(draft.waits.ids)
    was_seen = place.anchor is tip or place.sent.seen is tip
    overtakes = tip.unclosed and tip.has_failed and not was_seen
    if overtakes and place.anchor and tip.user_message:
        # Another worker may be running the tip this moment, and the client knows nothing of it.
        draft.branch.pop()
        return _begin(draft, await _after_branch(draft), place.messages)
    draft.branch[-1] = repair.with_results(tip, place.results, draft.stamp)
    if draft.waits.questions:
        draft.branch[-1] = _moved_on(draft, draft.branch[-1])
    return _begin(
        draft, await _after_branch(draft), [] if place.target else place.messages, overtakes=overtakes
    )


async def fork(draft: PlanDraft) -> None:
    place, thread, replaced = draft.place, draft.thread, draft.place.replaced
    assert replaced
    _refuse_answers(draft)
    if draft.answers.given:
        draft.others.append(_moved_on(draft, draft.branch[-1]))
    dropped = draft.branch[len(kept := thread.tree.branch(thread.tree.parent(replaced))) :]
    draft.branch, draft.is_redrawn = kept, any(turn.revised for turn in dropped)
    # With no user message, the client has nothing to cut its transcript back to.
    draft.is_redrawn |= not replaced.user_message
    # The client may have kept the start of the reply that is replaced.
    draft.is_redrawn |= not place.sent.intent and any(m["role"] != "user" for m in place.sent.messages[-1:])
    is_redone = place.target is not None and not (place.is_edited or place.sent.form_fields)
    _begin(draft, await _after_branch(draft, replaced), place.messages, reads_form=not is_redone)
    if is_redone:
        draft.branch[-1] = replace(draft.branch[-1], form=replaced.form)


def form_input(draft: PlanDraft, messages: list[Json]) -> Json:
    """For a graph with no chat, its input from what the user typed and filled in."""
    form, text = draft.thread.served.form, "\n\n".join(text_of(message["content"]) for message in messages)
    return form.input(text or None, forwarded_props(draft.request)) if form else {}


def _refuse_answers(draft: PlanDraft) -> None:
    if not draft.answers.all_cancelled:
        message = "Send the answers first, and the new message or action when that run has ended."
        raise RequestError(422, "resume_with_message", message, field="resume")


def _moved_on(draft: PlanDraft, turn: Turn) -> Turn:
    """The turn with its interrupts cancelled."""
    closed = (*turn.closed_interrupts, *draft.waits.ids)
    return replace(turn, closed_interrupts=closed, outcome={"type": "cancelled"})


async def _after_branch(draft: PlanDraft, replaced: Turn | None = None) -> StartingPoint:
    if draft.branch:
        last = draft.branch[-1]
        draft.branch[-1] = repair.without_open_calls(last, draft.stamp)
        draft.is_redrawn |= draft.branch[-1] is not last
    return await start_after(draft.thread, draft.branch, replaced)


def _begin(
    draft: PlanDraft,
    start: StartingPoint,
    messages: list[Json],
    *,
    overtakes: bool = False,
    reads_form: bool = True,
) -> None:
    """Each user message has a turn of its own, and the graph answers the last."""
    served, sent = draft.thread.served, draft.place.sent
    said = [history.to_graph(message, served.settings) for message in messages]
    unseen = draft.unseen_input()
    fields = form_input(draft, messages) if reads_form or not start.replayed else {}
    draft.run_from_top(start, [*_instructions(draft, start), *said, *unseen], fields)
    for message, given in zip(messages, said, strict=True):
        _append_turn(draft, [_as_shown(message, given)], [given], asked=digest(message["content"]))
    if not messages:
        _append_turn(draft, [], unseen, asked=_digest(sent.other_input))
    first = len(draft.branch) - max(len(messages), 1)
    draft.branch[first] = replace(draft.branch[first], overtook=overtakes)
    _note_input(draft, {*start.replayed, *fields})
    if action := draft.action:
        draft.note_answer(componentId=action.component_id, actionId=action.id, value=action.value)


async def _seed(draft: PlanDraft) -> None:
    """A thread that the server has never seen starts from the client's transcript."""
    served = draft.thread.served
    sent = history.tidied(_up_to_replaced(draft.place.sent), served.settings)
    if not served.checkpointer and draft.place.sent.is_from_assistant_ui:
        sent = history.with_lost_marks(sent)
    async with pause_if_long():
        given = history.for_model(sent, served.settings)
    by_id = {message.id: message for message in given}
    groups: list[list[Json]] = []
    for message in (message for message in sent if message["role"] not in history.INSTRUCTION_ROLES):
        if message["role"] == "user" or not groups:
            groups.append([])
        groups[-1].append(message)
    conversation = repair.with_all_results(given, [], {}, served.settings)
    fields = form_input(draft, [m for m in sent if m["role"] == "user"][-1:])
    draft.run_from_top(StartingPoint(draft.base, conversation), draft.unseen_input(), fields)
    for group in groups or [[]]:
        shown = [_as_shown(m, by_id[m["id"]]) if m["role"] == "user" else m for m in group]
        _append_turn(draft, shown, [by_id[m["id"]] for m in group if m["id"] in by_id])
    if served.checkpointer:
        last = draft.branch[-1].user_message
        asked = _digest(last["content"] if last else draft.place.sent.other_input)
        draft.branch[-1] = replace(draft.branch[-1], asked=asked)
    _note_input(draft, set(fields))


def _up_to_replaced(sent: Sent) -> list[Json]:
    """The client's transcript, without the turns that its edit or regenerate replaces."""
    asked = [n for n, message in enumerate(sent.messages) if message["role"] == "user"]
    if not asked or sent.intent not in ("edit", "regenerate"):
        return sent.messages
    named = next((n for n in asked if sent.messages[n]["id"] == sent.message_id), asked[-1])
    # An edit is either made in place, or comes last under an id of its own.
    is_appended = sent.intent == "edit" and asked[-1] == len(sent.messages) - 1
    return [*sent.messages[:named], sent.messages[-1 if is_appended else named]]


def _append_turn(
    draft: PlanDraft, shown: list[Json], given: list[BaseMessage], asked: str | None = None
) -> None:
    ids = tuple(str(message.id) for message in given)
    turn = Turn(
        id=uuid4().hex,
        parent=draft.branch[-1].id if draft.branch else None,
        messages=tuple(stamped(message, draft.stamp) for message in shown),
        outcome={"type": "success"},
        asked=asked,
        before=draft.base.id,
        stored=ids,
        unsaved=ids,
    )
    draft.branch.append(turn)


def _note_input(draft: PlanDraft, other_keys: set[str]) -> None:
    sent = draft.place.sent
    written = dict.fromkeys(other_keys, "") | digests({key: sent.state[key] for key in draft.writes})
    draft.branch[-1] = replace(
        draft.branch[-1],
        written=written,
        action=asdict(draft.action) if draft.action else None,
        form=_digest(sent.form_fields),
        sent_transcript=_sends_transcript(draft.place),
    )


def _sends_transcript(place: Place) -> bool:
    """Whether a lone new message from this client will be an edit of the first, and not the next message."""
    if place.sent.intent:
        return False
    has_earlier = place.sent.has_replies or (place.anchor is not None and not place.target)
    # A request that goes back to the first turn has no earlier messages, whichever way its client sends.
    goes_back = place.replaced and not place.replaced.parent
    return has_earlier or bool(goes_back and place.sent.seen and place.sent.seen.sent_transcript)


def _digest(value: object) -> str | None:
    return digest(value) if value else None


def _as_shown(message: Json, given: BaseMessage) -> Json:
    """The server alone says when a message came and what became of it."""
    own = message.get("metadata") or {}
    kept = {key: own[key] for key in own if key not in _SERVERS_METADATA}
    return {**message, "metadata": present(**{**kept, "leftOut": left_out(given) or None})}


def _instructions(draft: PlanDraft, start: StartingPoint) -> list[BaseMessage]:
    """The client's system messages that the graph does not have. It may put them anywhere."""
    settings, sent = draft.thread.served.settings, draft.place.sent.messages
    if not settings.client_system_messages:
        return []
    known = {message.id for message in start.conversation}
    new = {m["id"]: m for m in sent if m["role"] in history.INSTRUCTION_ROLES and m["id"] not in known}
    return [history.to_graph(message, settings) for message in new.values()]
