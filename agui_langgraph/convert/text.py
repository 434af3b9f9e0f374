"""Text that arrives in pieces. Each class gives the same result however its input is cut up."""

import re

_THINK, _END_THINK = "<think>", "</think>"
_SURROGATE = re.compile("[\ud800-\udfff]")


def whole_characters(text: str) -> str:
    """Join the halves of an emoji that came in two chunks. A half on its own becomes U+FFFD."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def squeezed(text: object) -> str:
    """For comparing texts: what is shown has blank lines between blocks, which `message.text` lacks."""
    return "".join(text.split()) if isinstance(text, str) else ""


class Characters:
    """Holds back the first half of a surrogate pair until the second arrives."""

    def __init__(self) -> None:
        self.held = ""

    def add(self, piece: str) -> str:
        piece, self.held = self.held + piece, ""
        if piece and "\ud800" <= piece[-1] <= "\udbff":
            piece, self.held = piece[:-1], piece[-1]
        return whole_characters(piece)


class ThinkTags:
    """Splits off a `<think>` block that opens a reply, as models served without a reasoning parser write."""

    def __init__(self) -> None:
        # Whether all that follows is plain text.
        self.is_over = False
        self._state = "undecided"
        self._held = ""
        # The blank lines after each tag belong to neither part.
        self._is_after_tag = False

    def add(self, piece: str) -> tuple[str, str]:
        """The reasoning and the text that this piece completes."""
        if self.is_over:
            return "", piece
        reasoning, rest, self._held = "", self._held + piece, ""
        if self._state == "undecided":
            start = rest.lstrip()
            if start.startswith(_THINK):
                self._state, self._is_after_tag, rest = "inside", True, start[len(_THINK) :]
            elif _THINK.startswith(start):
                self._held = rest
                return "", ""
        if self._state == "inside":
            reasoning, closed, rest = self._trimmed(rest).partition(_END_THINK)
            if not closed:
                tag_at = reasoning.rfind("<")
                if tag_at >= 0 and _END_THINK.startswith(reasoning[tag_at:]):
                    reasoning, self._held = reasoning[:tag_at], reasoning[tag_at:]
                return reasoning, ""
            self._state, self._is_after_tag = "after", True
        rest = self._trimmed(rest)
        self.is_over = bool(rest)
        return reasoning, rest

    def end(self) -> tuple[str, str]:
        """What looked like the start of a tag, but was the end of the reply."""
        held, self._held = self._held, ""
        return (held, "") if self._state == "inside" else ("", held)

    def _trimmed(self, text: str) -> str:
        if self._is_after_tag:
            text = text.lstrip()
            self._is_after_tag = not text
        return text


class Paragraphs:
    """Joins blocks into one text, with a blank line where two would otherwise run together."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        # The index of the block being read, if the provider numbers them.
        self.index: object = None
        # Whether the next piece is the first of a block.
        self.is_at_seam = False
        self._is_apart = False
        self._is_cited = self._was_cited = False

    def interrupt(self) -> None:
        """Something else, such as a search, came after the last block."""
        self._is_apart = True
        self.is_at_seam |= self.index is None

    def begin(self, index: object, *, cited: bool = False) -> None:
        """The next piece is of this block, which may be the one before."""
        if index is None or index != self.index:
            if not self.is_at_seam:
                self._was_cited = self._is_cited
            self.index, self.is_at_seam, self._is_cited = index, True, False
        self._is_cited |= cited

    def add(self, piece: str) -> str:
        """The piece, with a blank line before it if it needs one."""
        if not piece:
            return ""
        if self.is_at_seam and self.pieces and self._runs_together(self.pieces[-1][-1], piece[0]):
            piece = "\n\n" + piece
        self.is_at_seam = self._is_apart = False
        self.pieces.append(piece)
        return piece

    def _runs_together(self, before: str, after: str) -> bool:
        if before.isspace() or after.isspace():
            return False
        if self._is_apart:
            return True
        # Anthropic and Bedrock cut a sentence into blocks wherever a citation starts or ends.
        if self._was_cited or self._is_cited:
            return False
        # A citation may follow its text, and blocks with no index may be mere tokens. So look at the seam.
        if self.index is None:
            return before in ".!?:" and (after.isupper() or after in "*#")
        return bool(re.fullmatch(r"[\w.!?:][\w*#]", before + after, re.ASCII))
