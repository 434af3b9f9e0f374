"""One turn, as a client would have it."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ag_ui.core import PROTOCOL_VERSION, RunAgentInput
from pydantic import BaseModel

from agui_langgraph.adapter import GraphAdapter
from agui_langgraph.protocol.jsonable import Json, jsonable
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import Graph
from agui_langgraph.threads.bookmark import KEY


@dataclass(frozen=True)
class Collected:
    """One run as a client would have it. Events and messages are dicts with the wire's field names."""

    thread_id: str
    events: list[Json]
    messages: list[Json]
    state: Any
    # `state._agui`, which the next turn echoes.
    _bookmark: str | None = field(default=None, repr=False)

    @property
    def outcome(self) -> Literal["success", "interrupt", "cancelled", "error"]:
        last = self.events[-1]
        return "error" if last["type"] == "RUN_ERROR" else last["outcome"]["type"]

    @property
    def interrupts(self) -> list[Json]:
        return list(self.events[-1].get("outcome", {}).get("interrupts", ()))

    @property
    def text(self) -> dict[str, str]:
        """What each agent said in this run and did not retract, with a blank line between its messages."""
        agents = {e["messageId"]: e.get("name", "") for e in self.events if e["type"] == "TEXT_MESSAGE_START"}
        said: dict[str, list[str]] = {}
        for message in self.messages:
            if message["id"] in agents and message["role"] == "assistant" and message.get("content"):
                said.setdefault(agents[message["id"]], []).append(message["content"])
        return {agent: "\n\n".join(texts) for agent, texts in said.items()}


async def collect(
    target: GraphAdapter | Graph,
    message: str | RunAgentInput | None = None,
    *,
    after: Collected | None = None,
    caller: Caller | None = None,
    **fields: Any,
) -> Collected:
    """Run one turn to its end, without HTTP.

    `after` goes on from an earlier turn's thread, messages and state, as a client does. `fields` set those of
    `RunAgentInput`, such as `thread_id`, `state`, `tools` and `resume`.
    """
    if unknown := fields.keys() - RunAgentInput.model_fields.keys():
        raise TypeError(
            f"collect() takes the fields of RunAgentInput, and {sorted(unknown)} are not among them. "
            "Options go to GraphAdapter(graph, ...)."
        )
    if isinstance(message, RunAgentInput):
        request = RunAgentInput(**{**dict(message), **fields})
    else:
        request = _next_turn(message, after, fields)
    sent = _wire(request)
    transcript = Transcript(sent["messages"], sent.get("state"))
    adapter = target if isinstance(target, GraphAdapter) else GraphAdapter(target)
    # A client keeps its components, but does not send them back.
    request.messages = [each for each in request.messages if each.role != "activity"]
    events = [_wire(event) async for event in adapter.stream(request, caller=caller)]
    for event in events:
        transcript.apply(jsonable(event))  # a copy, since the transcript changes what it is given
    state = dict(transcript.state)
    bookmark = state.pop(KEY, None)
    return Collected(request.thread_id, events, transcript.messages(), state, bookmark)


def _next_turn(text: str | None, after: Collected | None, fields: Mapping[str, Any]) -> RunAgentInput:
    after = after or Collected(str(uuid.uuid4()), [], [], {})
    request = {
        "protocol_version": PROTOCOL_VERSION,
        "thread_id": after.thread_id,
        "run_id": str(uuid.uuid4()),
        "messages": after.messages,
        "state": after.state,
        **fields,
    }
    if after._bookmark and isinstance(request["state"], dict):
        request["state"] = {KEY: after._bookmark, **request["state"]}
    if text is not None:
        request["messages"] = [
            *request["messages"],
            {"id": str(uuid.uuid4()), "role": "user", "content": text},
        ]
    return RunAgentInput(**request)


def _wire(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True)
