"""Decides which documents go into a prompt whole, and brings passages of the others (docs/long-documents.md).

The decision never depends on the question's words. So the earlier turns read the same each time, and stay in
the cache, while the passages go with the last question alone.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from backend.chat.chat import Chat
from backend.chat.events import Excerpts, Passage
from backend.chat.message import Message
from backend.chat.parts import Attachment
from backend.chat.settings import Settings
from backend.documents.names import folder_of
from backend.errors import PromptTooLongError
from backend.generation.cutting import Cut, summary_room
from backend.generation.request import Request, request_in
from backend.retrieval.library import library
from backend.retrieval.quoting import only_naming, with_passages

CPU_PASSAGE_TOKENS = 2_000  # they are read anew for each question, which takes a CPU seconds
FAST_PASSAGE_TOKENS = 8_000  # on a GPU or a server

# Shares of the context.
_FOR_PASSAGES = 0.5
_FOR_REPLY = 0.25
_FOR_SMALL_DOCUMENTS = 0.25  # which stay whole beside a long one in the same message
_MOST_REPLY_TOKENS = 1_024
_REMARK_TOKENS = 40  # what introduces the passages
_CHARACTERS_COUNTED_AT_ONCE = 40_000
_CLEARLY_MORE = 1.05  # counting a text in pieces is not exact


class PromptSize(NamedTuple):
    tokens: int
    cut: Cut


@dataclass(frozen=True)
class DocumentPlan:
    in_parts: tuple[Attachment, ...] = ()  # every other document goes in whole
    passage_tokens: int = 0  # the most that their passages take


class TokenCounts:
    """Counts a document's tokens once, and no further than is needed."""

    def __init__(self) -> None:
        self._counted: WeakKeyDictionary[Attachment, tuple[int, int]] = WeakKeyDictionary()

    def up_to(self, limit: float, document: Attachment, count_tokens: Callable[[str], int]) -> int:
        """The count, or some number above `limit`."""
        characters, tokens = self._counted.get(document, (0, 0))
        while characters < len(document.text) and tokens <= limit:
            tokens += count_tokens(document.text[characters : characters + _CHARACTERS_COUNTED_AT_ONCE])
            characters += _CHARACTERS_COUNTED_AT_ONCE
        self._counted[document] = (characters, tokens)
        return tokens


@dataclass(frozen=True)
class Ruler:
    """What a model has to tell about sizes."""

    count_tokens: Callable[[str], int]
    measure: Callable[[Request], PromptSize | None]  # None if the request does not fit
    counts: TokenCounts
    is_on_cpu: bool


class DocumentFitter:
    """Makes the requests for a reply to `history`. `settings` have the model's defaults filled in."""

    def __init__(
        self, ruler: Ruler, chat: Chat, history: Sequence[Message], settings: Settings, raw: bool = False
    ) -> None:
        self._ruler = ruler
        self._chat = chat
        self._history = history
        self._settings = settings
        self._raw = raw
        self._context = settings.context_length or 0
        questions = [place for place, message in enumerate(history) if message.role == "user"]
        self._question = questions[-1] if questions else 0
        self._in_parts: dict[int, set[Attachment]] = {
            place: set() for place, message in enumerate(history) if message.attachments and questions
        }
        self._room = 0
        if self._in_parts:
            self._settle()

    @property
    def plan(self) -> DocumentPlan:
        return DocumentPlan(self._documents_in_parts(), self._room)

    def messages(self, excerpts: Sequence[Excerpts] = ()) -> list[Message]:
        """The history as the model gets it."""
        messages = list(self._history)
        for place, documents in self._in_parts.items():
            messages[place] = only_naming(messages[place], documents)
        if excerpts:
            messages[self._question] = with_passages(messages[self._question], excerpts)
        return messages

    def placeholder(self) -> tuple[Excerpts, ...]:
        """As large as the passages may be, for measuring a prompt without looking any up."""
        if not self._room:
            return ()
        word = " the"
        count = self._room * 100 // max(1, self._ruler.count_tokens(word * 100))
        return (Excerpts(document="", passages=(Passage(text=word * count),)),)

    def excerpts(self, earlier: tuple[Excerpts, ...] = ()) -> tuple[Excerpts, ...]:
        """`earlier` are those that this question was given before. They stay if they still can."""
        from backend.retrieval.question import Question

        documents = self._documents_in_parts()
        names = [document.name for document in documents]
        if not documents:
            return ()
        if names == [each.document for each in earlier] and self._measure(self.messages(earlier)):
            return earlier
        if not self._room:
            return tuple(Excerpts(document=name) for name in names)
        question = Question.ending(self._history[: self._question + 1])
        return library.look_up(documents, question, self._room, self._ruler.count_tokens)

    def check_room(self, excerpts: Sequence[Excerpts]) -> None:
        """Refuses a new message whose documents the model would get nothing of."""
        last = len(self._history) - 1
        gets_nothing = not any(each.passages for each in excerpts)
        if excerpts and gets_nothing and self._in_parts.get(last) and not self._whole_in(last):
            raise PromptTooLongError(
                f"This message does not fit the context of {self._context:,} tokens, even with one passage "
                "of what is attached; shorten it or raise the context length."
            )

    def _settle(self) -> None:
        """Each round takes more documents out of their messages, until those that are left all fit."""
        for place in self._in_parts:
            if self._is_surely_too_long(self._history[place].attachments):
                self._in_parts[place] = self._all_but_small_ones(self._history[place].attachments)

        while True:
            self._room = self._room_for_passages()
            if not any(map(self._whole_in, self._in_parts)):
                return
            size = self._measure(self.messages(self.placeholder()))
            has_changed = self._take_from_dropped(size.cut) if size else self._take_from_staying()
            if not has_changed:
                return

    def _take_from_dropped(self, cut: Cut) -> bool:
        """Without its documents, such a message can often stay after all."""
        dropped = [place for place in self._in_parts if place < cut.first and place not in cut.kept]
        losing = [place for place in dropped if self._whole_in(place)]
        for place in losing:
            self._in_parts[place].update(self._history[place].attachments)
        return bool(losing)

    def _take_from_staying(self) -> bool:
        """For a prompt that no cut makes fit. The question's documents give way before pinned ones."""
        for place in reversed(self._in_parts):
            whole = self._whole_in(place)
            if whole and self._stays(place):
                self._in_parts[place].update(self._all_but_small_ones(whole) or whole)
                return True
        return False

    def _room_for_passages(self) -> int:
        if not self._documents_in_parts():
            return 0
        staying = [message for place, message in enumerate(self.messages()) if self._stays(place)]
        size = self._measure(staying)
        if size is None:
            return 0
        reply = min(self._settings.max_tokens or _MOST_REPLY_TOKENS, _MOST_REPLY_TOKENS)
        summary = self._chat.summary.text if self._chat.summary else ""
        free = self._context - size.tokens - min(reply, self._context * _FOR_REPLY) - _REMARK_TOKENS
        free -= min(self._ruler.count_tokens(summary), summary_room(self._context))
        most = CPU_PASSAGE_TOKENS if self._ruler.is_on_cpu else FAST_PASSAGE_TOKENS
        return max(0, int(min(free, self._context * _FOR_PASSAGES, most)))

    def _is_surely_too_long(self, documents: Sequence[Attachment]) -> bool:
        left = self._context * _CLEARLY_MORE
        for document in documents:
            left -= self._tokens_up_to(left, document)
            if left < 0:
                return True
        return False

    def _all_but_small_ones(self, documents: Sequence[Attachment]) -> set[Attachment]:
        """A folder's files share one fate, as its shortest are no likelier to matter than the others."""
        in_parts = set(documents)
        left = self._context * _FOR_SMALL_DOCUMENTS
        lone = [document for document in documents if not folder_of(document.name)]
        for document in sorted(lone, key=lambda document: len(document.text)):
            left -= self._tokens_up_to(left, document)
            if left >= 0:
                in_parts.discard(document)
        return in_parts

    def _documents_in_parts(self) -> tuple[Attachment, ...]:
        """Each once, and none that another message has whole."""
        whole = {document for place in self._in_parts for document in self._whole_in(place)}
        attached = (document for place in self._in_parts for document in self._history[place].attachments)
        return tuple(document for document in dict.fromkeys(attached) if document not in whole)

    def _whole_in(self, place: int) -> list[Attachment]:
        attachments = self._history[place].attachments
        return [document for document in attachments if document not in self._in_parts[place]]

    def _stays(self, place: int) -> bool:
        return place >= self._question or self._history[place].id in self._chat.pinned_ids

    def _tokens_up_to(self, limit: float, document: Attachment) -> int:
        return self._ruler.counts.up_to(limit, document, self._ruler.count_tokens)

    def _measure(self, messages: list[Message]) -> PromptSize | None:
        return self._ruler.measure(request_in(self._chat, messages, self._settings, self._raw))
