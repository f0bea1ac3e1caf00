"""Finds the lines of a song or poem that are meant to come back."""

import re
from collections import Counter

_CHORUS = (
    r"(?:chorus(?:es)?|refrains?|estribillo|ritornello|refrão|refrein|refren|refräng|kehrreim|nakarat"
    r"|припев\w*|рефрен\w*|приспів\w*)"
)
_UNSPACED_CHORUS = r"(?:副歌|叠句|サビ(?!た)|リフレイン|후렴구?)"  # no word boundary shows where these end

_ASKS_FOR_REFRAIN = re.compile(
    rf"\b{_CHORUS}\b(?! (from|of)\b)|{_UNSPACED_CHORUS}"
    r"|\b(villanelle|pantoum|triolet|rondeau|litany|anaphora|call.and.response)\b"
    r"|\b(repeat(ed|ing)|recurring) (line|phrase|verse|stanza|sentence)"
    r"|\b(line|phrase|sentence) (that|which) (repeats|recurs|returns|comes back)"
    r"|\b(each|every|all)\b[^.?!]{0,60}\b(with|on|in) the same (\w+ )?(lines?|words|phrase|sentence)\b",
    re.IGNORECASE,
)
_ASKS_FOR_NO_REFRAIN = re.compile(
    rf"\b(no|without|sin|sans|ohne|senza|sem|без) (\w+ )?({_CHORUS}|repeat(ed|ing))",
    re.IGNORECASE,
)
_ASKS_FOR_NEW_REFRAIN = re.compile(
    rf"\b(new|different|another|better|rewrite|reword) (the )?{_CHORUS}"
    r"|\b(a|an|another|new|different) (\w+ ){0,2}(song|poem|ballad|shanty|lullaby)\b",
    re.IGNORECASE,
)

# As in "[Chorus]", "**Final chorus**" and "Refrain 2: and its first line".
_CHORUS_LABEL = re.compile(
    rf"[\W_]*(\w+[ -])?({_CHORUS}|{_UNSPACED_CHORUS}|hook|coro)( \w{{1,2}})?\s*([:：*(\])）】]|$)",
    re.IGNORECASE,
)
_OTHER_LABEL = re.compile(
    r"\s*[\[【#]|\W*((verse|bridge|outro)( \w+)?|\w+ ?\d+)([:：*)]|\s*$)", re.IGNORECASE
)


class ChorusTracker:
    """A chorus runs from its label to the next blank line or label."""

    def __init__(self) -> None:
        self.has_seen_label = False
        self._in_chorus = False
        self._has_words = False  # a blank line may come between the label and the words

    def covers(self, unfinished_line: str) -> bool:
        return self._in_chorus or _CHORUS_LABEL.match(unfinished_line) is not None

    def read_line(self, line: str) -> bool:
        """Gives whether the line belongs to a chorus."""
        if label := _CHORUS_LABEL.match(line):
            self.has_seen_label = True
            self._in_chorus = True
            self._has_words = any(map(str.isalpha, line[label.end() :]))
        elif _OTHER_LABEL.match(line):
            self._in_chorus = False
        elif line.strip():
            self._has_words = True
        elif self._has_words:
            self._in_chorus = False
        return self._in_chorus


def asks_for_refrain(request: str) -> bool:
    return bool(_ASKS_FOR_REFRAIN.search(request)) and not _ASKS_FOR_NO_REFRAIN.search(request)


def asks_for_new_refrain(request: str) -> bool:
    """Then the refrains of earlier replies are not wanted again."""
    return bool(_ASKS_FOR_NEW_REFRAIN.search(request) or _ASKS_FOR_NO_REFRAIN.search(request))


def refrain_lines(lines: list[str], was_asked_for: bool) -> set[str]:
    """Those under a chorus's label. Without any, those that come twice, if a refrain was asked for."""
    chorus = ChorusTracker()
    labelled = {line for line in lines if chorus.read_line(line)}
    if labelled or not was_asked_for:
        return labelled

    uses = Counter(_letters_of(line) for line in lines)
    return {line for line in lines if _letters_of(line) and uses[_letters_of(line)] > 1}


def _letters_of(line: str) -> str:
    return "".join(filter(str.isalpha, line.casefold()))
