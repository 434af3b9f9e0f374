"""The sources that a reply cites, each with the span of its text that they support."""

from dataclasses import dataclass
from itertools import accumulate

from agui_langgraph.convert.text import whole_characters
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.upstream.blocks import citation_url, quotes_the_reply


@dataclass(frozen=True)
class CitedBlock:
    block: Json
    # Where the block's text ends in the text of the whole reply.
    ends_at: int


def citations_of(blocks: list[CitedBlock], text: str) -> list[Json]:
    if not blocks:
        return []
    # JavaScript counts a character beyond U+FFFF as two.
    utf16 = list(accumulate((1 + (character > "\uffff") for character in text), initial=0))
    citations = []
    for cited in blocks:
        for annotation in cited.block["annotations"]:
            if isinstance(annotation, dict) and (source := _source(annotation)):
                span = _span(annotation, cited, text)
                citations.append(source | ({"start": utf16[span[0]], "end": utf16[span[1]]} if span else {}))
    return citations


def _source(annotation: Json) -> Json:
    # What LangChain has no standard form for may still name a page or a file.
    fields = annotation.get("value") or annotation
    url = citation_url(fields)
    source = present(
        # A page will make it a link, and a search result can hold any scheme.
        url=url if str(url).lower().startswith(("http://", "https://")) else None,
        title=fields.get("title") or fields.get("filename") or None,
        citedText=None if quotes_the_reply(fields) else fields.get("cited_text") or None,
    )
    return {key: whole_characters(str(value)) for key, value in source.items()}


def _span(annotation: Json, cited: CitedBlock, text: str) -> tuple[int, int] | None:
    fields = annotation.get("value") or annotation
    start, end = fields.get("start_index"), fields.get("end_index")
    if quotes_the_reply(fields):
        quote = fields.get("cited_text") or ""
        near = len(text.encode()[: start or 0].decode(errors="ignore"))
        found = text.find(quote, near) if quote in text[near:] else text.find(quote)
        return (found, found + len(quote)) if quote and found >= 0 else None
    block_at = cited.ends_at - len(whole_characters(cited.block.get("text") or ""))
    if isinstance(start, int) and isinstance(end, int):
        start, end = block_at + start, block_at + end
    else:
        start, end = block_at, cited.ends_at
    start, end = max(start, 0), min(end, len(text))
    return (start, end) if start < end else None
