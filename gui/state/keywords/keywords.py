"""Edits to the open chat's stop keywords. Each raises `CaesuraError` for one that cannot be used."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import regex

from backend import CaesuraError, Message, StopKeyword
from backend.chat.fields import last_by_identity
from backend.chat.settings import TOKEN_ID
from backend.loading.info import ModelInfo
from backend.stops.advice import Adviser
from backend.stops.notation import visible
from gui.state.chats.chats import Chats
from gui.state.notices import Notice, Notices

Keywords = tuple[StopKeyword, ...]
_UNDO_STEPS = 100
_adviser_for = last_by_identity(Adviser)


class StopList:
    def __init__(self, chats: Chats, notices: Notices) -> None:
        self._chats = chats
        self._notices = notices
        self._undone: dict[str, list[Keywords]] = defaultdict(list)
        self._history: dict[str, deque[Keywords]] = defaultdict(lambda: deque(maxlen=_UNDO_STEPS))

    @property
    def keywords(self) -> Keywords:
        return self._chats.current.settings.keywords

    @property
    def can_undo(self) -> bool:
        return bool(self._history.get(self._chats.current.id))

    @property
    def can_redo(self) -> bool:
        return bool(self._undone.get(self._chats.current.id))

    def warning(self, keyword: StopKeyword, place: int | None = None) -> str:
        """Without a place, for a keyword that is not in the list yet."""
        return _adviser_for(self.keywords).warning(keyword, len(self.keywords) if place is None else place)

    def hits(self) -> Counter[str]:
        """How often each keyword has stopped a reply of this chat, by its text."""
        endings = [message.ending for message in self._chats.current.tree] if self.keywords else []
        return Counter(text for ending in endings if ending for text in ending.keywords_hit)

    def add(self, keyword: StopKeyword) -> None:
        if _adviser_for(self.keywords).is_duplicate(keyword, len(self.keywords)) or not self.add_all(
            [keyword]
        ):
            raise CaesuraError("That keyword is already in the list; type another.")

    def add_all(self, keywords: Iterable[StopKeyword]) -> int:
        """Gives how many were new."""
        known = set(self.keywords)
        new = [keyword for keyword in dict.fromkeys(keywords) if keyword not in known]
        self.replace_all((*self.keywords, *new))
        return len(new)

    def add_selection(self, selected: str, message: Message) -> None:
        try:
            self.add(keyword := StopKeyword(_as_written(selected, message.text)))
        except CaesuraError as error:
            self._notices.show_here(Notice("keyword", str(error), is_error=True))
            return

        def undo() -> None:
            self.replace_all(tuple(other for other in self.keywords if other != keyword))

        text = f"Replies now stop at “{visible(keyword.text)[:60]}”."
        self._notices.show_here(Notice("keyword", text, action_label="Undo", action=undo))

    def edit(self, index: int, **changes: Any) -> None:
        keywords = list(self.keywords)
        keywords[index] = replace(keywords[index], **changes)
        self.replace_all(tuple(keywords))

    def remove(self, index: int) -> None:
        self._chats.collect_edits.emit()
        self.replace_all(self.keywords[:index] + self.keywords[index + 1 :])

    def replace_all(self, keywords: Keywords) -> None:
        chat = self._chats.current
        before = self.keywords
        if keywords != before:
            replace(chat.settings, stops=keywords)  # a list past the limits must not enter the history
            self._history[chat.id].append(before)
            self._undone.pop(chat.id, None)
            self._chats.change_settings(stops=keywords)

    def undo(self) -> None:
        self._chats.collect_edits.emit()
        if self.can_undo:
            self._undone[self._chats.current.id].append(self.keywords)
            self._chats.change_settings(stops=self._history[self._chats.current.id].pop())

    def redo(self) -> None:
        if self.can_redo:
            self._history[self._chats.current.id].append(self.keywords)
            self._chats.change_settings(stops=self._undone[self._chats.current.id].pop())

    def add_token(self, typed: str, model: ModelInfo | None) -> None:
        """Takes an id, or the spelling of one of the model's special tokens."""
        spellings = model.special_tokens if model else {}
        token = next((token for token, spelling in spellings.items() if spelling == typed.strip()), None)
        if token is None and not typed.strip().isdecimal():
            raise CaesuraError(
                "The loaded model has no such special token; pick one from the list, or type an id."
            )
        token = int(TOKEN_ID.parse(typed) or 0) if token is None else token
        if model and token in model.end_tokens:
            raise CaesuraError("That is one of the model's own end tokens, which always apply; type another.")
        if model and token >= model.vocabulary_size > 0:
            raise CaesuraError(f"This model's ids end at {model.vocabulary_size - 1:,}; type a smaller one.")
        self._chats.change_settings(
            stop_tokens=dict.fromkeys([*self._chats.current.settings.stop_tokens, token])
        )

    def remove_token(self, token: int) -> None:
        tokens = self._chats.current.settings.stop_tokens
        self._chats.change_settings(stop_tokens=[other for other in tokens if other != token])


def _as_written(selected: str, source: str) -> str:
    """What is selected is rendered Markdown, and a keyword must match the marks that the model wrote too."""
    selected = selected.strip(" \t")
    if selected in source or len(selected) > 1000:
        return selected
    parts = (
        r"[\s>#*+-]+" if not part.strip(" \t\n•") else regex.escape(part)
        for part in regex.findall(r"[\s•]+|.", selected)
    )
    try:
        found = regex.search(r"[*_`~\\]*".join(parts), source, timeout=0.2)
    except TimeoutError:
        found = None
    return found[0] if found else selected
