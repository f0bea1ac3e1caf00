"""Asked to continue a message, some servers first send it back."""

from backend.generation.writer import Piece


class Echo:
    def __init__(self, written: str) -> None:
        self._written = written
        self._held = ""
        self._is_over = not written

    def without(self, piece: Piece) -> Piece:
        if self._is_over or piece.kind != "text":
            return piece
        self._held += piece.text
        if len(self._held) < len(self._written) and self._written.startswith(self._held):
            return piece._replace(text="")
        self._is_over = True
        return piece._replace(text=self._held.removeprefix(self._written))

    def finish(self) -> Piece:
        """What was held back because it looked like the start of an echo."""
        is_new = not self._is_over and self._held != self._written.rstrip()
        self._is_over = True
        return Piece(self._held if is_new else "")
