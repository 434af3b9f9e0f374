"""A UI message, unfolded into the AG-UI messages that it was made of.

Each part comes back with the `providerMetadata` it was sent with, which has its message's own id.
"""

from typing import Any, Literal

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from agui_langgraph.dialects.ai_sdk.content import from_file, from_output
from agui_langgraph.protocol.ids import ui_result_id, ui_step_id
from agui_langgraph.protocol.jsonable import Json, encode, present

# In a call's metadata: the state of a part that has an approval and no result yet.
APPROVAL_STATE = "approvalState"


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Origin(Model):
    message_id: str
    agent_id: str | None = None
    parent_tool_call_id: str | None = None
    # Whether the model's provider ran the call. The part's own field is also true of the graph's tools.
    provider_executed: bool = False
    # Set on the server's own notices, which no model wrote.
    code: str | None = None


class _Approval(Model):
    id: str
    approved: bool | None = Field(None, strict=True)
    reason: str | None = None


class _Part(Model):
    """The fields of every type of part that is read."""

    type: str
    state: str | None = None
    origin: _Origin | None = Field(
        None,
        validation_alias=AliasChoices(
            AliasPath("providerMetadata", "agui"), AliasPath("callProviderMetadata", "agui")
        ),
    )
    text: str = ""
    url: str = ""
    media_type: str = "application/octet-stream"
    filename: str | None = None
    tool_call_id: str | None = None
    tool_name: str | None = None
    input: Any = None
    output: Any = None
    error_text: str | None = None
    approval: _Approval | None = None
    data: Any = None


class UIMessage(Model):
    id: str
    role: Literal["system", "user", "assistant"]
    parts: list[_Part]
    # The app's own, except in an assistant message that this server wrote.
    metadata: Any = None


def unfold(message: UIMessage) -> list[Json]:
    if message.role == "assistant":
        return _Unfolding(message).messages()
    parts = [
        from_file(part.url, part.media_type, part.filename)
        if part.type == "file"
        else {"type": "text", "text": part.text}
        for part in message.parts
        if part.type == "text" or (part.type == "file" and message.role == "user")
    ]
    is_text = all(part["type"] == "text" for part in parts)
    content = "\n".join(part["text"] for part in parts) if is_text else parts
    return [{"id": message.id, "role": message.role, "content": content}]


class _Unfolding:
    def __init__(self, message: UIMessage) -> None:
        self._id = message.id
        # By id: a message, then the results of its calls.
        self._groups: dict[str, list[Json]] = {}
        self._texts: dict[str, list[str]] = {}
        # Parts that we did not write name no message, so those of one step are taken to be one message.
        self._step = 0
        for part in message.parts:
            self._add(part)
        match message.metadata:
            case {"innerIds": list(inner_ids)}:
                for group in (self._groups.get(each) for each in inner_ids if isinstance(each, str)):
                    if group:
                        group[0].setdefault("metadata", {})["inner"] = True

    def messages(self) -> list[Json]:
        for message_id, pieces in self._texts.items():
            if message_id in self._groups:
                self._groups[message_id][0]["content"] = "".join(pieces)
        return [message for group in self._groups.values() for message in group]

    def _add(self, part: _Part) -> None:
        if part.origin and part.origin.code:
            return
        if part.type == "step-start":
            self._step += 1
        elif part.type in ("text", "reasoning"):
            group = self._group(part, "assistant" if part.type == "text" else "reasoning")
            self._texts.setdefault(group[0]["id"], []).append(part.text)
        elif part.tool_call_id and (part.type == "dynamic-tool" or part.type.startswith("tool-")):
            self._add_call(part, part.tool_call_id)
        else:
            self._amend(part.type, part.data)

    def _group(self, part: _Part, role: str) -> list[Json]:
        origin = part.origin or _Origin.model_construct(message_id=ui_step_id(self._id, self._step, role))
        if origin.message_id not in self._groups:
            metadata = present(agentId=origin.agent_id, parentToolCallId=origin.parent_tool_call_id)
            message = present(id=origin.message_id, role=role, name=origin.agent_id, metadata=metadata)
            self._groups[origin.message_id] = [{**message, "content": ""}]
        return self._groups[origin.message_id]

    def _add_call(self, part: _Part, call_id: str) -> None:
        group = self._group(part, "assistant")
        name = part.tool_name or part.type.removeprefix("tool-")
        function = {"name": name, "arguments": encode(part.input or {}).decode()}
        metadata = {"providerExecuted": True} if part.origin and part.origin.provider_executed else None
        call = present(id=call_id, function=function, metadata=metadata)
        if part.state in ("approval-requested", "approval-responded"):
            call["metadata"] = {**(metadata or {}), APPROVAL_STATE: part.state}
        group[0].setdefault("toolCalls", []).append(call)
        result: Json = {"id": ui_result_id(call_id), "role": "tool", "toolCallId": call_id}
        result |= present(metadata=metadata)
        if part.state == "output-available":
            group.append({**result, "content": from_output(part.output)})
        elif part.state in ("output-error", "output-denied"):
            text = part.error_text or (part.approval and part.approval.reason) or "The call did not run."
            group.append({**result, "content": text, "error": text})

    def _amend(self, kind: str, data: Any) -> None:
        """Apply a data part that changes an earlier message.

        Without a checkpointer, nothing else stops text that was taken back from reaching the model again.
        """
        match kind, data:
            case "data-rollback", {"messageId": str(message_id), "soft": False}:
                self._groups.pop(message_id, None)
                self._texts.pop(message_id, None)
            case "data-replace", {"messageId": str(message_id), "text": _}:
                self._texts.pop(message_id, None)  # the new text is the next part
            case "data-signature", {"messageId": str(message_id), "value": str(sealed)}:
                if message_id in self._groups:
                    self._groups[message_id][0]["encryptedValue"] = sealed
