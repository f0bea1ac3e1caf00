"""What iterating a reply yields."""

from dataclasses import dataclass
from enum import StrEnum

from backend.chat.parts import Attachment, ToolCall, checksum_of
from backend.stops.keyword import StopHit


class FinishReason(StrEnum):
    KEYWORD = "keyword"
    END_OF_TURN = "end_of_turn"
    TOOL_CALLS = "tool_calls"  # the model ended its turn, and waits for the results of its calls
    LENGTH = "length"
    CONTEXT_FULL = "context_full"
    NO_WAY_ROUND = "no_way_round"  # the model could not go on without an avoided phrase
    CANCELLED = "cancelled"
    ERROR = "error"


@dataclass(frozen=True)
class PromptProgress:
    """`done` of the `total` prompt tokens that were not in the cache have been read."""

    done: int
    total: int
    dropped_messages: int = 0
    at_picture: bool = False  # the step that follows looks at a picture, which can take a while


@dataclass(frozen=True)
class Reasoning:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class CallBegun:
    """The model has begun a tool call. Its arguments may take a while, and come whole with `Called`."""


@dataclass(frozen=True)
class Called:
    """A call that the end of the reply cut short comes too, with its arguments as far as they got."""

    call: ToolCall


@dataclass(frozen=True, slots=True)
class TokenScore:
    utf8: bytes  # it may hold only a part of a character
    logprob: float  # the model's own, before temperature and penalties


@dataclass(frozen=True)
class Scored:
    """A token of the answer, if the request asks for `logprobs`. It comes before the token's text."""

    token: TokenScore
    likeliest: tuple[TokenScore, ...]  # at its place, best first


@dataclass(frozen=True)
class Retracted:
    """The message's reasoning and text so far were told apart wrongly. They are void, and come again."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Detour:
    """A place at which the model was steered away from an avoided phrase."""

    position: int  # where the other wording begins, in characters of the answer or of the reasoning
    in_reasoning: bool = False
    phrase: str  # as it is listed
    matched: str  # as the model had written it


@dataclass(frozen=True, kw_only=True, slots=True)
class Passage:
    text: str
    first_page: int | None = None  # from 1; None if the document has no pages
    last_page: int | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Excerpts:
    """What the model was given of a document that did not fit in its message: nothing, parts or all."""

    document: str  # its name
    passages: tuple[Passage, ...] = ()  # in the document's order
    checksum: int | None = None  # of its text, as another document may have the same name
    is_whole: bool = False  # its one passage is all of it

    @classmethod
    def of(cls, document: Attachment, passages: tuple[Passage, ...] = ()) -> "Excerpts":
        is_whole = len(passages) == 1 and passages[0].text.strip() == document.text.strip()
        checksum = checksum_of(document)
        return cls(document=document.name, passages=passages, checksum=checksum, is_whole=is_whole)

    def is_of(self, document: Attachment) -> bool:
        return self.document == document.name and self.checksum in (None, checksum_of(document))


@dataclass(frozen=True, kw_only=True, slots=True)
class Finished:
    """Always the last event. It is also stored with the reply, as `Message.ending`."""

    reason: FinishReason
    hit: StopHit | None = None
    after_hit: str = ""  # what the model had written beyond the match, for continuing
    taken_back: int = 0  # characters at the end of a continued reply that turned out to start this hit
    passed: tuple[str, ...] = ()  # the keywords at which it stopped before it was continued
    in_thought: bool = False  # it ended before its reasoning did
    avoided: int = 0  # how often it went back from an avoided phrase
    detours: tuple[Detour, ...] = ()  # in the order of the text; one can stand for several of those times
    reasoning_seconds: float | None = None
    error: str | None = None
    prompt_tokens: int = 0
    cached_tokens: int = 0  # of the prompt's, those that were in the cache and so were not read again
    reply_tokens: int = 0
    dropped_messages: int = 0
    kept_messages: tuple[int, ...] = ()  # the places on the branch of those that stayed among the dropped
    missed_messages: tuple[int, ...] = ()  # the places of those that were deleted then, and are back
    used_summary: bool = False  # the chat's summary stood in for dropped ones
    summary_gave_way: bool = False  # it would have, but there was no room for it
    without_pictures: bool = False  # the model was told only the names of the prompt's pictures
    excerpts: tuple[Excerpts, ...] = ()  # any other document in the prompt's messages went in whole
    first_token_seconds: float | None = None
    tokens_per_second: float | None = None
    engine: str = ""

    @property
    def keywords_hit(self) -> tuple[str, ...]:
        return (*self.passed, self.hit.keyword.text) if self.hit else self.passed


Event = PromptProgress | Reasoning | Text | CallBegun | Called | Scored | Retracted | Finished
