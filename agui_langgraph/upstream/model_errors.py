"""What a failed model call means. Each provider's SDK keeps its status and its error code somewhere else.

tests/convert/test_providers.py pins these facts through the providers' real classes, and
test_other_classes.py has the shapes of those that are not installed.
"""

import re

from langchain_core.exceptions import ContextOverflowError, ModelInvalidRequestError
from langgraph.errors import NodeTimeoutError

# 498 is Groq's, for no spare capacity. 500 is here since LangChain's own `ModelAPIError` is retryable.
_TRANSIENT_STATUSES = (408, 429, 498, 500, 502, 503, 504, 529)
_TRANSIENT_CODES = (
    # Anthropic and OpenAI
    "overloaded_error",
    "rate_limit_error",
    "api_error",
    "server_error",
    # Groq and NVIDIA
    "internal_server_error",
    "internalservererror",
    # Bedrock
    "throttlingexception",
    "serviceunavailableexception",
    "internalserverexception",
    "modelnotreadyexception",
    "modelstreamerrorexception",
    "modeltimeoutexception",
)
# These are matched by name, since their packages need not be installed.
_TRANSIENT_CLASSES = (
    # Hugging Face's, in mid-stream
    "OverloadedError",
    # The network errors of httpx, botocore and urllib3, which do not extend Python's own
    "TimeoutException",
    "NetworkError",
    "RemoteProtocolError",
    "ConnectionError",
    "ReadTimeoutError",
    "ConnectionClosedError",
    "ProtocolError",
)
# NVIDIA's class raises a bare `Exception`, whose text opens with the status or, in mid-stream, the code.
_STATUS_IN_TEXT, _CODE_IN_TEXT = re.compile(r"\[(\d{3})\] "), re.compile(r"(\w+): ")


def is_retryable(error: BaseException) -> bool:
    """Whether the same request may succeed later: rate limits, overload, time-outs, lost connections."""
    return (
        isinstance(error, TimeoutError | ConnectionError | NodeTimeoutError)
        or getattr(error, "is_retryable", False) is True
        or _status(error) in _TRANSIENT_STATUSES
        or _provider_code(error) in _TRANSIENT_CODES
        or any(kind.__name__ in _TRANSIENT_CLASSES for kind in type(error).__mro__)
    )


def is_bad_request(error: BaseException) -> bool:
    """Whether the input of a model call was refused, by the provider or by its LangChain class."""
    return not is_retryable(error) and (
        isinstance(error, ValueError | KeyError | ModelInvalidRequestError | ContextOverflowError)
        or _status(error) in (400, 413, 415, 422)
    )


def _status(error: BaseException) -> object:
    """The HTTP status of a failed request, wherever its SDK keeps it."""
    if type(error) is Exception and (found := _STATUS_IN_TEXT.match(str(error))):
        return int(found[1])
    match response := getattr(error, "response", None):
        case {"ResponseMetadata": {"HTTPStatusCode": status}}:
            return status
    own = getattr(error, "status_code", None) or getattr(error, "code", None)
    return own or getattr(response, "status_code", None)


def _provider_code(error: BaseException) -> str | None:
    """The provider's name for an error. In mid-stream it is the only clue, since the status was 200."""
    if type(error) is Exception and (found := _CODE_IN_TEXT.match(str(error))):
        return found[1].lower()
    match getattr(error, "response", None), getattr(error, "body", None):
        case ({"Error": {"Code": code}}, _) | (_, {"error": {"type": code}} | {"type": code}):
            return str(code).lower()
    return getattr(error, "error_type", None)  # Perplexity
