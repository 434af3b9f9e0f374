"""A translator driven straight from a graph's events, with no server, thread or client."""

from uuid import uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage
from langgraph.types import Command

from agui_langgraph.protocol.transcript import REMOVED
from agui_langgraph.runs.reply_marks import ReplyMarks
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.settings import Settings
from agui_langgraph.threads.checkpoint import Checkpoint
from agui_langgraph.translate.translator import Translator
from agui_langgraph.upstream.chunks import STREAM_OPTIONS
from agui_langgraph.upstream.writer import writing_events
from tests.support import assert_legal, of_type

CONFIG = {"configurable": {"thread_id": "t"}}


class Marking(BaseCallbackHandler):
    run_inline = True

    def __init__(self, marks):
        self.marks = marks

    def on_chat_model_start(self, *args, run_id, metadata, tags, options, **_):
        self.marks.model_started(run_id, metadata, options, tags)

    def on_llm_end(self, response, *, run_id, **_):
        self.marks.model_ended(run_id, response)


class Translated:
    """One run's events and result."""

    def __init__(self, served):
        self.served, self.events = served, []

    async def run(self, given, **start):
        served, marks = self.served, ReplyMarks([], self.served.settings.hide)
        translator = Translator(
            served,
            send=self.events.append,
            is_structured=marks.is_structured,
            **start,
        )
        config = writing_events(served.graph, {**CONFIG, "callbacks": [Marking(marks)]})
        async for event in served.graph.astream_events(given, config, version="v2", **STREAM_OPTIONS):
            translator.feed(event)
        translator.close(None)
        at = Checkpoint.of(served, None, translator.result().values)
        translator.settle(at.values, at.messages, is_complete=True)
        self.result = translator.result()
        run = {"threadId": "t", "runId": "r"}
        whole = [{"type": "RUN_STARTED", **run}, *self.events, {"type": "RUN_FINISHED", **run}]
        assert_legal([{**event, "timestamp": 1} for event in whole], {"state": start.get("state", {})})
        return self

    async def resume(self, answer):
        held = {"shown": self.messages, "state": self.result.state, "presentation": self.result.presentation}
        return await Translated(self.served).run(Command(resume=answer), answers=[answer], **held)

    def of_type(self, *types):
        return of_type(self.events, *types)

    @property
    def messages(self):
        return [message for message in self.result.messages if message.get("activityType") != REMOVED]

    @property
    def live(self):
        return "".join(event["delta"] for event in self.of_type("TEXT_MESSAGE_CONTENT"))

    @property
    def said(self):
        """The assistant texts that stay."""
        return [m["content"] for m in self.messages if m["role"] == "assistant" and m["content"]]

    @property
    def inner(self):
        return [m["content"] for m in self.messages if m.get("metadata", {}).get("inner")]

    @property
    def results(self):
        return [(e["metadata"]["status"], e["content"]) for e in self.of_type("TOOL_CALL_RESULT")]

    @property
    def reasons(self):
        return [e["value"]["reason"] for e in self.of_type("CUSTOM") if e["name"] == "agui.rollback"]

    @property
    def components(self):
        return [(m["activityType"], m["content"]) for m in self.messages if m["role"] == "activity"]


async def translate(graph, text="Hi", *, frontend_tools=(), state=None, **settings):
    served, asked = ServedGraph(graph, Settings(**settings)), HumanMessage(text, id=str(uuid4()))
    given = {served.messages_key: [asked]} if served.messages_key else served.form.input(text, {})
    return await Translated(served).run(
        given | (state or {}),
        shown=[{"id": asked.id, "role": "user", "content": text}],
        state=state or {},
        frontend_tools=frontend_tools,
    )
