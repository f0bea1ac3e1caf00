"""The settings that a new chat starts with."""

from backend import Settings
from backend.chat.fields import last_by_identity
from backend.stops.lists.entries import keyword_from
from gui.state.preferences.preferences import Preferences

DEFAULT_STOPS_KEY = "default_stops"


def settings_for_new_chats(preferences: Preferences) -> Settings:
    return _settings_with_stops(preferences.get(DEFAULT_STOPS_KEY, ()))


@last_by_identity  # the list may hold thousands of keywords, and each is checked as it is made
def _settings_with_stops(entries: list[object]) -> Settings:
    return Settings(stops=[keyword_from(entry) for entry in entries])
