"""The AG-UI events that the library makes, as typed dicts.

At run time each is a plain dict. Building a pydantic model for every token would cost more than all the rest
of translation. Optional fields are left out, never null: clients reject a null there.
"""

from typing import Any, Literal, NotRequired, TypedDict

from agui_langgraph.protocol.jsonable import Json


class Origin(TypedDict, total=False):
    """Says where an event comes from. Any event may have these fields."""

    subagentRunId: str
    metadata: Json


class RunStarted(Origin):
    type: Literal["RUN_STARTED"]
    threadId: str
    runId: str
    protocolVersion: NotRequired[str]


class RunFinished(Origin):
    type: Literal["RUN_FINISHED"]
    threadId: str
    runId: str
    outcome: Json
    usage: NotRequired[list[Json]]


class RunError(Origin):
    type: Literal["RUN_ERROR"]
    code: str
    message: str
    usage: NotRequired[list[Json]]


class StepBoundary(Origin):
    type: Literal["STEP_STARTED", "STEP_FINISHED"]
    stepName: str


class SubagentStarted(Origin):
    type: Literal["SUBAGENT_STARTED"]
    name: str
    parentSubagentRunId: NotRequired[str]
    parentToolCallId: NotRequired[str]
    parentMessageId: NotRequired[str]


class SubagentFinished(Origin):
    type: Literal["SUBAGENT_FINISHED"]
    outcome: Json


class SubagentError(Origin):
    type: Literal["SUBAGENT_ERROR"]
    code: str
    message: str


class MessageStart(Origin):
    type: Literal["TEXT_MESSAGE_START", "REASONING_MESSAGE_START"]
    messageId: str
    role: Literal["assistant", "reasoning", "user"]
    name: NotRequired[str]


class MessageContent(Origin):
    type: Literal["TEXT_MESSAGE_CONTENT", "REASONING_MESSAGE_CONTENT"]
    messageId: str
    delta: str


class MessageEnd(Origin):
    type: Literal["TEXT_MESSAGE_END", "REASONING_MESSAGE_END"]
    messageId: str


class ReasoningBoundary(Origin):
    type: Literal["REASONING_START", "REASONING_END"]
    messageId: str


class EncryptedValue(Origin):
    type: Literal["REASONING_ENCRYPTED_VALUE"]
    subtype: Literal["message", "tool-call"]
    entityId: str
    encryptedValue: str


class ToolCallStart(Origin):
    type: Literal["TOOL_CALL_START"]
    toolCallId: str
    toolCallName: str
    parentMessageId: str


class ToolCallArgs(Origin):
    type: Literal["TOOL_CALL_ARGS"]
    toolCallId: str
    delta: str


class ToolCallEnd(Origin):
    type: Literal["TOOL_CALL_END"]
    toolCallId: str


class ToolCallResult(Origin):
    type: Literal["TOOL_CALL_RESULT"]
    messageId: str
    toolCallId: str
    content: str | list[Json]
    role: NotRequired[Literal["tool"]]


class ActivitySnapshot(Origin):
    type: Literal["ACTIVITY_SNAPSHOT"]
    messageId: str
    activityType: str
    content: Json


class ActivityDelta(Origin):
    type: Literal["ACTIVITY_DELTA"]
    messageId: str
    activityType: str
    patch: list[Json]


class MessagesSnapshot(Origin):
    type: Literal["MESSAGES_SNAPSHOT"]
    messages: list[Json]


class StateSnapshot(Origin):
    type: Literal["STATE_SNAPSHOT"]
    snapshot: Json


class StateDelta(Origin):
    type: Literal["STATE_DELTA"]
    delta: list[Json]


class Custom(Origin):
    type: Literal["CUSTOM"]
    name: str
    value: Any


Terminal = RunFinished | RunError
TERMINAL = ("RUN_FINISHED", "RUN_ERROR")
Event = (
    RunStarted
    | Terminal
    | StepBoundary
    | SubagentStarted
    | SubagentFinished
    | SubagentError
    | MessageStart
    | MessageContent
    | MessageEnd
    | ReasoningBoundary
    | EncryptedValue
    | ToolCallStart
    | ToolCallArgs
    | ToolCallEnd
    | ToolCallResult
    | ActivitySnapshot
    | ActivityDelta
    | MessagesSnapshot
    | StateSnapshot
    | StateDelta
    | Custom
)
