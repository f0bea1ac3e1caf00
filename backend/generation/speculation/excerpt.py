"""The part of a chat that a draft model reads: all of a short one, and the start and the end of a long one.

A small model's guess depends mostly on the last few sentences. Leaving out the rest bounds the time that it
takes to catch up with a long prompt or another chat, the time of its steps, and the memory of its cache.
"""

from backend.engines.picture_tokens import PictureToken
from backend.engines.protocol import Engine, keep_common_prefix

_OPENING = 32  # tokens; attention leans on the very first ones, and they tell that this is a chat
_END = 384
_LONGEST = 2048


class Excerpt:
    def __init__(self, context_length: int, vocabulary_size: int) -> None:
        """Both are the draft model's."""
        self._longest = min(_LONGEST, context_length)
        self._end = min(_END, self._longest // 4)
        self._opening = min(_OPENING, self._end)
        self._vocabulary_size = vocabulary_size
        self._resumes_at = self._opening  # the place in the text at which it goes on after the opening

    def unread_by(self, engine: Engine, text: list[int]) -> list[int]:
        """Rewinds the engine to what it has of the excerpt, and gives the rest: at least the last token.

        The gap stays where it is for as long as it can, since moving it means reading the end again.
        """
        is_gap_too_late = len(text) - self._resumes_at < self._end // 2  # as after a change to a shorter chat
        if is_gap_too_late or self._opening + len(text) - self._resumes_at > self._longest:
            self._move_gap(text)
        unread = self._unread(engine, text)
        if len(unread) > 2 * self._end:
            self._move_gap(text)
            unread = self._unread(engine, text)
        return unread

    def _move_gap(self, text: list[int]) -> None:
        self._resumes_at = max(self._opening, len(text) - self._end)

    def _unread(self, engine: Engine, text: list[int]) -> list[int]:
        tokens = text[: self._opening] + text[self._resumes_at :]
        # The large model may have a few special tokens more, and its pictures are for it alone.
        of_text = [token for token in tokens if not isinstance(token, PictureToken)]
        known = [token for token in of_text if token < self._vocabulary_size]
        return known[keep_common_prefix(engine, known) :]
