"""What the translator starts from, and what it hands back when the run is over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ag_ui.core import TokenUsage

from agui_langgraph.protocol.jsonable import Json


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """How the graph's stored messages differ from what the user is shown."""

    # A stored message's id -> the id that it was streamed under.
    aliases: Mapping[str, str] = field(default_factory=dict)
    # The stored messages and tool calls that the client never sees.
    hidden: frozenset[str] = frozenset()
    # A stored message's id -> its text without the exception that it quotes.
    reworded: Mapping[str, str] = field(default_factory=dict)
    # Messages that were shown by a node that paused or was cut short, so the graph has not stored them.
    unsaved: tuple[str, ...] = ()
    # The working messages of a turn that paused or failed. They are taken back once it has its answer.
    provisional: tuple[str, ...] = ()
    # What tasks that paused or failed have shown: its id -> the task, whose next attempt replaces it.
    drafts: Mapping[str, str] = field(default_factory=dict)
    # The output keys that a turn wrote before it paused or failed. They are its reply once it completes.
    written_outputs: tuple[str, ...] = ()
    # Digests of the texts that the user has answered with, in a turn that paused again or failed.
    answered: tuple[str, ...] = ()
    # The calls that the user turned down in such a turn, and that have no result yet.
    rejected_calls: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """What a run has shown, and what the translator saw of the graph."""

    # The transcript as the client has it, with a placeholder for each message that was taken back.
    messages: Sequence[Json]
    presentation: Presentation
    # The messages that the root graph held at some point. One that it lacks at the end, it deleted.
    once_stored: frozenset[str]
    # The messages of root nodes that did not finish, but for those made inside tools.
    unfinished: frozenset[str]
    # The root graph's latest state, or None if it never reported one.
    values: Any
    # The root graph's latest checkpoint, or None if it has no checkpointer or stored nothing.
    checkpoint_id: str | None
    # The calls whose tools started in this run.
    started_calls: frozenset[str]
    # The interrupts that the graph raised: empty at a static breakpoint, None if it did not pause.
    interrupts: frozenset[str] | None
    # Whether any node started.
    has_begun: bool
    usage: Sequence[TokenUsage]
    # The exceptions of the model calls that failed.
    model_errors: Sequence[Exception]
    # The visible state keys as the client has them, and the values that each had earlier in the run.
    state: Json
    passed_values: Mapping[str, Sequence[Any]]
