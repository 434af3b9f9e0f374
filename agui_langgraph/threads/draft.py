"""A plan in the making. adding.py and continuing.py fill it in, and `finish` stores its turn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ag_ui.core import RunAgentInput
from langchain_core.messages import BaseMessage
from langgraph.types import Overwrite

from agui_langgraph.protocol.forwarded import forwarded_props
from agui_langgraph.protocol.jsonable import Json, jsonable, present
from agui_langgraph.protocol.transcript import ANSWER
from agui_langgraph.served.caller import Caller
from agui_langgraph.threads import state
from agui_langgraph.threads.checkpoint import Checkpoint
from agui_langgraph.threads.intent import Place
from agui_langgraph.threads.interrupts import CheckedAnswers, Waiting
from agui_langgraph.threads.plan import GraphCall, Plan
from agui_langgraph.threads.starting import StartingPoint
from agui_langgraph.threads.thread import Thread
from agui_langgraph.threads.tree import transcript
from agui_langgraph.threads.turn import Turn, presentation_of, stamped, timestamp
from agui_langgraph.threads.validity import is_unstorable
from agui_langgraph.ui.actions import Action, unseen_message
from agui_langgraph.upstream import checkpoints, copilotkit


@dataclass
class PlanDraft:
    thread: Thread
    request: RunAgentInput
    place: Place
    # The branch to show, ending with the current turn. It starts as the branch that the request is about.
    branch: list[Turn]
    # The checkpoint to run from, and what the tip waits for there.
    base: Checkpoint
    waits: Waiting
    answers: CheckedAnswers
    # The client's changes to the state, and the visible state as the run begins.
    writes: Json
    state: Json
    # The `runId` and `traceId` of this run.
    run: dict[str, str]
    action: Action | None = None
    call: GraphCall | None = None
    # Values to put into the base checkpoint, for its unfinished step to see.
    amendments: Json = field(default_factory=dict)
    # Turns off the branch that change too.
    others: list[Turn] = field(default_factory=list)
    notices: list[Json] = field(default_factory=list)
    # Whether the transcript changes in a way that the client cannot know of.
    is_redrawn: bool = False

    def __post_init__(self) -> None:
        self.stamp = {**self.run, "createdAt": timestamp()}
        self._state_before = self.state
        self._branch_before = list(self.branch)

    @cached_property
    def caller(self) -> Caller:
        """With this run's context and config. Raises `RequestError` if the request's part of them is bad."""
        return self.thread.served.caller_for(self.thread.caller, forwarded_props(self.request))

    def note_answer(self, **content: Any) -> None:
        """Leave an answer or an action in the conversation. Stock clients could not draw it."""
        if self.place.sent.intent:
            fields = {"role": "activity", "activityType": ANSWER, "content": jsonable(present(**content))}
            notice = {
                "id": f"{self.run['traceId']}:{len(self.notices)}",
                **fields,
                "metadata": {"status": "done"},
            }
            self.notices.append(stamped(notice, self.stamp))

    def unseen_input(self) -> list[BaseMessage]:
        """What the model is told of a click, which is no message on screen."""
        if self.action:
            return [self.action.as_message()]
        text = self.place.sent.unseen_message
        return [unseen_message(text)] if text else []

    def request_values(self) -> Json:
        """All the state that the request sets."""
        self.state = self.state | state.visible(self.thread.served, self.writes, self.place.sent.state)
        keys, has_context = self.thread.served.input_keys or frozenset(), self.caller.context is not None
        return copilotkit.state_for(self.request, keys, has_runtime_context=has_context) | self.writes

    def run_from_top(
        self, start: StartingPoint, new: Sequence[BaseMessage] = (), fields: Json | None = None
    ) -> None:
        """Call the graph with new input: its conversation so far, `new` messages, and a form's `fields`."""
        served, base, key = self.thread.served, start.checkpoint, self.thread.served.messages_key
        messages = [*start.conversation, *new] if key else []
        if base is not self.base:
            self.state = state.visible(served, base.values)
        self.base = base
        # New input drops what finished tasks wrote in a step that never completed.
        unfinished = {name: base.values[name] for name in base.uncommitted_keys()}
        replaced = {name: value for name, value in unfinished.items() if not is_unstorable(value)}
        values = self._as_input(replaced | base.restored) | start.replayed | (fields or {})
        for name in values.keys() & served.visible:
            if isinstance(value := values[name], Overwrite) or not served.has_reducer(name):
                self.state = self.state | {
                    name: jsonable(value.value if isinstance(value, Overwrite) else value)
                }
        values |= self._as_input(self.request_values())
        if key:
            is_extension = len(messages) >= len(base.messages) and all(
                ours is theirs for ours, theirs in zip(messages, base.messages, strict=False)
            )
            appends = is_extension and key not in unfinished and served.appends_messages
            values |= {key: messages[len(base.messages) :]} if appends else self._as_input({key: messages})
        self.call = GraphCall(
            input=messages if served.takes_list else values, given=messages, action=self.action
        )

    async def finish(self) -> Plan:
        thread, served, place = self.thread, self.thread.served, self.place
        turn = self.branch[-1] if self.branch else Turn(id="")
        previous = thread.tree.turns.get(turn.id)
        if self.call:
            thread.caller = self.caller
            turn = replace(turn, outcome=None, unclosed=True, run=self.run)
        if self.notices:
            turn = replace(turn, messages=(*turn.messages, *self.notices))
        # Every check has passed, so from here on the thread may change.
        self.base = await thread.amend(self.base, self.amendments)
        if not self.call and self.branch and (turn is not previous or self.amendments):
            digests = state.resting(served, turn.after, state.visible(served, self.base.values or self.state))
            turn = replace(turn, unclosed=False, states=(*turn.states, digests))
        branch = [*self.branch[:-1], turn]
        known = thread.tree.turns
        if self.call or (self.branch and turn is not previous):
            changed = [each for each in branch if each is not known.get(each.id)]
            await thread.save([*self.others, *changed], opens=self.call is not None)
        if self.call and self.call.has_input and served.checkpointer and self.base.id != thread.head.id:
            await checkpoints.rewind_subgraphs(served.graph, served.checkpointer, thread.key, self.base.id)
        shown = transcript(branch)
        is_in_step = bool(place.sent.bookmark and place.sent.bookmark.has_all_of(place.tip))
        return Plan(
            request=self.request,
            sent=place.sent,
            thread=thread,
            turn=turn,
            previous=previous,
            earlier=shown[: len(shown) - len(turn.messages)],
            shown=shown,
            presentation=presentation_of(branch, turn),
            state=self.state,
            base=self.base,
            call=self.call,
            held_state=self._state_before if is_in_step else None,
            is_redrawn=self.is_redrawn,
            branch_before=self._branch_before,
            notices=self.notices,
        )

    def _as_input(self, values: Json) -> Json:
        """Each value replaces the stored one, past any reducer."""
        served = self.thread.served
        return {
            key: Overwrite(value) if key in self.base.values and served.has_reducer(key) else value
            for key, value in values.items()
            if served.accepts(key)
        }
