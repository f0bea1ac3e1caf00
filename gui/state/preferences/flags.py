"""The switches that belong to the app and not to a chat, with their defaults."""

from typing import NamedTuple


class Flag(NamedTuple):
    key: str
    default: bool


READ_AHEAD = Flag("read_ahead", default=True)
SHOW_CHATS = Flag("show_chats", default=True)
SHOW_CONTROLS = Flag("show_controls", default=True)
HIGHLIGHT_REPEATS = Flag("highlight_repeats", default=False)
INSPECTOR = Flag("inspector", default=False)
SEARCH_BY_MEANING = Flag("search_by_meaning", default=True)  # with a model that is on disk
ENTER_SENDS = Flag("enter_sends", default=True)
