"""Each run's metrics in OpenTelemetry: `create_app(graph, on_run_end=OpenTelemetry())`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.runs.metrics import RunMetrics
from agui_langgraph.runs.reports import RunTracer

try:
    from opentelemetry import metrics, trace
except ModuleNotFoundError as error:
    raise ImportError("agui_langgraph.otel needs OpenTelemetry: install the otel extra.") from error

_SCOPE = "agui_langgraph"
_SPAN = "agui.run"
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)
_SIZES = tuple(4**power for power in range(14))

# The fields of `RunMetrics` that are histograms, with their units.
_HISTOGRAMS = {
    "duration": "s",
    "time_to_first_event": "s",
    "time_to_first_content": "s",
    "longest_gap": "s",
    "events": "{event}",
    "bytes": "By",
    "backlog_peak": "By",
}
_COUNTERS = {"reconnects": "{reconnect}", "rollbacks": "{rollback}"}
# Clients and models choose these, and each new value would be a new time series.
_KNOWN_VERSIONS = {None: "none", "1.0": "1.0"}
_MOST_TOOL_NAMES = 200


class OpenTelemetry(RunTracer):
    """An `on_run_end` that records instruments, and a span around the graph's own spans.

    By default it uses the global providers.
    """

    def __init__(
        self,
        *,
        meter_provider: metrics.MeterProvider | None = None,
        tracer_provider: trace.TracerProvider | None = None,
    ) -> None:
        self._tracer = trace.get_tracer(_SCOPE, tracer_provider=tracer_provider)
        meter = metrics.get_meter(_SCOPE, meter_provider=meter_provider)

        def histogram(name: str, unit: str) -> metrics.Histogram:
            buckets: Sequence[float] = _SECONDS if unit == "s" else _SIZES
            return meter.create_histogram(name, unit, explicit_bucket_boundaries_advisory=buckets)

        self._histograms = {name: histogram(f"agui.run.{name}", unit) for name, unit in _HISTOGRAMS.items()}
        self._counters = {
            name: meter.create_counter(f"agui.run.{name}", unit) for name, unit in _COUNTERS.items()
        }
        self._tokens = meter.create_counter("agui.run.tokens", "{token}")
        self._tool_calls = meter.create_counter("agui.tool.calls", "{call}")
        self._tool_duration = histogram("agui.tool.duration", "s")
        self._tool_names: set[str] = set()

    @contextmanager
    def span(self, run: RunMetrics) -> Iterator[None]:
        with self._tracer.start_as_current_span(
            _SPAN, attributes=_identity(run), start_time=_began(run)
        ) as span:
            if (context := span.get_span_context()).is_valid:
                run.trace_id = trace.format_trace_id(context.trace_id)
            yield
            _describe(span, run)

    def __call__(self, run: RunMetrics) -> None:
        about = _outcome(run)
        for name, histogram in self._histograms.items():
            if (value := getattr(run, name)) is not None:
                histogram.record(value, about)
        for name, counter in self._counters.items():
            counter.add(getattr(run, name), about)
        self._record_usage(run)
        self._record_tools(run)
        if run.trace_id is None:
            # Another function is the `on_run_end` and has called this one, so the run had no span around it.
            span = self._tracer.start_span(_SPAN, attributes=_identity(run), start_time=_began(run))
            _describe(span, run)
            span.end(_began(run) + round(run.duration * 1e9))

    def _record_usage(self, run: RunMetrics) -> None:
        for usage in run.usage:
            for kind, count in (("input", usage.input_tokens), ("output", usage.output_tokens)):
                if count is not None:
                    self._tokens.add(
                        count,
                        {
                            "gen_ai.request.model": usage.model or "unknown",
                            "gen_ai.provider.name": usage.provider or "unknown",
                            "gen_ai.token.type": kind,
                        },
                    )

    def _record_tools(self, run: RunMetrics) -> None:
        for tool in run.tools:
            if len(self._tool_names) < _MOST_TOOL_NAMES:
                self._tool_names.add(tool.name)
            name = tool.name if tool.name in self._tool_names else "other"
            about = {"gen_ai.tool.name": name, "agui.tool_status": tool.status}
            self._tool_calls.add(1, about)
            if tool.duration is not None:
                self._tool_duration.record(tool.duration, about)


def _began(run: RunMetrics) -> int:
    return round(run.started_at * 1e9)


def _identity(run: RunMetrics) -> Json:
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": run.agent_name,
        "gen_ai.conversation.id": run.thread_id,
        "agui.run_id": run.run_id,
    }
    return present(**attributes)


def _outcome(run: RunMetrics) -> Json:
    attributes = {
        "agui.outcome": run.outcome,
        "error.type": run.error_code,
        "agui.protocol_version": _KNOWN_VERSIONS.get(run.protocol_version, "other"),
    }
    return present(**attributes)


def _describe(span: trace.Span, run: RunMetrics) -> None:
    figures = {f"agui.run.{name}": getattr(run, name) for name in (*_HISTOGRAMS, *_COUNTERS)}
    for name in ("input_tokens", "output_tokens") if run.usage else ():
        figures[f"gen_ai.usage.{name}"] = sum(getattr(usage, name) or 0 for usage in run.usage)
    span.set_attributes(_outcome(run) | present(**figures))
    if run.error_code:
        span.set_status(trace.StatusCode.ERROR, run.error_code)
