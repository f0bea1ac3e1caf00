"""The switches that belong to the app and not to a chat, with their defaults."""

from typing import NamedTuple


class Flag(NamedTuple):
    key: str
    default: bool


READ_AHEAD = Flag("read_ahead", True)
SHOW_CHATS = Flag("show_chats", True)
SHOW_CONTROLS = Flag("show_controls", True)
HIGHLIGHT_REPEATS = Flag("highlight_repeats", False)
INSPECTOR = Flag("inspector", False)
ENTER_SENDS = Flag("enter_sends", True)
