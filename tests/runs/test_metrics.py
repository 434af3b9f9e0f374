import asyncio
import threading
from contextlib import aclosing

import pytest
from langchain.agents import create_agent
from langchain_core.tools import ToolException, tool
from langchain_core.tracers.context import collect_runs
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agui_langgraph import GraphAdapter, ui
from agui_langgraph.otel import OpenTelemetry
from agui_langgraph.testing import ScriptedModel, call, collect
from tests.graphs import chain, chat
from tests.support import eventually, open_stream, post, run_input


def agent():
    @tool
    async def slow() -> str:
        """Take a while."""
        ui.rollback(ui.mount("card", {}))
        await asyncio.sleep(0.2)
        return "done"

    @tool
    def broken() -> str:
        """Fail."""
        raise ToolException("No")

    broken.handle_tool_error = True
    return create_agent(
        ScriptedModel([[0.1, call("slow")], call("broken"), "All done"]), [slow, broken], name="a"
    )


async def test_what_a_run_reports(worker):
    ended, body = [], run_input()
    async with open_stream(await worker(agent(), on_run_end=ended.append), body) as stream:
        events = await stream.finish()
    (run,) = await eventually(lambda: ended)
    assert (run.thread_id, run.run_id, run.protocol_version) == (body["threadId"], body["runId"], "1.0")
    assert (run.outcome, run.error_code, run.reconnects, run.rollbacks) == ("success", None, 0, 1)
    assert run.events == len(events)
    assert run.bytes == sum(len(line[6:].encode()) for line in stream.body.split("\n") if line[:5] == "data:")
    assert 0 < run.time_to_first_event < run.time_to_first_content - 0.09
    assert 0.15 < run.longest_gap < run.duration
    assert run.backlog_peak > 0
    assert [(each.name, each.agent_id, each.status) for each in run.tools] == [
        ("slow", "a", "success"),
        ("broken", "a", "error"),
    ]
    assert run.tools[0].duration > 0.15
    assert [usage.output_tokens for usage in run.usage] == [events[-1]["usage"][0]["outputTokens"]]


@pytest.mark.parametrize("sync", [False, True])
async def test_a_slow_callback_delays_no_client_and_takes_no_slot(worker, sync):
    release, ended = threading.Event(), []

    def blocking(run):
        release.wait(30)
        ended.append(run)

    async def waiting(run):
        await eventually(release.is_set)
        ended.append(run)

    graph = chat(ScriptedModel(lambda messages: "Hi"))
    url = await worker(graph, on_run_end=blocking if sync else waiting, concurrent_runs=1)
    for _ in range(3):
        await post(url, run_input(thread_id="t"))
    assert not ended
    release.set()
    await eventually(lambda: len(ended) == 3)


async def test_a_failing_callback_is_logged(caplog):
    adapter = GraphAdapter(chat(ScriptedModel(["Hi"])), on_run_end=lambda run: 1 / 0)
    assert (await collect(adapter, "Hello")).outcome == "success"
    await adapter.aclose()
    assert "on_run_end failed" in caplog.text


async def test_open_telemetry():
    reader, spans, tracing = InMemoryMetricReader(), InMemorySpanExporter(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    sink = OpenTelemetry(meter_provider=MeterProvider([reader]), tracer_provider=tracing)
    adapter = GraphAdapter(agent(), on_run_end=sink)
    with tracing.get_tracer("test").start_as_current_span("request") as request:
        first = await collect(adapter, "Hello")
    await collect(adapter, "The script has run out", protocol_version="made up")
    await adapter.aclose()

    (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = {
        metric.name: {frozenset(point.attributes.values()): point for point in metric.data.data_points}
        for metric in scope.metrics
    }
    good, bad = frozenset({"success", "1.0"}), frozenset({"error", "graph_error", "other"})
    assert set(points["agui.run.duration"]) == {good, bad}
    assert set(points["agui.run.time_to_first_content"]) == {good}
    assert points["agui.run.events"][good].sum == len(first.events)
    assert points["agui.run.rollbacks"][good].value == 1
    assert points["agui.tool.calls"][frozenset({"broken", "error"})].value == 1
    assert points["agui.tool.duration"][frozenset({"slow", "success"})].sum > 0.15
    written = first.events[-1]["usage"][0]["outputTokens"]
    assert points["agui.run.tokens"][frozenset({"scripted", "scriptedmodel", "output"})].value == written

    runs = {span.status.is_ok: span for span in spans.get_finished_spans() if span.name == "agui.run"}
    assert runs[True].parent.span_id == request.get_span_context().span_id
    assert runs[True].attributes["gen_ai.conversation.id"] == first.thread_id
    assert runs[False].attributes["error.type"] == "graph_error"


def traced():
    spans, tracing = InMemorySpanExporter(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    return spans, tracing


async def test_the_runs_span_is_the_parent_of_the_graphs():
    spans, tracing = traced()

    def in_a_thread(state):
        with tracing.get_tracer("test").start_as_current_span("node"):
            return {"messages": [ScriptedModel(["Hi there"]).invoke("?")]}

    adapter = GraphAdapter(
        chain(in_a_thread, name="guide"), on_run_end=OpenTelemetry(tracer_provider=tracing)
    )
    await collect(adapter, "Hello", thread_id="t")
    await adapter.aclose()

    node, run = spans.get_finished_spans()
    assert node.parent.span_id == run.context.span_id
    assert {key: value for key, value in run.attributes.items() if key.startswith("gen_ai.")} == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "guide",
        "gen_ai.conversation.id": "t",
        "gen_ai.usage.input_tokens": 1,
        "gen_ai.usage.output_tokens": 2,
    }


async def test_called_from_another_function_it_still_makes_one_span():
    spans, tracing = traced()
    telemetry = OpenTelemetry(tracer_provider=tracing)
    adapter = GraphAdapter(chat(ScriptedModel(["Hi"])), on_run_end=lambda run: telemetry(run))
    await collect(adapter, "Hello")
    await adapter.aclose()
    assert [span.attributes["agui.outcome"] for span in spans.get_finished_spans()] == ["success"]


async def test_stop_is_traced_as_a_cancellation_and_not_as_an_error():
    spans, tracing = traced()
    graph = chat(ScriptedModel([["Half", 60.0]]))
    adapter = GraphAdapter(graph, on_run_end=OpenTelemetry(tracer_provider=tracing))
    with collect_runs() as langchain:
        async with aclosing(adapter.stream(run_input())) as events:
            async for event in events:
                if event.type == "TEXT_MESSAGE_CONTENT":
                    break
    (span,) = await eventually(spans.get_finished_spans)
    assert (span.attributes["agui.outcome"], span.status.is_ok) == ("cancelled", True)
    assert {run.status for run in langchain.traced_runs} == {"cancelled"}
