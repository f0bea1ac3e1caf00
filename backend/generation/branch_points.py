"""Finds the lengths of a prompt to which later prompts of its conversation will go back."""

from collections.abc import Sequence
from dataclasses import replace

from backend.engines.protocol import Engine, MidStepMarker, needs_marks, needs_passing_marks, shared_length
from backend.errors import CaesuraError
from backend.generation.cutting import after_cut
from backend.generation.prefill import WantedMarks
from backend.generation.processor import ChatProcessor
from backend.generation.prompt import Prompt, render_prompt
from backend.generation.request import Request, Turn

_OTHER_TEXT = "\ufffc"  # a placeholder character, with which no message is likely to begin or go on
# A long message is mostly a document with a question after it, and an edit is likeliest in so many tokens.
_EDITED_END = 128


class BranchPoints:
    """Templates differ in where prompts depart, and some rewrite earlier turns. So this compares prompts.

    The lengths count in `as_cached`, the prompt as the cache spells it.
    """

    def __init__(
        self, request: Request, prompt: Prompt, as_cached: Sequence[int], processor: ChatProcessor
    ) -> None:
        self._request = after_cut(request, prompt.cut)
        self._prompt = prompt
        self._processor = processor
        self._turns = self._request.turns
        self._length = len(as_cached)

    def to_mark(self, engine: Engine, is_draft: bool = False) -> WantedMarks:
        """For an engine that has been rewound to what it has of the prompt."""
        cached = len(engine.tokens)
        if not needs_marks(engine) or cached >= self._length:
            return WantedMarks()

        *earlier, last = self._turns
        other_message = Turn("user", _OTHER_TEXT)
        message_start = self._departure_of(*earlier, other_message)
        message_end = self._departure_of(
            *earlier, Turn("user", last.content + _OTHER_TEXT, images=last.images)
        )
        next_turn = self._departure_of(*self._turns, Turn("assistant", _OTHER_TEXT), other_message)
        retry = self._length - 1  # the last token is read again, for its logits

        marks = WantedMarks(lasting={message_start, next_turn, retry})
        if message_end - message_start > 2 * _EDITED_END:
            marks.lasting.add(message_end - _EDITED_END)

        if is_draft:
            if needs_passing_marks(engine):
                marks.passing.add(message_end)  # the user types on
            if cached < message_start:
                marks.lasting.add(cached)  # or leaves the draft, and continues the last reply
        elif isinstance(engine, MidStepMarker) or engine.slack:
            # If the reply ends before its answer begins, the next message is joined to this one. That is
            # too rare to be worth a step of its own.
            marks.lasting.add(message_end)
        return marks

    def _departure_of(self, *turns: Turn) -> int:
        """How much of the prompt stays in the prompt for these turns."""
        request = replace(self._request, turns=turns)
        try:
            later = render_prompt(request, self._processor.format_for(request), self._processor.vocabulary)
        except CaesuraError:  # a prompt that the template refuses will never be read
            return self._length - 1

        # Other spellings are in the model's earlier replies, so they shift all of these lengths alike.
        shift = self._length - len(self._prompt.tokens)
        return max(0, shared_length(self._prompt.tokens[:-1], later.tokens) + shift)
