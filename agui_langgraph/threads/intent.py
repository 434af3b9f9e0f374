"""What a request means for its thread. Nothing here reads or writes anything.

`locate` finds where in the tree the request stands, and `decide` looks its meaning up in `RULES`.
Stock clients send their whole transcript and no intent, so the meaning has to be inferred. Where two
readings are possible, the rules take the one that loses nothing and repeats nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.frame_limit import lacks_media
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads.digests import digest
from agui_langgraph.threads.history import INSTRUCTION_ROLES
from agui_langgraph.threads.request import Sent
from agui_langgraph.threads.tree import Tree
from agui_langgraph.threads.turn import Turn


class Move(Enum):
    # Run nothing, and bring the client up to date.
    READ = auto()
    # Add a turn after the tip.
    ADD = auto()
    # Add a turn beside an earlier one, which makes a new branch.
    FORK = auto()
    # Go on with the tip: with answers to its interrupts, with results of its calls, or from where it was cut.
    ANSWER = auto()
    GIVE_RESULTS = auto()
    RETRY = auto()


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a request stands in the tree, and what it brings."""

    sent: Sent
    # The last turn of the branch that it is about.
    tip: Turn | None = None
    # The turn of the last message that both sides know.
    anchor: Turn | None = None
    # The turn that it repeats or changes: it ends on that turn's user message, or names it.
    target: Turn | None = None
    # Whether the client's bookmark is from before the target began. It cannot mean to regenerate that.
    is_unseen: bool = False
    # The first of the later turns that it leaves out, although the client may have seen them.
    left_out: Turn | None = None
    # The user messages to run with: new ones, or else the target's as the client has it now.
    messages: list[Json] = field(default_factory=list)
    # Results for the tip's front-end calls.
    results: list[Json] = field(default_factory=list)
    # The planner fills these in, since they need the graph's checkpoint.
    has_answers: bool = False
    has_writes: bool = False

    @property
    def replaced(self) -> Turn | None:
        """The turn that a fork goes beside."""
        return self.target or self.left_out

    @property
    def is_edited(self) -> bool:
        known = self.target and self.target.user_message
        return bool(self.target and known and not _is_same(self.messages[-1], self.target))

    @property
    def has_new_input(self) -> bool:
        return bool((self.messages and not self.target) or (self.sent.other_input and not self._echoes_form))

    @property
    def _echoes_form(self) -> bool:
        """A page may send its form's fields with every request, also with one that only carries a turn on."""
        sent = self.sent
        carries_on = sent.resume or sent.intent == "retry" or self.results or self.is_cut
        is_only_form = sent.form_fields and sent.other_input is sent.form_fields
        return bool(carries_on and is_only_form and self.tip and self.tip.form == digest(sent.form_fields))

    @property
    def asks_again_after_stop(self) -> bool:
        """Whether it sends the message of a stopped turn as if for the first time, so it wants an answer."""
        tip, sent = self.tip, self.sent
        if not (tip and tip is self.target and tip.was_stopped) or self.is_edited or sent.resume:
            return False
        return (self.is_unseen or sent.intent == "send") and sent.run_id != tip.run.get("runId")

    @property
    def is_repeat(self) -> bool:
        """Whether this very input has begun a turn already, whose end the client has not seen."""
        turn, sent = self.target or self.tip, self.sent
        if self.target:
            is_same_run = sent.run_id in (_first_run(self.target), self.target.run.get("runId"))
            is_repeated = self.is_unseen or (is_same_run and not self._saw_end_of(self.target))
            return is_repeated and not self.is_edited
        is_same = bool(
            turn and sent.other_input and not self.messages and turn.asked == digest(sent.other_input)
        )
        if not (turn and is_same):
            return False
        has_lost_reply = sent.intent == "retry" and not self._saw_end_of(turn)
        return self.is_cut or has_lost_reply or sent.run_id == turn.run.get("runId")

    @property
    def is_cut(self) -> bool:
        """Whether the turn that it is about is the last of its branch, and was cut short."""
        tip, about = self.tip, self.target or self.anchor
        if not tip or (about and about is not tip and tip.user_message):
            return False
        return tip.has_failed or (tip.unclosed and not self._saw_end_of(tip))

    @property
    def cancels_and_goes_back(self) -> bool:
        """A client must settle a turn's interrupts even to edit or regenerate it."""
        if not self.target or any(entry.status != "cancelled" for entry in self.sent.resume):
            return False
        has_reply = any(message["role"] != "activity" for message in self.target.messages[1:])
        return bool(self.sent.resume) and (self.is_edited or has_reply or self.target is not self.tip)

    @property
    def is_bare(self) -> bool:
        """Whether it has nothing that could be a repeat of an answer, a result or a message."""
        ends_on_result = bool(self.sent.messages) and self.sent.messages[-1]["role"] == "tool"
        return not (self.sent.resume or self.target or ends_on_result)

    def _saw_end_of(self, turn: Turn) -> bool:
        return bool(self.sent.bookmark and self.sent.bookmark.has_all_of(turn))


def _states(place: Place, *intents: str | None) -> bool:
    return place.sent.intent in intents


# The first rule that fits decides.
RULES: list[tuple[str, Callable[[Place], object], Move]] = [
    ("is the thread's first", lambda p: not p.tip, Move.ADD),
    ("repeats a request that was cut", lambda p: p.is_repeat and p.is_cut and not p.has_answers, Move.RETRY),
    ("sends a stopped turn's message anew", lambda p: p.asks_again_after_stop, Move.RETRY),
    ("repeats a request", lambda p: p.is_repeat and not (p.has_answers or p.sent.resume), Move.READ),
    ("says edit or regenerate", lambda p: p.target and _states(p, "edit", "regenerate"), Move.FORK),
    ("leaves out turns, and has a new message", lambda p: p.left_out and p.messages, Move.FORK),
    ("has new input", lambda p: p.has_new_input and not (p.target and p.sent.form_fields), Move.ADD),
    ("cancels interrupts to go back", lambda p: p.has_answers and p.cancels_and_goes_back, Move.FORK),
    ("answers interrupts", lambda p: p.has_answers, Move.ANSWER),
    ("has results for front-end calls", lambda p: p.results, Move.GIVE_RESULTS),
    ("ends on a user message that it changed", lambda p: p.is_edited, Move.FORK),
    ("says retry", lambda p: _states(p, "retry"), Move.RETRY),
    (
        "comes back to a turn that was cut",
        lambda p: p.is_cut and (p.anchor or p.sent.resume or p.sent.intent),
        Move.RETRY,
    ),
    ("repeats answers", lambda p: p.sent.resume, Move.READ),
    ("ends on a user message", lambda p: p.target and _states(p, None), Move.FORK),
    ("changes the state", lambda p: p.has_writes and not p.target, Move.ADD),
    ("says send, and has nothing to send", lambda p: p.is_bare and _states(p, "send"), Move.ADD),
]


def decide(place: Place) -> Move:
    return next((move for _, fits, move in RULES if fits(place)), Move.READ)


def locate(tree: Tree, sent: Sent) -> Place:
    messages, seen = sent.messages, sent.seen
    # Some clients put a late tool result at the end, so results say nothing of the order.
    backwards = reversed(range(len(messages)))
    known = next(
        (n for n in backwards if messages[n]["role"] != "tool" and tree.knows(messages[n]["id"])), None
    )
    after = _last_input(messages) if known is None else messages[known + 1 :]
    tail = list(
        {m["id"]: m for m in after if not tree.knows(m["id"]) and m["role"] not in INSTRUCTION_ROLES}.values()
    )
    anchor = None if known is None else _holder(tree, sent, messages[known], tail)
    place = Place(sent=sent, anchor=anchor, messages=[m for m in tail if m["role"] == "user"])

    if named := _named_turn(tree, sent):
        asked = [_as_sent(named, messages, is_edit=sent.intent == "edit")] if named.user_message else []
        place = replace(place, target=named, messages=asked)
    elif (
        known is not None
        and anchor
        and not tail
        and messages[known]["id"] == (anchor.user_message or {}).get("id")
    ):
        place = replace(place, target=anchor, messages=[_as_sent(anchor, [messages[known]], is_edit=True)])
    elif anchor and not place.messages and _is_cut_in_mid_turn(sent, anchor):
        place = replace(place, target=anchor, messages=[_as_sent(anchor, [], is_edit=False)])

    start = place.target or anchor
    on_seen_branch = bool(seen and (not start or any(turn is start for turn in tree.ancestry(seen))))
    start = seen if on_seen_branch else start
    tip = tree.newest_tip(start) if start else tree.newest
    if tip and tip.pending_calls:
        results = {m["toolCallId"]: m for m in messages if m["role"] == "tool" and not tree.knows(m["id"])}
        place = replace(place, results=[results[key] for key in tip.pending_calls if key in results])
    if place.messages and not (place.target or place.results or sent.intent):
        place = replace(place, left_out=_left_out(tree, sent, anchor, tip))
    is_unseen = bool(place.target and seen and not sent.intent and tree.is_newer(place.target, seen))
    if tip and _resends_under_new_id(place, tip):
        place, is_unseen = (
            replace(place, anchor=tip, target=tip, messages=[_as_sent(tip, [], is_edit=False)]),
            True,
        )
    return replace(place, tip=tip, is_unseen=is_unseen)


def _resends_under_new_id(place: Place, tip: Turn) -> bool:
    """Whether a client that keeps no ids sends again the message of a turn that failed or is paused.

    It cannot say that it means a retry, and a new turn would run the finished tools again.
    """
    sent = place.sent
    if sent.intent != "send" or sent.bookmark or place.anchor or len(place.messages) != 1:
        return False
    # Any other client is told that an interrupt is in its way.
    is_paused = tip.outcome == {"type": "interrupt"} and sent.cancels_any
    has_same_form = tip.form == (digest(sent.form_fields) if sent.form_fields else None)
    is_same = bool(tip.user_message) and _is_same(place.messages[0], tip) and has_same_form
    return is_same and (tip.has_failed or is_paused)


def _is_cut_in_mid_turn(sent: Sent, turn: Turn) -> bool:
    """assistant-ui has a button to regenerate on each reply of a turn, and sends all before that reply."""
    if not (sent.is_from_assistant_ui and sent.bookmark and turn.user_message) or sent.intent or sent.resume:
        return False
    last = next((m for m in reversed(turn.messages) if m["role"] == "assistant"), None)
    held = {message["id"] for message in sent.messages}
    return last is not None and last["id"] not in held and not (sent.other_input or turn.pending_calls)


def _left_out(tree: Tree, sent: Sent, anchor: Turn | None, tip: Turn | None) -> Turn | None:
    seen = sent.seen
    # A lone new message edits the first one, if the client has seen turns and normally sends them all.
    # After only one turn we cannot know yet what a client normally sends, unless it is assistant-ui.
    sends_transcript = seen and (seen.sent_transcript or sent.is_from_assistant_ui)
    if not anchor and (not sends_transcript or sent.has_replies):
        return None
    later: list[Turn] = []
    for turn in tree.ancestry(tip):
        if turn is anchor:
            break
        later.append(turn)
    # A client's transcript cannot show whether it has the turns that no message of the user's began.
    first = next((turn for turn in reversed(later) if turn.user_message), None)
    return None if first and seen and tree.is_newer(first, seen) else first


def _holder(tree: Tree, sent: Sent, message: Json, tail: list[Json]) -> Turn:
    """Of the turns that have this message, the one that the client most likely means."""
    holders = tree.holders(message["id"])
    if len(holders) == 1:
        return holders[0]
    seen = sent.seen
    seen_ids = {turn.id for turn in tree.ancestry(seen)}
    # assistant-ui gives replies ids of its own.
    replies = [text_of(m.get("content")) for m in tail if m["role"] == "assistant"]

    def likeness(turn: Turn) -> tuple[object, ...]:
        said = [text_of(m.get("content")) for m in turn.messages if m["role"] == "assistant"]
        is_unseen_failure = turn.has_failed and bool(seen) and turn.updated > (seen or turn).updated
        return (
            message["role"] == "user" and _is_same(message, turn),
            sent.run_id == _first_run(turn),
            bool(replies and said and said[-1] and replies[-1].endswith(said[-1])),
            is_unseen_failure,
            turn.id in seen_ids,
            tree.newest_tip(turn).updated,
        )

    return max(reversed(holders), key=likeness)


def _named_turn(tree: Tree, sent: Sent) -> Turn | None:
    """The turn to edit or regenerate: that of `messageId`, or of the last user message."""
    if sent.intent not in ("edit", "regenerate"):
        return None
    last = next((message for message in reversed(sent.messages) if message["role"] == "user"), None)
    if not (message_id := sent.message_id or (last and last["id"])):
        tip = tree.newest_tip(sent.bookmark.turn) if sent.bookmark else tree.newest
        return _last_asked(tree, tip, sent)
    named = last if last and last["id"] == message_id else {"id": message_id, "role": "unknown"}
    turn = _holder(tree, sent, named, []) if tree.knows(message_id) else None
    return _last_asked(tree, turn, sent)


def _last_asked(tree: Tree, last: Turn | None, sent: Sent) -> Turn | None:
    """The last turn that a message began. A form's reply and an agent's greeting can be regenerated too."""
    for turn in tree.ancestry(last):
        is_greeting = not (turn.parent or turn.asked or turn.imported)
        if turn.user_message or (sent.intent == "regenerate" and (turn.form or is_greeting)):
            return turn
    return None


def _as_sent(turn: Turn, messages: list[Json], *, is_edit: bool) -> Json:
    """The turn's user message as the client wants it. Files that our snapshot left out are put back."""
    known = turn.user_message or {}
    last = next((message for message in reversed(messages) if message["role"] == "user"), None)
    if not (last and is_edit) or (last["id"] == known["id"] and _is_same(last, turn)):
        return {"id": known["id"], "role": "user", "content": known["content"]}
    if lacks_media(last["content"]) and isinstance(known["content"], list):
        files = [part for part in known["content"] if "source" in part]
        return {**last, "content": [*(part for part in last["content"] if "source" not in part), *files]}
    return last


def _is_same(message: Json, turn: Turn) -> bool:
    content, known = message["content"], (turn.user_message or {}).get("content")
    if lacks_media(content):
        return text_of(content) == text_of(known)
    # The graph may have redacted what it stored.
    return bool(content == known or digest(content) == turn.asked)


def _first_run(turn: Turn) -> str | None:
    return None if turn.imported else (turn.user_message or {}).get("metadata", {}).get("runId")


def _last_input(messages: list[Json]) -> list[Json]:
    """The last unbroken run of user messages."""
    found: list[Json] = []
    for message in reversed(messages):
        if message["role"] == "user":
            found.append(message)
        elif found and message["role"] not in INSTRUCTION_ROLES:
            break
    return found[::-1]
