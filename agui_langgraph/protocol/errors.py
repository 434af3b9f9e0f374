"""What the browser is told when something goes wrong."""

import logging
import secrets
from collections.abc import Callable

from langchain_core.exceptions import ContextOverflowError, ModelInvalidRequestError
from langchain_core.messages import ToolMessage
from langgraph.errors import NodeTimeoutError
from pydantic import ValidationError

from agui_langgraph.protocol.jsonable import Json, present

logger = logging.getLogger("agui_langgraph")

FormatError = Callable[[BaseException | ToolMessage], str]

_PASSING_STATUSES = (408, 429, 502, 503, 504, 529)
_PASSING_CODES = (
    # Anthropic and OpenAI
    "overloaded_error",
    "rate_limit_error",
    "api_error",
    "server_error",
    # Bedrock
    "throttlingexception",
    "serviceunavailableexception",
    "internalserverexception",
    "modelnotreadyexception",
    "modelstreamerrorexception",
    "modeltimeoutexception",
)
# Of httpx, botocore and urllib3, by name, since they need not be installed. None extends the built-in ones.
_NETWORK_ERRORS = (
    "TimeoutException",
    "NetworkError",
    "RemoteProtocolError",
    "ConnectionError",
    "ReadTimeoutError",
    "ConnectionClosedError",
    "ProtocolError",
)


class RequestError(Exception):
    """A request that was refused. No run started, and the thread is as it was."""

    def __init__(self, status: int, code: str, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.field = field
        self.retryable = code in ("thread_busy", "too_many_runs") or status == 503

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

    def as_run_error(self) -> Json:
        """The same refusal as a terminal event, for when the response has already begun."""
        return run_error(self.code, str(self), retryable=self.retryable)


def run_error(code: str, message: str, *, retryable: bool) -> Json:
    return {"type": "RUN_ERROR", "code": code, "message": message, "metadata": {"retryable": retryable}}


def is_retryable(error: BaseException) -> bool:
    """Whether the same request may succeed later: rate limits, overload, time-outs, lost connections."""
    return (
        isinstance(error, TimeoutError | ConnectionError | NodeTimeoutError)
        or getattr(error, "is_retryable", False) is True
        or _status(error) in _PASSING_STATUSES
        or _provider_code(error) in _PASSING_CODES
        or any(kind.__name__ in _NETWORK_ERRORS for kind in type(error).__mro__)
    )


def is_bad_request(error: BaseException) -> bool:
    """Whether a model call failed for what it was given, in the provider's class or at the provider."""
    return not is_retryable(error) and (
        isinstance(error, ValueError | KeyError | ModelInvalidRequestError | ContextOverflowError)
        or _status(error) in (400, 413, 415, 422)
    )


def _status(error: BaseException) -> object:
    """The HTTP status of a failed request, wherever its SDK keeps it."""
    match getattr(error, "response", None):
        case {"ResponseMetadata": {"HTTPStatusCode": status}}:
            return status
    return getattr(error, "status_code", None) or getattr(error, "code", None)


def _provider_code(error: BaseException) -> str | None:
    """The provider's name for an error. One that comes in mid-stream has nothing else: its status is 200."""
    match getattr(error, "response", None), getattr(error, "body", None):
        case ({"Error": {"Code": code}}, _) | (_, {"error": {"type": code}} | {"type": code}):
            return str(code).lower()
    return None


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
