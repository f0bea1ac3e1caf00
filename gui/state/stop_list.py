"""Edits to the open chat's stop keywords. Each raises `CaesuraError` for one that cannot be used."""

from dataclasses import replace
from typing import Any

from backend import CaesuraError, StopKeyword
from backend.stops.notation import visible
from gui.state.chats import Chats
from gui.state.notices import Notice, Notices


class StopList:
    def __init__(self, chats: Chats, notices: Notices) -> None:
        self._chats, self._notices = chats, notices

    @property
    def keywords(self) -> tuple[StopKeyword, ...]:
        return self._chats.current.settings.keywords

    def add(self, text: str) -> None:
        keyword = StopKeyword(text)
        if keyword in self.keywords:
            raise CaesuraError("That keyword is already in the list; type another.")
        self._chats.change_settings(stops=(*self.keywords, keyword))

    def edit(self, index: int, **changes: Any) -> None:
        keywords = list(self.keywords)
        keywords[index] = replace(keywords[index], **changes)
        self._chats.change_settings(stops=keywords)

    def remove(self, index: int) -> None:
        self._chats.collect_edits.emit()
        chat_id, keywords = self._chats.current.id, list(self.keywords)
        removed = keywords.pop(index)
        self._chats.change_settings(stops=keywords)

        def undo() -> None:
            self._chats.open(chat_id)
            self._chats.change_settings(stops=(*self.keywords[:index], removed, *self.keywords[index:]))

        text = f"Removed the keyword “{visible(removed.text)[:60]}”."
        self._notices.show(Notice("keyword", text, action_label="Undo", action=undo))
