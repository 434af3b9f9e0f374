"""The table of intents, and the changes that a turn is stored as. No graph, no checkpointer, no server."""

from dataclasses import replace

import pytest
from ag_ui.core import ResumeEntry
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import from_json

from agui_langgraph.protocol.jsonable import encode
from agui_langgraph.threads import changes, repair
from agui_langgraph.threads.bookmark import Bookmark
from agui_langgraph.threads.intent import RULES, Move, decide, locate
from agui_langgraph.threads.request import Sent
from agui_langgraph.threads.tree import Tree, transcript
from agui_langgraph.threads.turn import Turn

ROLES = {"u": "user", "a": "assistant", "t": "tool"}
YES = [ResumeEntry(interrupt_id="i", status="resolved", payload=True)]
NO = [ResumeEntry(interrupt_id="i", status="cancelled")]


def message(name):
    """`u1` is a user message, `a1` a reply and `t1` a result. `u1*` is `u1` with other text."""
    key = name.rstrip("*")
    return {
        "id": key,
        "role": ROLES[key[0]],
        "content": name,
        "toolCallId": "c",
        "metadata": {"runId": "old"},
    }


def turn(name, parent, updated, **fields):
    messages = (message(f"u{name}"), message(f"a{name}"))
    return Turn(
        **{"id": name, "parent": parent, "updated": updated, "messages": messages, "states": ({},)} | fields
    )


def tree(**last):
    """1 - 2 - 3, and the newer branch 1 - 4 - 5."""
    turns = [turn("1", None, 1), turn("2", "1", 2), turn("3", "2", 3), turn("4", "1", 4)]
    return Tree().with_turns([*turns, turn("5", "4", 5, **last)])


FAILED = {"outcome": {"type": "error", "code": "shutdown"}}
CRASHED = {"outcome": {"type": "success"}, "unclosed": True}
STOPPED = {"outcome": {"type": "cancelled"}}
ALL = "u1 a1 u4 a4 u5 a5"

# The messages sent, the rest of the request, how turn 5 ended, and the move with the turn that it is made on.
CASES = [
    ("u9", {}, {}, (Move.ADD, "5")),
    (f"{ALL} u9", {"seen": "5"}, {}, (Move.ADD, "5")),
    ("u1 a1 u2 a2 u3 a3 u9", {"seen": "5"}, {}, (Move.ADD, "3")),
    ("u1 a1 u2 a2 u3 a3 u9", {}, {}, (Move.ADD, "3")),
    # Behind, or editing
    ("u1 a1 u4 a4 u9", {"seen": "4"}, {}, (Move.ADD, "5")),
    ("u1 a1 u9", {"seen": "1"}, {}, (Move.ADD, "5")),
    ("u1 a1 u4 a4 u9", {"seen": "5"}, {}, (Move.FORK, "5")),
    ("u1 a1 u4 a4 u9", {}, {}, (Move.FORK, "5")),
    ("u1 a1 u9", {"seen": "3"}, {}, (Move.FORK, "2")),
    ("u9", {"seen": "5"}, {"sent_transcript": True}, (Move.FORK, "1")),
    ("u9", {"seen": "5"}, {}, (Move.ADD, "5")),
    # Ending on a user message
    ("u1 a1 u4", {"seen": "5"}, {}, (Move.FORK, "4")),
    ("u1 a1 u4*", {"seen": "5"}, {}, (Move.FORK, "4")),
    ("u1 a1 u4 a4 u5", {"seen": "5"}, STOPPED, (Move.FORK, "5")),
    ("u1 a1 u4 a4 u5", {"seen": "4"}, {}, (Move.READ, "5")),
    ("u1 a1 u4 a4 u5", {"seen": "4"}, STOPPED, (Move.RETRY, "5")),
    ("u1 a1 u4 a4 u5", {"run_id": "old"}, {}, (Move.READ, "5")),
    # After a failure
    ("u1 a1 u4 a4 u5", {"seen": "4"}, FAILED, (Move.RETRY, "5")),
    ("u1 a1 u4 a4 u5", {"seen": "5"}, FAILED, (Move.RETRY, "5")),
    (ALL, {}, FAILED, (Move.RETRY, "5")),
    (ALL, {"resume": YES}, FAILED, (Move.RETRY, "5")),
    ("u1 a1 u4 a4 u5*", {}, FAILED, (Move.FORK, "5")),
    ("u1 a1 u4", {}, FAILED, (Move.FORK, "4")),
    ("", {}, FAILED, (Move.READ, "5")),
    ("u1 a1 u4 a4 u5", {}, CRASHED, (Move.RETRY, "5")),
    ("u1 a1 u4 a4 u5", {"seen": "5"}, CRASHED, (Move.FORK, "5")),
    # Answers, results and state
    ("u1 a1 u4 a4 u5", {"resume": YES, "has_answers": True}, {}, (Move.ANSWER, "5")),
    ("u1 a1 u4 a4 u5", {"resume": NO, "has_answers": True}, {}, (Move.FORK, "5")),
    (ALL, {"resume": NO, "has_answers": True}, {}, (Move.ANSWER, "5")),
    ("u1 a1 u4 a4 u5", {"resume": YES, "has_writes": True}, {}, (Move.READ, "5")),
    (f"{ALL} t9", {}, {"pending_calls": ("c",)}, (Move.GIVE_RESULTS, "5")),
    (ALL, {"has_writes": True}, {}, (Move.ADD, "5")),
    (ALL, {"action": {"id": "buy"}}, {}, (Move.ADD, "5")),
    (ALL, {}, {}, (Move.READ, "5")),
    # With an intent
    ("u9", {"intent": "send", "seen": "2"}, {}, (Move.ADD, "3")),
    ("u1 a1 u9", {"intent": "send"}, {}, (Move.ADD, "5")),
    ("", {"intent": "send"}, {}, (Move.ADD, "5")),
    ("", {"intent": "send"}, FAILED, (Move.RETRY, "5")),
    ("u5", {"intent": "send"}, {}, (Move.READ, "5")),
    ("u5", {"intent": "send"}, STOPPED, (Move.RETRY, "5")),
    ("u5", {"intent": "send", "run_id": "r"}, {**STOPPED, "run": {"runId": "r"}}, (Move.READ, "5")),
    (f"{ALL} t9", {"intent": "send"}, {}, (Move.READ, "5")),
    ("u9", {"intent": "edit", "message_id": "u2"}, {}, (Move.FORK, "2")),
    ("u9", {"intent": "edit", "message_id": "u8"}, {}, (Move.ADD, "5")),
    ("", {"intent": "regenerate", "seen": "3"}, {}, (Move.FORK, "3")),
    ("", {"intent": "regenerate", "message_id": "a4"}, {}, (Move.FORK, "4")),
    ("u5", {"intent": "regenerate"}, FAILED, (Move.FORK, "5")),
    ("u5", {"intent": "retry"}, STOPPED, (Move.RETRY, "5")),
]


def place_of(names, request, turns):
    request = dict(request)
    facts = {name: request.pop(name, False) for name in ("has_answers", "has_writes")}
    seen = request.pop("seen", None)
    bookmark = Bookmark.at(turns.turns[seen]) if seen else None
    sent = Sent(
        **{"run_id": "new", **request}, messages=[message(name) for name in names.split()], bookmark=bookmark
    )
    return replace(locate(turns, sent), **facts)


@pytest.mark.parametrize(("names", "request_fields", "ending", "expected"), CASES)
def test_what_a_request_means(names, request_fields, ending, expected):
    place = place_of(names, request_fields, tree(**ending))
    move = decide(place)
    assert (move, (place.replaced if move is Move.FORK else place.tip).id) == expected


def test_every_rule_decides_some_case():
    places = [place_of(names, fields, tree(**ending)) for names, fields, ending, _ in CASES]
    places.append(place_of("u9", {}, Tree()))
    deciding = {next((name for name, fits, _ in RULES if fits(place)), None) for place in places}
    assert deciding >= {name for name, _, _ in RULES}


def test_of_two_answers_to_one_message_the_one_whose_text_the_client_has_is_meant():
    again = turn("6", "4", 6, messages=(message("u5"), message("a6")))
    turns = tree().with_turns([again])
    for reply, expected in (("a5", "5"), ("a6", "6")):
        invented = {"id": "its own id", "role": "assistant", "content": reply}
        sent = Sent(messages=[message("u5"), invented, message("u9")], bookmark=Bookmark.at(again))
        assert locate(turns, sent).tip.id == expected


def test_a_turn_that_overtook_a_live_one_becomes_its_sibling():
    running = turn("2", "1", 2, unclosed=True)
    turns = Tree().with_turns([turn("1", None, 1), running, turn("3", "2", 3, overtook=True)])
    assert [tip.id for tip in turns.tips()] == ["3"]
    turns = turns.with_turns([replace(running, unclosed=False, updated=4)])
    assert [[each.id for each in turns.branch(tip)] for tip in turns.tips()] == [["1", "3"], ["1", "2"]]


def test_a_turn_revises_earlier_messages_only_on_its_own_branch():
    turns = tree(revised={"a1": message("a1*"), "a4": None})
    assert [m["content"] for m in transcript(turns.branch(turns.newest))] == ["u1", "a1*", "u4", "u5", "a5"]
    assert transcript(turns.branch(turns.turns["3"]))[1]["content"] == "a1"


def test_results_go_beside_their_calls_in_one_pass():
    calls = [{"id": f"a{n}", "role": "assistant", "toolCalls": [{"id": f"c{n}"}]} for n in range(3)]
    closed = repair.without_open_calls(Turn(id="1", messages=tuple(calls)), {})
    assert [m.get("toolCallId", m["id"]) for m in closed.messages] == ["a0", "c0", "a1", "c1", "a2", "c2"]


ids = st.lists(st.sampled_from("abcdef"), unique=True)
contents = st.lists(st.integers(0, 2), max_size=4)
versions = st.builds(
    Turn,
    id=st.just("1"),
    messages=st.dictionaries(st.sampled_from("abcdef"), contents).map(
        lambda rows: tuple({"id": key, "content": {"rows": value}} for key, value in rows.items())
    ),
    stored=ids.map(tuple),
    outcome=st.sampled_from([None, {"type": "success"}]),
)


@given(st.lists(versions, min_size=1, max_size=5))
def test_the_changes_add_up_to_the_turn(turns):
    saved = folded = None
    for version in turns:
        since = turns[0] if saved and version is turns[-1] else None
        # A list is given from the opening only as far as it has stayed the same since.
        since = (
            since
            if since and all(t.stored == since.stored and t.messages == since.messages for t in turns[:-1])
            else None
        )
        if change := changes.change(saved, version, since=since):
            folded = changes.apply(folded, from_json(encode(change)), 0)
        saved = version
        assert folded == version
