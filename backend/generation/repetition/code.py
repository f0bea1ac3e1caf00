"""Follows Markdown's marks for code and tables."""

_FENCES = ("```", "~~~")
_FENCE_LENGTH = 3


class CodeTracker:
    """Whether the text is inside a fence, backticks or a table row."""

    def __init__(self) -> None:
        self._line_start = ""  # the line's first few characters after its indent
        self._fence = ""  # the one that opened the block that the text is in
        self._previous = ""
        self._in_backticks = False

    @property
    def in_code(self) -> bool:
        return bool(self._fence) or self._in_backticks or self._line_start.startswith("|")

    def advance(self, piece: str) -> None:
        for character in piece:
            if character == "\n":
                self._line_start = ""
                self._in_backticks = False
            elif len(self._line_start) < _FENCE_LENGTH:
                self._extend_line_start(character)

            if character == "`" and self._previous != "`":
                self._in_backticks = not self._in_backticks
            self._previous = character

    def _extend_line_start(self, character: str) -> None:
        self._line_start = (self._line_start + character).lstrip()
        if self._line_start == self._fence:
            self._fence = ""
        elif self._line_start in _FENCES and not self._fence:
            self._fence = self._line_start
