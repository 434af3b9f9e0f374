"""One file from the browser as a block for the model. Nothing is fetched."""

import base64
import codecs
import hashlib
import os.path
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from urllib.parse import unquote_to_bytes, urlsplit

from agui_langgraph.convert.content import SOURCE_KEYS
from agui_langgraph.protocol.jsonable import Json, encode, present

_SCHEMES = ("http", "https", "gs", "s3")
# Gemini's file handles are URLs of its own API.
_GEMINI_HANDLE = re.compile(r"https://generativelanguage\.googleapis\.com/\w+/files/[\w-]+")
_TEXT_TYPE = re.compile(r"text/.*|.*[/+](json|xml|(x-)?(yaml|ndjson|sh)|toml|sql|javascript|csv)")
# Browsers give these no type or a wrong one: Windows calls a .csv file an Excel sheet.
_TEXT_ENDING = re.compile(r"\.(txt|csv|tsv|md|markdown|log|jsonl?|ya?ml|py)\Z", re.IGNORECASE)


class UnusableFile(Exception):
    """Its text tells the user why the model does not get the file."""


def to_block(part: Json, media_hosts: Collection[str], place: str) -> Json:
    """A text block for a text file, else a media block. `place` is unique in the conversation."""
    kind, value = part["source"]["type"], part["source"]["value"]
    mime_type = part["source"].get("mimeType")
    if kind == "data" or (kind == "url" and value[:5].lower() == "data:"):
        kind, (data, declared_type) = "data", _decoded(value)
        mime_type = (
            (mime_type or declared_type or "application/octet-stream").partition(";")[0].strip().lower()
        )
        if _TEXT_TYPE.fullmatch(mime_type) or _TEXT_ENDING.search(name_of(part)):
            return {
                "type": "text",
                "text": f"[The file {name_of(part)}:]\n{_as_text(data)}\n[End of the file.]",
            }
        value = base64.b64encode(data).decode()
        # Ollama's client reads the server's file if the value names one, and "//etc/passwd" is base64.
        if os.path.exists(value[:5000]):  # noqa: PTH110 (Path.exists raises on a long name)
            raise UnusableFile("The file could not be read.")
    elif is_address(part) and not _is_allowed(value, media_hosts):
        raise UnusableFile("The model was given only its address.")
    filename = _filename(part)
    extras = present(
        filename=filename, name=_document_name(part, place) if part["type"] == "document" else None
    )
    return present(
        type="file" if part["type"] == "document" else part["type"],
        mime_type=mime_type,
        extras=extras or None,
        **{SOURCE_KEYS[kind]: value},
    )


def is_address(part: Json) -> bool:
    """Whether someone would have to fetch it. Gemini fetches a file handle that is a URL, too."""
    kind, value = part["source"]["type"], part["source"]["value"]
    if kind == "file":
        return "://" in value and not _GEMINI_HANDLE.fullmatch(value)
    return bool(kind == "url" and value[:5].lower() != "data:")


def name_of(part: Json) -> str:
    """What to call the file, for the user and for the model."""
    return _filename(part) or (part["source"]["value"] if is_address(part) else str(part["type"]))


def _filename(part: Json) -> str | None:
    match part.get("metadata"):
        case {"filename": str(name)} if name:
            return name
    return None


def _document_name(part: Json, place: str) -> str:
    """Bedrock allows no dot in a document's name, and no name twice in a conversation."""
    words = re.findall(r"[A-Za-z0-9-]+", (_filename(part) or "document")[:100])
    return " ".join([*words, f"({hashlib.sha256(encode(place)).hexdigest()[:6]})"])


def _decoded(value: str) -> tuple[bytes, str | None]:
    """The bytes in base64 or in a data URL, and the type that the URL declares."""
    header = ";base64"
    if value[:5].lower() == "data:":
        header, _, value = value[5:].partition(",")
    try:
        data = unquote_to_bytes(value) if "%" in value else value.encode()
        if header.lower().endswith(";base64"):
            # Line breaks, the URL-safe alphabet and missing padding are all common.
            data = data.translate(bytes.maketrans(b"-_", b"+/"), b" \t\r\n").rstrip(b"=")
            data = base64.b64decode(data + b"=" * (-len(data) % 4), validate=True)
    except ValueError:
        raise UnusableFile("The file could not be read.") from None
    if not data:
        raise UnusableFile("The file is empty.")
    return data, header.partition(";")[0] or None


def _as_text(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if b"\0" in data:
        raise UnusableFile("The file is not text.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:  # Excel's CSV, in much of the world
        return data.decode("cp1252", "replace")


def _is_allowed(url: str, media_hosts: Collection[str]) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    # URL parsers disagree on where the host is if there is a backslash, a user name or a control character.
    if (
        parts.scheme not in _SCHEMES
        or not url.isprintable()
        or not re.fullmatch(r"[\w.:\[\]-]+", parts.netloc)
    ):
        return False
    names = (parts.hostname or "", parts.netloc.lower())
    return any(fnmatchcase(name, host.lower()) for name in names for host in media_hosts)
