"""The events that an `AppendOnlyWriter` gets besides AG-UI's own. They say what a snapshot changed."""

from typing import Literal, TypedDict

from agui_langgraph.protocol.events import Event
from agui_langgraph.protocol.jsonable import Json


class AboutMessage(TypedDict):
    messageId: str
    # The message's own, with its `agentId`.
    metadata: Json


class TextReplaced(AboutMessage):
    """A message's text turned out otherwise than it streamed. It may be any message of the thread."""

    type: Literal["TEXT_REPLACED"]
    role: str
    text: str
    isInReply: bool


class ArgumentsReplaced(AboutMessage):
    """The graph rewrote a call's arguments, or the user edited them on approving it."""

    type: Literal["ARGUMENTS_REPLACED"]
    toolCallId: str
    arguments: str
    edited: bool


class ResultReplaced(AboutMessage):
    type: Literal["RESULT_REPLACED"]
    toolCallId: str
    content: str | list[Json]


class RolledBack(AboutMessage):
    """A message and its tool calls were taken back or, if `soft`, superseded."""

    type: Literal["ROLLED_BACK"]
    soft: bool
    reason: str | None


class Unmounted(AboutMessage):
    type: Literal["UNMOUNTED"]
    activityType: str


class MarkedInner(AboutMessage):
    """An `inner` message stays on screen but is no part of the model's conversation."""

    type: Literal["MARKED_INNER"]
    # False if the graph has stored it after all.
    inner: bool


class UserAnswered(AboutMessage):
    """The graph stored the user's answer to an interrupt as a message."""

    type: Literal["USER_ANSWERED"]
    text: str


class FilesLeftOut(AboutMessage):
    """The model did not get these files of a user message. Each has a `name` and a `reason`."""

    type: Literal["FILES_LEFT_OUT"]
    files: list[Json]


AppendOnlyEvent = (
    Event
    | TextReplaced
    | ArgumentsReplaced
    | ResultReplaced
    | RolledBack
    | Unmounted
    | MarkedInner
    | UserAnswered
    | FilesLeftOut
)
