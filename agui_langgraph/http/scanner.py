"""Holds a large JSON body as it arrives, and keeps it within the limits without parsing it.

Parsed, a value takes 20 times the room of its shortest JSON, so values are counted first. The scanner follows
only strings, brackets and commas. Whether the body is valid JSON is the parser's to say. Most bodies are
within the limits even if every comma and bracket in their strings is counted, and are not scanned at all.

Stock clients send their whole conversation with every request. If the thread has it already, the scanner
forgets the oldest elements of the top-level `messages` array rather than refuse the body.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from agui_langgraph.http.shape import too_large
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.limits import Limits

_TOKEN = re.compile(rb"[\[\]{},]")
_MESSAGES_KEY = re.compile(rb'"messages"\s*:\s*$')
# How many bytes before an opening bracket are searched for that key.
_KEY_ROOM = 64
# More than a 128-bit integer has. Python takes quadratic time to read or write one.
_TOO_MANY_DIGITS = 40
# Makes every digit a 0 and every opening bracket a comma, so that each kind takes only one search.
_SHAPE_ONLY = bytes.maketrans(b"123456789[{", b"000000000,,")
_COMMA, _OPEN_ARRAY, _OPEN_OBJECT = b",[{"


@dataclass(slots=True)
class _Segment:
    """One message with the comma after it, or all that comes before or after the messages."""

    json: bytearray = field(default_factory=bytearray)
    values: int = 0


def mask_escapes(json: bytes | bytearray) -> bytes | bytearray:
    """JSON of the same length, in which each backslash begins an escape and each quote bounds a string."""
    return json.replace(b"\\\\", b"__").replace(b'\\"', b"__")


def _measure(json: bytes) -> tuple[int, bool]:
    """How many values it has, and whether a number is too long. A value follows a comma or a bracket."""
    shape = json.translate(_SHAPE_ONLY)
    return shape.count(b","), b"0" * _TOO_MANY_DIGITS in shape


class Scanner:
    def __init__(self, limits: Limits, *, may_skip: bool) -> None:
        self._limits = limits
        self._may_skip = may_skip
        self._unscanned: deque[bytes] = deque()
        self._must_scan = False
        # The bytes that are held, and those of them that are scanned.
        self.size = self._scanned_size = 0
        # The values that are held. Before scanning begins, the most that there can be.
        self._values = 0
        # Set once a message is skipped: the 413 that the body would have got otherwise.
        self.deferred_refusal: RequestError | None = None
        self._head, self._tail = _Segment(), _Segment()
        self._messages: deque[_Segment] = deque()
        # Where arriving bytes go. None while they belong to a message that has already been dropped.
        self._current: _Segment | None = self._head
        self._in_messages = False
        self._in_string = False
        self._depth = 0
        # A backslash that ended the last piece, kept back to be read with the character that it escapes.
        self._half_an_escape = b""
        # Skipped messages take time to scan too, so they are bounded as well. A resent body may have some
        # multiple of an ordinary body's bytes, and gets the same multiple of its values and messages.
        scale = max(limits.resent_bytes // limits.body_bytes, 1)
        self._tokens_left = 2 * limits.body_values * scale
        self._messages_left = limits.body_items * scale

    def add(self, piece: bytes) -> None:
        """Take the next bytes of the body. Afterwards, iterate over `scan` to its end."""
        self._unscanned.append(piece)
        self.size += len(piece)
        if not self._must_scan:
            values, has_long_number = _measure(piece)
            self._values += values
            is_over = self.size > self._limits.body_bytes or self._values > self._limits.body_values
            if is_over or has_long_number:
                self._must_scan, self._values = True, 0

    def scan(self) -> Iterator[None]:
        """Scan the new pieces if the body may be over a limit, yielding after each. Raises `RequestError`."""
        while self._must_scan and self._unscanned:
            self.size -= len(self._unscanned[0])
            self._scan(self._half_an_escape + self._unscanned.popleft())
            self._fit()
            yield

    def _scan(self, piece: bytes) -> None:
        masked = mask_escapes(piece)
        self._half_an_escape = b"\\" if masked.endswith(b"\\") else b""
        end = len(piece) - len(self._half_an_escape)
        # Split at the quotes, the stretches are alternately outside a string and inside one.
        stretches = bytes(masked[:end]).split(b'"')
        strings = slice(0 if self._in_string else 1, None, 2)
        stretches[strings] = [bytes(len(string)) for string in stretches[strings]]
        self._in_string ^= len(stretches) % 2 == 0
        self._tokens_left -= len(stretches) // 4
        piece, without_strings = piece[:end], b" ".join(stretches)
        values, has_long_number = _measure(without_strings)
        if has_long_number:
            message = f"The body has a number of {_TOO_MANY_DIGITS} digits or more."
            raise RequestError(400, "invalid_json", message, field="body")
        may_begin = self._current is self._head and b'"messages"' in self._head.json[-_KEY_ROOM:] + piece
        if self._may_skip and (self._in_messages or may_begin):
            self._split_messages(piece, without_strings)
        else:
            self._depth += sum(map(without_strings.count, b"[{")) - sum(map(without_strings.count, b"]}"))
            self._hold(piece, values)

    def json(self) -> bytearray:
        """All that is held. The scanner is empty afterwards."""
        whole = self._head.json
        while self._messages:
            whole += self._messages.popleft().json
        whole += self._tail.json
        while self._unscanned:
            whole += self._unscanned.popleft()
        return whole

    def _split_messages(self, piece: bytes, without_strings: bytes) -> None:
        """Go token by token, to find where each message begins and where the last one ends."""
        taken = values = 0
        for token in _TOKEN.finditer(without_strings):
            at = token.start()
            char, following = piece[at], None
            self._tokens_left -= 1
            if char == _COMMA:
                values += 1
            elif char in (_OPEN_ARRAY, _OPEN_OBJECT):
                values += 1
                self._depth += 1
                if self._depth == 3 and self._in_messages:
                    self._messages.append(following := _Segment())
                    self._messages_left -= 1
                elif self._depth == 2 and char == _OPEN_ARRAY and self._current is self._head:
                    before = self._head.json[-_KEY_ROOM:] + piece[max(at - _KEY_ROOM, 0) : at]
                    self._in_messages = bool(_MESSAGES_KEY.search(before))
            else:
                self._depth -= 1
                if self._depth == 1 and self._in_messages:
                    # The message that was dropped turns out to be the newest, which the run needs.
                    if self._current is None and self.deferred_refusal:
                        raise self.deferred_refusal
                    self._in_messages, following = False, self._tail
            if following:
                self._hold(piece[taken:at], values)
                self._current, taken, values = following, at, 0
        self._hold(piece[taken:], values)

    def _hold(self, json: bytes, values: int) -> None:
        if self._current:
            self._current.json += json
            self._current.values += values
            self.size += len(json)
            self._scanned_size += len(json)
            self._values += values

    def _fit(self) -> None:
        """Drop the oldest messages until what is held is within the limits, or else refuse the body."""
        while name := self._exceeded_limit():
            # The only message left may go if more can follow and others went before it. If the very first
            # message is too large by itself, this is not a conversation that grew, so it is refused at once.
            may_drop_oldest = len(self._messages) > 1 or (
                self._messages and self._in_messages and self.deferred_refusal
            )
            if not (self._may_skip and may_drop_oldest):
                raise too_large(self._limits, name)
            self.deferred_refusal = self.deferred_refusal or too_large(self._limits, name)
            oldest = self._messages.popleft()
            self.size -= len(oldest.json)
            self._scanned_size -= len(oldest.json)
            self._values -= oldest.values
            if oldest is self._current:
                self._current = None
        if min(self._tokens_left, self._messages_left) < 0:
            raise too_large(self._limits, "body_values" if self._tokens_left < 0 else "body_items")

    def _exceeded_limit(self) -> str | None:
        if self._scanned_size > self._limits.body_bytes:
            return "body_bytes"
        if self._values > self._limits.body_values:
            return "body_values"
        return "body_items" if len(self._messages) > self._limits.body_items else None
