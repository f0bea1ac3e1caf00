"""The penalty for each step."""

from backend.chat.settings import Strength
from backend.engines.protocol import Penalty
from backend.generation.grammar import OutputGrammar
from backend.generation.known_grammars import DEFAULT_GRAMMAR
from backend.generation.repetition.draft import Draft, DraftMark
from backend.generation.repetition.phrases import Phrases, phrases_ending
from backend.generation.repetition.reader import Reading, read_text
from backend.generation.repetition.spared import spared_triples, wants_refrain
from backend.generation.repetition.spelling import spellings_of
from backend.generation.repetition.strength import STRENGTH_FACTORS
from backend.generation.vocabulary import Vocabulary

# What a word loses for extending a repeated run of this many words. Each further use of a short run adds
# as much again, so that a stock phrase is turned away at its start and not broken off at its end.
_PENALTIES = {1: 1.0, 2: 1.5, 3: 6.0, 4: 10.0, 5: 13.0}
_SHORT_RUN = 2
_MOST_USES = 4
_LOOP_PENALTY = 14.0
# Grammar often allows only one small word, so part of the penalty waits for the next large one.
_SMALL_WORD_SHARE = 0.6


class RepetitionGuard:
    """Lowers the first token of a word that would extend a phrase which the assistant has written before."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        replies: list[str],
        user_texts: list[str],
        strength: Strength = "normal",
        grammar: OutputGrammar = DEFAULT_GRAMMAR,
        expects_json: bool = False,
    ) -> None:
        """The last of `user_texts` is the message that is being answered."""
        self._spellings = spellings_of(vocabulary)
        self._strength = STRENGTH_FACTORS[strength]
        self._reasoning_ends = {closing.encode() for closing in grammar.closings}
        self._expects_json = expects_json
        self._wants_refrain = bool(user_texts) and wants_refrain(user_texts[-1])

        readings = [read_text(reply, vocabulary) for reply in replies]
        self._spared = spared_triples(vocabulary, replies, readings, user_texts)
        self._earlier_phrases = _phrases_in(readings)

        self._draft = Draft(expects_json)
        self._marks: list[tuple[Draft, DraftMark]] = []  # before each token that was accepted

    def accept(self, token: int) -> None:
        self._marks.append((self._draft, self._draft.mark()))
        token_bytes = self._spellings.bytes_of(token)
        if token_bytes.strip() in self._reasoning_ends:
            self._draft = Draft(self._expects_json)  # the answer may say what the reasoning found
        else:
            self._draft.add(token_bytes)

    def take_back(self, count: int) -> None:
        for _ in range(count):
            self._draft, mark = self._marks.pop()
            self._draft.rewind(mark)

    def penalty(self) -> Penalty:
        words = self._draft.reader.words
        pending = self._draft.reader.characters.pending
        loop = self._draft.loop

        amounts = {}
        for head, amount in self._repeating_words().items():
            for token, text in self._spellings.tokens_for(head, pending):
                if words.starts_word(text):
                    amounts[token] = amount * self._strength

        if loop.next_in_loop:
            for token, text in self._spellings.tokens_for(loop.next_in_loop, pending):
                is_inside_word = text[:1].isalpha() and not words.starts_word(text)
                if loop.is_stuck or not is_inside_word:
                    amounts[token] = _LOOP_PENALTY * max(1, self._strength)
        return Penalty(amounts)

    def _repeating_words(self) -> dict[str, float]:
        """What each word that would repeat a phrase loses, by the key of its first token."""
        has_looped = self._draft.loop.has_looped
        run = self._draft.reader.words.run
        amounts: dict[str, float] = {}
        for known in self._phrases_to_avoid():
            for phrase in phrases_ending(run):
                for (head, is_small), uses in known.followers.get(phrase, {}).items():
                    if has_looped or (*run[-2:], head) not in self._spared:
                        amount = _amount(len(phrase), is_small, uses)
                        amounts[head] = max(amount, amounts.get(head, 0))
        return amounts

    def _phrases_to_avoid(self) -> list[Phrases]:
        draft = self._draft
        if draft.loop.has_looped:  # after a loop, nothing is spared
            return [self._earlier_phrases, draft.phrases]
        if draft.reader.in_code_or_data:
            return []

        # Until a label shows which lines are the refrain, any of them may be.
        may_be_refrain = self._wants_refrain and not draft.chorus.has_seen_label
        if may_be_refrain or draft.chorus.covers(draft.reader.line):
            return [self._earlier_phrases]
        return [self._earlier_phrases, draft.phrases]


def _phrases_in(replies: list[Reading]) -> Phrases:
    phrases = Phrases()
    for reply in replies:
        for line, words in reply:
            for word in words:
                phrases.add(word)
            phrases.end_line(may_be_copied=line.is_data)
    return phrases


def _amount(phrase_length: int, is_small: bool, uses: int) -> float:
    """What a word loses that has followed a phrase `uses` times."""
    amount = _PENALTIES[phrase_length]
    if is_small:
        amount *= _SMALL_WORD_SHARE
    if phrase_length == 1:  # the word would open the reply, and one earlier use is no habit yet
        uses -= 1
    if phrase_length <= _SHORT_RUN:
        amount *= min(uses, _MOST_USES)
    return amount
