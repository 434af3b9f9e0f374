"""What a failed model call means. Each provider's SDK keeps its status and its error code somewhere else.

tests/convert/test_providers.py pins these facts through the providers' real classes.
"""

from langchain_core.exceptions import ContextOverflowError, ModelInvalidRequestError
from langgraph.errors import NodeTimeoutError

_TRANSIENT_STATUSES = (408, 429, 502, 503, 504, 529)
_TRANSIENT_CODES = (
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
# The network errors of httpx, botocore and urllib3, which do not extend Python's own.
# They are matched by name, since those packages need not be installed.
_NETWORK_ERRORS = (
    "TimeoutException",
    "NetworkError",
    "RemoteProtocolError",
    "ConnectionError",
    "ReadTimeoutError",
    "ConnectionClosedError",
    "ProtocolError",
)


def is_retryable(error: BaseException) -> bool:
    """Whether the same request may succeed later: rate limits, overload, time-outs, lost connections."""
    return (
        isinstance(error, TimeoutError | ConnectionError | NodeTimeoutError)
        or getattr(error, "is_retryable", False) is True
        or _status(error) in _TRANSIENT_STATUSES
        or _provider_code(error) in _TRANSIENT_CODES
        or any(kind.__name__ in _NETWORK_ERRORS for kind in type(error).__mro__)
    )


def is_bad_request(error: BaseException) -> bool:
    """Whether the input of a model call was refused, by the provider or by its LangChain class."""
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
    """The provider's name for an error. In mid-stream it is the only clue, since the status was 200."""
    match getattr(error, "response", None), getattr(error, "body", None):
        case ({"Error": {"Code": code}}, _) | (_, {"error": {"type": code}} | {"type": code}):
            return str(code).lower()
    return None
