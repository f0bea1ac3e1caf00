"""The streaming parser for an output grammar. It separates the reasoning from the answer."""

from typing import NamedTuple

from backend.generation.grammar import DEFAULT_GRAMMAR, OutputGrammar


class Split(NamedTuple):
    reasoning: str = ""
    answer: str = ""


class ReasoningSplitter:
    """Reasoning can only come first: a tag later in the answer is ordinary text.

    White space before each part is dropped, and with `trims_end` also that after the reasoning. A local
    model needs the latter kept, since Continue must give it the very text that is in its cache.
    """

    def __init__(
        self, prompt: str = "", trims_end: bool = False, grammar: OutputGrammar = DEFAULT_GRAMMAR
    ) -> None:
        opened = grammar.opened_by(prompt)
        self._grammar = grammar
        self._trims_end = trims_end
        self._closing = opened.closing if opened else None  # the tag that ends the reasoning in progress
        self._may_open = opened is None
        self._part_is_empty = True
        self._held = ""  # what may yet turn out to be a tag, or the white space before one

    @property
    def in_thought(self) -> bool:
        return self._closing is not None

    def feed(self, piece: str) -> Split:
        text = self._held + piece
        self._held = ""
        if self._part_is_empty:
            text = text.lstrip()

        if self._may_open:
            return self._feed_start(text)
        if self._closing:
            return self._feed_reasoning(text, self._closing)
        return self._feed_answer(text)

    def finish(self) -> Split:
        """Gives what was held back."""
        held = self._held
        self._held = ""
        return Split(reasoning=held) if self.in_thought else Split(answer=held)

    def _feed_start(self, text: str) -> Split:
        for tags in self._grammar.accepted_reasoning:
            if text.startswith(tags.opening):
                self._may_open = False
                self._closing = tags.closing
                return self.feed(text.removeprefix(tags.opening))

        if any(opening.startswith(text) for opening in self._grammar.openings):
            self._held = text
            return Split()

        self._may_open = False
        return self._feed_answer(text)

    def _feed_reasoning(self, text: str, closing: str) -> Split:
        reasoning, is_closed, rest = text.partition(closing)
        if is_closed:
            self._closing = None
            self._part_is_empty = True
            return Split(self._trimmed(reasoning), self.feed(rest).answer)

        reasoning = self._trimmed(_before_unfinished_tag(text, closing))
        self._held = text[len(reasoning) :]
        if reasoning:
            self._part_is_empty = False
        return Split(reasoning)

    def _feed_answer(self, text: str) -> Split:
        if text:
            self._part_is_empty = False
        return Split("", text)

    def _trimmed(self, reasoning: str) -> str:
        return reasoning.rstrip() if self._trims_end else reasoning


def _before_unfinished_tag(text: str, tag: str) -> str:
    """The text, less an end that could be the start of `tag`."""
    start = text.rfind(tag[0])
    if start >= 0 and tag.startswith(text[start:]):
        return text[:start]
    return text
