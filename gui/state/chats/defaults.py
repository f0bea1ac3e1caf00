"""The settings that a new chat starts with."""

from backend import Settings, StopKeyword
from backend.chat.fields import last_by_identity
from backend.stops.lists.entries import keyword_from
from gui.state.preferences.preferences import Preferences

DEFAULT_STOPS_KEY = "default_stops"
DEFAULT_AVOID_KEY = "default_avoid"
REASONING_KEY = "reasoning"  # where the user last put the switch, unless that was the model's default


def settings_for_new_chats(preferences: Preferences) -> Settings:
    reasoning = preferences.get(REASONING_KEY)
    return Settings(
        stops=_keywords_from(preferences.get(DEFAULT_STOPS_KEY, ())),
        avoid=_keywords_from(preferences.get(DEFAULT_AVOID_KEY, ())),
        reasoning=None if reasoning is None else bool(reasoning),
    )


@last_by_identity  # the list may hold thousands of keywords, and each is checked as it is made
def _keywords_from(entries: list[object]) -> tuple[StopKeyword, ...]:
    return tuple(map(keyword_from, entries))
