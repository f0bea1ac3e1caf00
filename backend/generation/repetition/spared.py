"""Works out from the conversation which wording the next reply may copy."""

from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest

from backend.generation.repetition.complaints import complaints_in, without_complaints
from backend.generation.repetition.reader import Line, Reading, read_text
from backend.generation.repetition.refrains import asks_for_new_refrain, asks_for_refrain, refrain_lines
from backend.generation.repetition.requests import (
    addressed_part,
    has_use_for_quoted_words,
    quotation_asked_about,
    wants_all_again,
)
from backend.generation.repetition.words import START, Run, Word
from backend.generation.vocabulary import Vocabulary

_HABIT = 2  # replies with the same wording


class SparedWording:
    """A set of triples, each of two words and the head of a third. A later message overrules an earlier."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.triples: set[Run] = set()
        self._vocabulary = vocabulary
        self._replies_with: Counter[Run] = Counter()  # how many replies have each triple
        self._refrains: set[Run] = set()
        self._last_reply: Reading = []
        self._last_reply_has_refrain = False
        self._refrain_was_asked_for = False

    def add_reply(self, reply: Reading) -> None:
        self._replies_with.update(_triples_in(reply))
        self._last_reply = reply

        refrain = refrain_lines([line.text for line, _ in reply], self._refrain_was_asked_for)
        self._last_reply_has_refrain = bool(refrain)
        self._refrains |= _triples_in((line, words) for line, words in reply if line.text in refrain)

    def add_message(self, message: str) -> None:
        """The user's own words are spared, but not those that they are tired of."""
        self.triples |= self._own_words_in(message)
        self._withdraw_what_is_complained_of(message)
        self._refrain_was_asked_for |= wants_refrain(message)

    def add_request(self, request: str, last_reply: str) -> None:
        """For the message that is being answered, which can also ask for words of earlier replies."""
        if wants_all_again(request):
            self.triples.update(self._replies_with)
        self.triples |= self._triples_of(quotation_asked_about(request, last_reply))
        self.triples |= self._refrains_for(request)
        self.add_message(request)

    def _own_words_in(self, message: str) -> set[Run]:
        triples = self._triples_of(message)
        if complaints_in(addressed_part(message)):
            return {triple for triple in triples if triple not in self._replies_with}
        if has_use_for_quoted_words(message):
            return triples
        # In any language, someone who echoes a habit of the assistant's is unlikely to want more of it.
        return {triple for triple in triples if self._replies_with[triple] < _HABIT}

    def _withdraw_what_is_complained_of(self, message: str) -> None:
        for complaint in complaints_in(message, follows_reply=bool(self._last_reply)):
            unwanted = self._triples_of(complaint)
            self.triples -= unwanted
            self._refrains -= unwanted

    def _refrains_for(self, request: str) -> set[Run]:
        addressed = addressed_part(request)
        if asks_for_new_refrain(addressed) or any(map(asks_for_refrain, complaints_in(addressed))):
            return set()
        if wants_refrain(request) and not self._last_reply_has_refrain:
            return self._refrains | _triples_in(self._last_reply)  # any part of it may be the chorus
        return self._refrains

    def _triples_of(self, text: str) -> set[Run]:
        return _triples_in(read_text(text, self._vocabulary))


def spared_triples(
    vocabulary: Vocabulary, replies: list[str], readings: list[Reading], user_texts: list[str]
) -> set[Run]:
    """`readings` are those of the replies. Counted from the end, each of the user's texts follows a reply."""
    spared = SparedWording(vocabulary)
    *messages, request = user_texts or [""]
    exchanges = list(zip_longest(reversed(messages), reversed(readings)))
    for message, reply in reversed(exchanges):
        if message:
            spared.add_message(message)
        if reply:
            spared.add_reply(reply)
    spared.add_request(request, replies[-1] if replies else "")
    return spared.triples


def wants_refrain(message: str) -> bool:
    return asks_for_refrain(without_complaints(addressed_part(message)))


def _triples_in(lines: Iterable[tuple[Line, list[Word]]]) -> set[Run]:
    triples: set[Run] = set()
    for _, words in lines:
        for word in words:
            triples.add((*word.before[-2:], word.head))
            triples.add((START, *word.before[-1:], word.head))  # a reply may open with any two
    return triples
