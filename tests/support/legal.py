"""A check of one run's events that is stricter than any client's."""

from ag_ui.core import Event
from ag_ui_validate.pytest_plugin import validate_agui
from pydantic import TypeAdapter

EVENT = TypeAdapter(Event)
TERMINAL = {"RUN_FINISHED", "RUN_ERROR"}
# AG-UI 1.0 allows this, but ag-ui-validate has an older schema.
RESULT_AS_PARTS = "TOOL_CALL_RESULT: field 'content' must be a string, got array"

# What can be open: the field with its id, and the events that open, continue and close it.
SPANS = {
    "message": ("messageId", "TEXT_MESSAGE_START", "TEXT_MESSAGE_CONTENT", "TEXT_MESSAGE_END"),
    "tool call": ("toolCallId", "TOOL_CALL_START", "TOOL_CALL_ARGS", "TOOL_CALL_END"),
    "reasoning": ("messageId", "REASONING_START", None, "REASONING_END"),
    "reasoning message": (
        "messageId",
        "REASONING_MESSAGE_START",
        "REASONING_MESSAGE_CONTENT",
        "REASONING_MESSAGE_END",
    ),
    "step": ("stepName", "STEP_STARTED", None, "STEP_FINISHED"),
}
ATTRIBUTED = {
    "TEXT_MESSAGE_START",
    "REASONING_MESSAGE_START",
    "TOOL_CALL_START",
    "TOOL_CALL_RESULT",
    "ACTIVITY_SNAPSHOT",
}


def assert_legal(events, request=None):
    """Assert that `events` are one whole, well-formed run. `request` is the body that began it, if known."""
    assert events, "no events"
    assert events[0]["type"] == "RUN_STARTED"
    assert events[-1]["type"] in TERMINAL, "no terminal event"
    assert not [e for e in events[1:-1] if e["type"] in {"RUN_STARTED", *TERMINAL}], "more than one run"
    nesting = Nesting()
    for position, event in enumerate(events):
        try:
            check_fields(event)
            nesting.follow(event)
        except AssertionError as error:
            error.add_note(f"at event {position}: {event}")
            raise
    assert not nesting.open, "left open"
    assert not nesting.subagents, "subagents left open"
    assert not second_opinion(events, request or {})


def check_fields(event):
    EVENT.validate_python(event, extra="forbid", by_alias=True, by_name=False)
    assert type(event.get("timestamp")) is int, "no integer timestamp"
    assert not [k for k, v in event.items() if v is None and k not in ("value", "snapshot")], "null field"
    assert event.get("delta") != "", "empty delta"
    if event.get("role") == "user":
        return
    if event["type"] in ATTRIBUTED:
        assert event.get("metadata", {}).get("agentId"), "no agentId"
    if event["type"] == "TEXT_MESSAGE_START":
        assert event.get("name") == event["metadata"]["agentId"], "name is not the agentId"


class Nesting:
    def __init__(self):
        self.open = {}  # (kind, id) to the subagent that owns it
        self.subagents = {}  # id to its parent's
        self.used = set()
        self.results = {}  # message id to the call that it answers

    def follow(self, event):
        kind, owner = event["type"], event.get("subagentRunId")
        if kind == "SUBAGENT_STARTED":
            parent = event.get("parentSubagentRunId")
            assert parent is None or ("subagent", parent) in self.used, "unknown parent subagent"
            self.use_once(("subagent", owner))
            self.subagents[owner] = parent
        assert owner is None or owner in self.subagents, "subagent is not open"
        if kind in ("SUBAGENT_FINISHED", "SUBAGENT_ERROR"):
            assert owner not in self.open.values(), "subagent ends with items open"
            del self.subagents[owner]
        elif kind == "TOOL_CALL_RESULT":
            assert ("tool call", event["toolCallId"]) not in self.open, "result before the call's end"
            self.use_once(("result", event["toolCallId"]))
            self.results[event["messageId"]] = event["toolCallId"]
        elif kind == "CUSTOM" and event["name"] == "agui.rollback":
            # A superseded message is reopened to mark it; a call whose result was retracted gets another.
            target, soft = event["value"]["messageId"], event["value"]["soft"]
            self.used.discard(("message", target) if soft else ("result", self.results.get(target)))
        elif is_inner_mark(event):
            self.used.discard(("message", event["messageId"]))
        for name, (id_field, opener, *followers) in SPANS.items():
            if kind != opener and kind not in followers:
                continue
            key = (name, event[id_field], owner) if name == "step" else (name, event[id_field])
            if kind == opener:
                assert key not in self.open, "already open"
                self.open[key] = owner
                if name in ("message", "tool call"):  # a step may repeat, and a model reason again
                    self.use_once(key)
            else:
                assert key in self.open, "not open"
                assert owner == self.open[key], "not in the subagent that opened it"
                if kind == followers[-1]:
                    del self.open[key]

    def use_once(self, key):
        assert key not in self.used, "id used twice"
        self.used.add(key)


def second_opinion(events, request):
    """The findings of ag-ui-validate, less those that come from what it cannot know."""
    if "state" in request:
        known = {"type": "STATE_SNAPSHOT", "snapshot": request["state"]}
        events = [events[0], known, *events[1:]]
    # It keys steps by name alone; clients key them by subagent and name.
    events = [
        {**event, "stepName": f"{event.get('subagentRunId')}/{event['stepName']}"}
        if "stepName" in event
        else event
        for event in events
    ]
    excused = {"AGUI207"}  # a resumed run answers calls of an earlier one
    if not any(event["type"] == "STATE_SNAPSHOT" for event in events):
        excused.add("AGUI302")  # deltas to a state that we were not shown
    if any(is_inner_mark(e) or (e.get("name") == "agui.rollback" and e["value"]["soft"]) for e in events):
        excused |= {"AGUI102", "AGUI104"}  # Nesting has checked which message was reopened
    if was_cut_short(events):
        excused.add("AGUI204")  # unfinished arguments are not JSON
    return [
        f"{finding.rule}: {finding.message}"
        for finding in validate_agui(events).diagnostics
        if finding.severity != "info" and finding.rule not in excused and finding.message != RESULT_AS_PARTS
    ]


def is_inner_mark(event):
    """Whether it may be reopening a message, to say whether the model is to read it."""
    return event["type"] == "TEXT_MESSAGE_START" and event.get("metadata", {}).keys() == {"agentId", "inner"}


def was_cut_short(events):
    return (
        events[-1]["type"] == "RUN_ERROR"
        or events[-1].get("outcome", {}).get("type") == "cancelled"
        or any(event.get("metadata", {}).get("status") == "incomplete" for event in events)
        or any(event.get("name") == "agui.rollback" for event in events)
    )
