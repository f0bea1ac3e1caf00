"""Separates the reasoning at the start of a reply from the answer."""

TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "[THINK]": "[/THINK]",
}


def opened_by(prompt: str) -> str:
    """The tag with which a template has begun the reasoning for the model, if it has."""
    return next((opening for opening in TAGS if prompt.rstrip().endswith(opening)), "")


class ReasoningSplitter:
    """Also drops the white space before each part. A tag later in the answer is ordinary text.

    `trims_end` drops that after the reasoning too. A local model needs it kept, to continue from its cache.
    """

    def __init__(self, prompt: str = "", trims_end: bool = False) -> None:
        self._trims_end = trims_end
        self._closing = TAGS.get(opened_by(prompt))
        self._may_open = not self._closing
        self._part_is_empty = True
        self._held = ""

    @property
    def in_thought(self) -> bool:
        return self._closing is not None

    def feed(self, piece: str) -> tuple[str, str]:
        """Gives (reasoning, answer)."""
        text = self._held + piece
        self._held = ""
        if self._part_is_empty:
            text = text.lstrip()
        if self._may_open:
            for opening, closing in TAGS.items():
                if text.startswith(opening):
                    self._may_open = False
                    self._closing = closing
                    return self.feed(text.removeprefix(opening))
            if any(opening.startswith(text) for opening in TAGS):
                self._held = text
                return "", ""
            self._may_open = False
        if self._closing is None:
            self._part_is_empty &= not text
            return "", text
        thought, closed, rest = text.partition(self._closing)
        if closed:
            self._closing = None
            self._part_is_empty = True
            return thought.rstrip() if self._trims_end else thought, self.feed(rest)[1]
        tag_start = text.rfind(self._closing[0])
        if tag_start >= 0 and self._closing.startswith(text[tag_start:]):
            thought = text[:tag_start]
        if self._trims_end:
            thought = thought.rstrip()
        self._held = text[len(thought) :]
        self._part_is_empty &= not thought
        return thought, ""

    def finish(self) -> tuple[str, str]:
        held = self._held
        self._held = ""
        return (held, "") if self._closing else ("", held)
