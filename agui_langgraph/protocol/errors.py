"""What the browser is told when something goes wrong."""

import logging
import secrets
from collections.abc import Callable

from langchain_core.messages import ToolMessage
from pydantic import ValidationError

from agui_langgraph.protocol.events import RunError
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
        self.retryable = code in ("thread_busy", "too_many_runs") or status in (408, 503)

    @classmethod
    def bad_field(cls, field: str, problem: str) -> "RequestError":
        """The 422 for one field, header or query parameter. Its message starts with that name."""
        return cls(422, "invalid_request", f"{field}: {problem}", field=field)

    @classmethod
    def invalid(cls, error: ValidationError, *within: str) -> "RequestError":
        """Name the first field that pydantic rejected, without echoing its value."""
        # A union fails once for each of its members. The deepest location is usually the one that was meant.
        first = max(error.errors(include_input=False)[:4], key=lambda problem: len(problem["loc"]))
        field = ".".join(map(str, (*within, *first["loc"]))) or "body"
        return cls.bad_field(field, first["msg"])

    def body(self) -> Json:
        return present(code=self.code, message=str(self), field=self.field, retryable=self.retryable)

    def as_run_error(self) -> RunError:
        """The same refusal as a terminal event, for when the response has already begun."""
        return run_error(self.code, str(self), retryable=self.retryable)


def shutting_down() -> RequestError:
    return RequestError(503, "shutdown", "The server is shutting down.")


def thread_deleted() -> RequestError:
    return RequestError(410, "thread_deleted", "The thread was deleted. Start a new one.")


def run_error(code: str, message: str, *, retryable: bool) -> RunError:
    return {"type": "RUN_ERROR", "code": code, "message": message, "metadata": {"retryable": retryable}}


class Reporter:
    """Puts a failure in the server's log and returns the text that the browser may see."""

    def __init__(self, format_error: FormatError | None) -> None:
        self._format_error = format_error
        self._last: tuple[object, str] = (None, "")

    def describe(self, failure: BaseException | ToolMessage, cause: BaseException | None = None) -> str:
        # Each nested agent that an exception passes through asks again, but it must be logged only once.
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
