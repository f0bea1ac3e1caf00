"""The settings that a new chat starts with."""

from dataclasses import replace

from backend import Settings
from backend.chat.fields import last_by_identity
from backend.stops.lists.entries import keyword_from
from gui.state.preferences.preferences import Preferences

DEFAULT_STOPS_KEY = "default_stops"
REASONING_KEY = "reasoning"  # where the user last put the switch, unless that was the model's default


def settings_for_new_chats(preferences: Preferences) -> Settings:
    settings = _settings_with_stops(preferences.get(DEFAULT_STOPS_KEY, ()))
    reasoning = preferences.get(REASONING_KEY)
    return settings if reasoning is None else replace(settings, reasoning=bool(reasoning))


@last_by_identity  # the list may hold thousands of keywords, and each is checked as it is made
def _settings_with_stops(entries: list[object]) -> Settings:
    return Settings(stops=[keyword_from(entry) for entry in entries])
