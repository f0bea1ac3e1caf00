"""What an attached file may not exceed (docs/attachments.md)."""

from backend.errors import CaesuraError

MAX_TEXT_MEGABYTES = 2  # of a text file, or of the text in a document
MAX_DOCUMENT_MEGABYTES = 50
MAX_UNPACKED_MEGABYTES = 100  # of a document's markup, without its pictures


class Budget:
    """Counts what one document gives as it is read, so that a small file cannot take all time or memory."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._characters = 0
        self._unpacked_bytes = 0

    @property
    def bytes_left(self) -> int:
        return MAX_UNPACKED_MEGABYTES * 1_000_000 - self._unpacked_bytes

    def add_text(self, text: str) -> str:
        self._characters += len(text)
        if self._characters > MAX_TEXT_MEGABYTES * 1_000_000:
            raise CaesuraError(f"{self._name} has over {MAX_TEXT_MEGABYTES} MB of text; attach a part of it.")
        return text

    def add_unpacked(self, size: int) -> None:
        self._unpacked_bytes += size
        if self.bytes_left < 0:
            raise CaesuraError(
                f"{self._name} unpacks to over {MAX_UNPACKED_MEGABYTES} MB; attach a part of it."
            )
