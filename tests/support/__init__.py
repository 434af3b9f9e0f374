"""What the tests share: real servers and clients, and a strict check of the stream."""

from tests.support.client import VERSIONS, Client, Turn
from tests.support.legal import assert_legal
from tests.support.programs import ROOT, need
from tests.support.server import eventually, free_port, serving
from tests.support.wire import (
    Frame,
    http_client,
    is_up,
    of_type,
    open_stream,
    parse_frames,
    post,
    run_input,
    texts,
)

__all__ = [
    "ROOT",
    "VERSIONS",
    "Client",
    "Frame",
    "Turn",
    "assert_legal",
    "eventually",
    "free_port",
    "http_client",
    "is_up",
    "need",
    "of_type",
    "open_stream",
    "parse_frames",
    "post",
    "run_input",
    "serving",
    "texts",
]
