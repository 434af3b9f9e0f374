"""One turn of a conversation: the user's input, what was shown in reply, and how it ended."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.result import Presentation


@dataclass(frozen=True, kw_only=True)
class Turn:
    """A turn takes several runs if it pauses, calls a front-end tool, or is retried.

    The names of the fields are part of the stored format.
    """

    id: str
    # The turn before this one. Turns with the same parent are the branches of an edit or a regenerate.
    parent: str | None = None
    # When it last changed, in nanoseconds since the epoch. The store sets it.
    updated: int = 0

    # What was shown, starting with the user's message if there was one.
    messages: tuple[Json, ...] = ()
    # The messages of earlier turns that this one changed, with None for those it took back.
    revised: Mapping[str, Json | None] = field(default_factory=dict)
    # `{type, code?, message?, retryable?}`. None while a run is in progress.
    outcome: Json | None = None

    # The `runId` and `traceId` of its latest run.
    run: Mapping[str, str] = field(default_factory=dict)
    # True until that run has stored its ending. It may be running still, or its process was killed.
    unclosed: bool = False
    # A digest of the input as the client sent it, to recognise the same request again.
    asked: str | None = None
    # A digest of the fields that came with it, for a graph with no chat.
    form: str | None = None
    # The fields of the `Action` that began it. A step that pauses or fails needs it when it runs again.
    action: Json | None = None
    # Whether its client sent earlier messages along with the new one, and stated no intent.
    sent_transcript: bool = False
    # Whether it began while its parent was unclosed.
    overtook: bool = False
    # Whether it was found in the graph's state, and no run of ours made it.
    imported: bool = False

    # The graph's checkpoints: the one it started from, and the latest that holds this turn.
    before: str | None = None
    after: str | None = None
    # Until it is known how its run ended: the last checkpoint that the run saw stored, and how many of the
    # messages had been shown by then.
    confirmed: tuple[Any, ...] = ()
    # The state keys that came with its input, each with a digest of the value.
    written: Mapping[str, str] = field(default_factory=dict)
    # Digests of the shared state, one item for each of its runs that ended. See writes.py.
    states: tuple[Json, ...] = ()

    # The ids of the graph's own messages that belong to this turn, shown or not.
    stored: tuple[str, ...] = ()
    # The turn's part of `Presentation`. `held_over` has the fields that only its next run needs.
    aliases: Mapping[str, str] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    reworded: Mapping[str, str] = field(default_factory=dict)
    unsaved: tuple[str, ...] = ()
    drafts: Mapping[str, str] = field(default_factory=dict)
    held_over: Mapping[str, Any] = field(default_factory=dict)

    # The calls that the front end is to answer.
    pending_calls: tuple[str, ...] = ()
    # The interrupts that were answered or cancelled.
    closed_interrupts: tuple[str, ...] = ()
    # Interrupts of our own, which the graph does not hold: a static breakpoint, or a question before a rerun.
    own_interrupts: tuple[Json, ...] = ()
    # The `resume` entries of a run that has not succeeded yet, for a retry to give again.
    answers: tuple[Json, ...] = ()
    # The tool calls and interrupts that those answers let go ahead, and which of them may have started.
    allowed: tuple[str, ...] = ()
    started: tuple[str, ...] = ()

    # Not stored. Messages that a change took out, in case a worker that still runs the turn lists them again.
    withdrawn: Mapping[str, Json] = field(default_factory=dict, compare=False)

    @property
    def user_message(self) -> Json | None:
        first = self.messages[0] if self.messages else None
        return first if first and first["role"] == "user" else None

    @property
    def has_failed(self) -> bool:
        return bool(self.outcome and self.outcome["type"] == "error")

    @property
    def was_stopped(self) -> bool:
        return self.outcome == {"type": "cancelled"}


def presentation_of(turns: Iterable[Turn], current: Turn) -> Presentation:
    aliases: dict[str, str] = {}
    reworded: dict[str, str] = {}
    hidden: set[str] = set()
    for turn in turns:
        if turn.aliases or turn.hidden or turn.reworded:
            aliases |= turn.aliases
            reworded |= turn.reworded
            hidden.update(turn.hidden)
    held_over: Json = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in current.held_over.items()
        if value
    }
    return Presentation(
        aliases=aliases,
        hidden=frozenset(hidden),
        reworded=reworded,
        unsaved=current.unsaved,
        drafts=current.drafts,
        **held_over,
    )


def stamped(message: Json, stamp: Mapping[str, Any]) -> Json:
    """A copy that says when and in which run the message was made, unless it says so already."""
    return {**message, "metadata": {**stamp, **message.get("metadata", {})}}


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
