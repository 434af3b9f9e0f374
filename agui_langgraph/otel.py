"""Each run's metrics in OpenTelemetry: `create_app(graph, on_run_end=OpenTelemetry())`."""

from collections.abc import Sequence

from agui_langgraph.protocol.jsonable import present
from agui_langgraph.runs.metrics import RunMetrics

try:
    from opentelemetry import metrics, trace
except ModuleNotFoundError as error:
    raise ImportError("agui_langgraph.otel needs OpenTelemetry: install the otel extra.") from error

_SCOPE = "agui_langgraph"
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


class OpenTelemetry:
    """An `on_run_end` that records instruments and one span. By default it uses the global providers."""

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

    def __call__(self, run: RunMetrics) -> None:
        about = present(
            **{
                "agui.outcome": run.outcome,
                "error.type": run.error_code,
                "agui.protocol_version": _KNOWN_VERSIONS.get(run.protocol_version, "other"),
            }
        )
        for name, histogram in self._histograms.items():
            if (value := getattr(run, name)) is not None:
                histogram.record(value, about)
        for name, counter in self._counters.items():
            counter.add(getattr(run, name), about)
        self._record_usage(run)
        self._record_tools(run)

        figures = {f"agui.run.{name}": getattr(run, name) for name in (*_HISTOGRAMS, *_COUNTERS)}
        ids = {"agui.thread_id": run.thread_id, "agui.run_id": run.run_id}
        began = round(run.started_at * 1e9)
        span = self._tracer.start_span(
            "agui.run", attributes=about | ids | present(**figures), start_time=began
        )
        if run.error_code:
            span.set_status(trace.StatusCode.ERROR, run.error_code)
        span.end(began + round(run.duration * 1e9))

    def _record_usage(self, run: RunMetrics) -> None:
        for usage in run.usage:
            for kind, count in (("input", usage.input_tokens), ("output", usage.output_tokens)):
                if count is not None:
                    self._tokens.add(count, {"agui.model": usage.model or "unknown", "agui.token_type": kind})

    def _record_tools(self, run: RunMetrics) -> None:
        for tool in run.tools:
            if len(self._tool_names) < _MOST_TOOL_NAMES:
                self._tool_names.add(tool.name)
            name = tool.name if tool.name in self._tool_names else "other"
            about = {"agui.tool": name, "agui.tool_status": tool.status}
            self._tool_calls.add(1, about)
            if tool.duration is not None:
                self._tool_duration.record(tool.duration, about)
