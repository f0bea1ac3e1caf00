"""Edits to the open chat's stop keywords and end tokens."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from backend import CaesuraError, Message, StopKeyword
from backend.chat.fields import last_by_identity
from backend.chat.settings import TOKEN_ID
from backend.loading.info import ModelInfo
from backend.stops.advice import Adviser
from backend.stops.notation import visible
from gui.state.chats.chats import Chats
from gui.state.keywords.selection import as_written
from gui.state.notices import Notice, Notices

Keywords = tuple[StopKeyword, ...]

KEYWORD_TOPIC = "keyword"
_UNDO_STEPS = 100
_QUOTED_CHARACTERS = 60  # of a keyword, in a notice

# Each row of the editor asks for its warning, and an adviser takes time to build for a long list.
_adviser_for = last_by_identity(Adviser)


class StopList:
    """An edit raises `CaesuraError` for a keyword or a token that cannot be used, and changes nothing."""

    def __init__(self, chats: Chats, notices: Notices) -> None:
        self._chats = chats
        self._notices = notices
        # By chat id: the lists that Undo and Redo lead to, the next one last.
        self._undo_stacks: dict[str, deque[Keywords]] = defaultdict(lambda: deque(maxlen=_UNDO_STEPS))
        self._redo_stacks: dict[str, list[Keywords]] = defaultdict(list)

    @property
    def keywords(self) -> Keywords:
        return self._chats.current.settings.keywords

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stacks.get(self._chats.current.id))

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_stacks.get(self._chats.current.id))

    def warning(self, keyword: StopKeyword, place: int | None = None) -> str:
        """Advice on the keyword at this place in the list, or on one that is about to be added."""
        if place is None:
            place = len(self.keywords)
        return _adviser_for(self.keywords).warning(keyword, place)

    def hits(self) -> Counter[str]:
        """How often each keyword has stopped a reply of this chat, by its text."""
        hits: Counter[str] = Counter()
        if not self.keywords:
            return hits  # which spares going through a long chat
        for message in self._chats.current.tree:
            if message.ending and message.ending.keywords_hit:
                hits.update(message.ending.keywords_hit)
        return hits

    def add(self, keyword: StopKeyword) -> None:
        has_an_equivalent = _adviser_for(self.keywords).is_duplicate(keyword, len(self.keywords))
        if has_an_equivalent or keyword in self.keywords:
            raise CaesuraError("That keyword is already in the list; type another.")
        self.replace_all((*self.keywords, keyword))

    def add_all(self, keywords: Iterable[StopKeyword]) -> int:
        """Adds those that are new, and gives their number."""
        known = set(self.keywords)
        new = [keyword for keyword in dict.fromkeys(keywords) if keyword not in known]
        self.replace_all((*self.keywords, *new))
        return len(new)

    def add_selection(self, selected: str, message: Message) -> None:
        """Makes a keyword of text that is selected in a reply. The outcome is shown, not raised."""
        try:
            keyword = StopKeyword(as_written(selected, message.text))
            self.add(keyword)
        except CaesuraError as error:
            self._notices.show_here(Notice(KEYWORD_TOPIC, str(error), is_error=True))
            return
        text = f"Replies now stop at “{visible(keyword.text)[:_QUOTED_CHARACTERS]}”."
        undo = partial(self.remove_all, {keyword})
        self._notices.show_here(Notice(KEYWORD_TOPIC, text, action_label="Undo", action=undo))

    def edit(self, index: int, **changes: Any) -> None:
        keywords = list(self.keywords)
        keywords[index] = replace(keywords[index], **changes)
        self.replace_all(tuple(keywords))

    def remove(self, index: int) -> None:
        self._chats.collect_edits.emit()
        self.replace_all(self.keywords[:index] + self.keywords[index + 1 :])

    def remove_all(self, unwanted: set[StopKeyword]) -> None:
        self.replace_all(tuple(keyword for keyword in self.keywords if keyword not in unwanted))

    def replace_all(self, keywords: Keywords) -> None:
        """Every edit of the keywords comes through here, as one step for Undo."""
        if keywords == self.keywords:
            return
        chat = self._chats.current
        replace(chat.settings, stops=keywords)  # raises for a list past the limits, before the stacks change
        self._undo_stacks[chat.id].append(self.keywords)
        self._redo_stacks.pop(chat.id, None)
        self._chats.change_settings(stops=keywords)

    def undo(self) -> None:
        self._chats.collect_edits.emit()
        if self.can_undo:
            chat_id = self._chats.current.id
            self._redo_stacks[chat_id].append(self.keywords)
            self._chats.change_settings(stops=self._undo_stacks[chat_id].pop())

    def redo(self) -> None:
        if self.can_redo:
            chat_id = self._chats.current.id
            self._undo_stacks[chat_id].append(self.keywords)
            self._chats.change_settings(stops=self._redo_stacks[chat_id].pop())

    def add_token(self, typed: str, model: ModelInfo | None) -> None:
        """Takes an id, or the spelling of one of the model's special tokens."""
        token = _token_id_of(typed, model)
        if model and token in model.end_tokens:
            raise CaesuraError("That is one of the model's own end tokens, which always apply; type another.")
        if model and model.vocabulary_size and token >= model.vocabulary_size:
            raise CaesuraError(f"This model's ids end at {model.vocabulary_size - 1:,}; type a smaller one.")
        tokens = [*self._chats.current.settings.stop_tokens, token]
        self._chats.change_settings(stop_tokens=list(dict.fromkeys(tokens)))

    def remove_token(self, token: int) -> None:
        tokens = self._chats.current.settings.stop_tokens
        self._chats.change_settings(stop_tokens=[other for other in tokens if other != token])


def _token_id_of(typed: str, model: ModelInfo | None) -> int:
    special_tokens = model.special_tokens if model else {}
    for token, spelling in special_tokens.items():
        if spelling == typed.strip():
            return token
    if not typed.strip().isdecimal():
        raise CaesuraError(
            "The loaded model has no such special token; pick one from the list, or type an id."
        )
    return int(TOKEN_ID.parse(typed) or 0)
