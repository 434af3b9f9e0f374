"""What the browser is told when something goes wrong."""

import logging
import secrets
from collections.abc import Callable

from langchain_core.messages import ToolMessage
from langgraph.errors import NodeTimeoutError
from pydantic import ValidationError

from agui_langgraph.protocol.jsonable import Json, present

logger = logging.getLogger("agui_langgraph")

FormatError = Callable[[BaseException | ToolMessage], str]


class RequestError(Exception):
    """A request that was refused. No run started, and the thread is as it was."""

    def __init__(self, status: int, code: str, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.field = field
        self.retryable = code in ("thread_busy", "too_many_runs") or status == 503

    @classmethod
    def invalid(cls, error: ValidationError, *within: str) -> "RequestError":
        """Name the first field that pydantic rejected, without echoing its value."""
        first = max(error.errors(include_input=False)[:4], key=lambda problem: len(problem["loc"]))
        field = ".".join(map(str, (*within, *first["loc"]))) or "body"
        return cls(422, "invalid_request", f"{field}: {first['msg']}", field=field)

    def body(self) -> Json:
        return present(code=self.code, message=str(self), field=self.field, retryable=self.retryable)


def run_error(code: str, message: str, *, retryable: bool) -> Json:
    return {"type": "RUN_ERROR", "code": code, "message": message, "metadata": {"retryable": retryable}}


def is_retryable(error: BaseException) -> bool:
    """Whether the same request may succeed later: rate limits, time-outs, lost connections."""
    return (
        isinstance(error, TimeoutError | ConnectionError | NodeTimeoutError)
        or getattr(error, "is_retryable", False) is True
        or getattr(error, "status_code", None) in (408, 429, 502, 503, 504, 529)
    )


class Reporter:
    """Puts a failure in the server's log and returns the text that the browser may see."""

    def __init__(self, format_error: FormatError | None) -> None:
        self._format_error = format_error
        self._last: tuple[object, str] = (None, "")

    def describe(self, failure: BaseException | ToolMessage, cause: BaseException | None = None) -> str:
        # An exception is reported by each nested agent that it passes through.
        if failure is not self._last[0]:
            self._last = (failure, self._report(failure, cause))
        return self._last[1]

    def _report(self, failure: BaseException | ToolMessage, cause: BaseException | None) -> str:
        error_id = secrets.token_hex(4)
        if isinstance(failure, ToolMessage):
            logger.warning(
                "Error %s: tool %r failed: %r", error_id, failure.name, failure.text, exc_info=cause
            )
            generic = f"The tool failed (error {error_id})."
        else:
            logger.error("Error %s", error_id, exc_info=failure)
            generic = f"Something went wrong (error {error_id})."
        try:
            return str(self._format_error(failure) or generic) if self._format_error else generic
        except Exception:
            logger.exception("format_error failed on error %s", error_id)
            return generic
