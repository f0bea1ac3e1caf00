"""What generation asks of a model that sees. `backend/vision` supplies it."""

from typing import NamedTuple, Protocol

from backend.chat.parts import Image


class Spelled(NamedTuple):
    """A picture as a prompt has it."""

    text: str  # takes the place of the mark: placeholders, and the control tokens around them
    tokens: list[int]  # take the places of those placeholders, in order


class Sight(Protocol):
    mark: str  # what the chat template writes for a picture
    mark_as_text: str  # with what a template would write around it, for a prompt that has no such template
    placeholder: int

    def spelled(self, image: Image) -> Spelled:
        """It is quick, for any thread, and encodes nothing. Raises `CaesuraError` if it is no picture."""

    def close(self) -> None:
        """Lets go of the tower and the embeddings."""
