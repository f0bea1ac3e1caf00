"""Finds the way round an avoided phrase: where to go back to, and what to ban there."""

from dataclasses import replace

from backend.chat.events import Detour, Finished
from backend.generation.steering.lookahead import Lookahead
from backend.generation.steering.reading import Found
from backend.generation.token_writer import TokenWriter

SPARE_TOKENS = 6  # so many stay unshown before a possible phrase, to have somewhere to go back to
# These are odds, as `Choice` explains them.
_LIKELY = 0.02  # below this, the model would rather have begun the sentence in another way
_HOPELESS = 1e-6
_STEP_BACK = 0.7  # where no place has a likely token, each one further back counts this much less
_NEARLY_AS_GOOD = 0.5  # and the draw is among the tokens that have this share of the best one's odds
_MOST_TOKENS_IN_VAIN = 500  # taken back since the reply last moved on


class Avoider:
    def __init__(self, writer: TokenWriter, earlier: Finished | None) -> None:
        """`earlier` is how the reply ended before it was continued."""
        self.rewinds = earlier.avoided if earlier else 0
        self.detours = list(earlier.detours) if earlier else []
        self._writer = writer
        self._tokens_in_vain = 0

    def note_progress(self) -> None:
        self._tokens_in_vain = 0

    def go_round(self, found: Found, lookahead: Lookahead) -> int | None:
        """Bans a held token at its place, and gives its index. None means that there is no way round."""
        start = lookahead.index_of(found.part, found.start)
        odds = self._odds_back_from(start, found, lookahead)
        if not odds or self._tokens_in_vain > _MOST_TOKENS_IN_VAIN:
            self._note_detour(found, lookahead.length_before(start, found.part))
            return None

        likely = [index for index in odds if odds[index] >= _LIKELY]
        index = (
            likely[0] if likely else max(odds, key=lambda index: odds[index] * _STEP_BACK ** (start - index))
        )
        least_odds = _LIKELY if likely else odds[index] * _NEARLY_AS_GOOD
        choice = self._writer.choices[self._writer.settled + index]
        choice.ban(self._unwanted_at(index, found, lookahead), least_odds)

        self.rewinds += 1
        self._tokens_in_vain += len(lookahead) - index
        self._note_detour(found, lookahead.length_before(index, found.part))
        return index

    def _odds_back_from(self, start: int, found: Found, lookahead: Lookahead) -> dict[int, float]:
        """Those of the best other token at each held place, from `start` back to the first likely one."""
        odds = {}
        least_odds = _HOPELESS
        for index in reversed(range(min(start + 1, len(lookahead)))):
            choice = self._writer.choices[self._writer.settled + index]
            best = choice.best_odds_without(self._unwanted_at(index, found, lookahead))
            if best == 0:  # a schema leaves no choice here, and will hardly do so after an odd turn either
                least_odds = _LIKELY
            if best >= least_odds:
                odds[index] = best
            if best >= _LIKELY:
                break
        return odds

    def _unwanted_at(self, index: int, found: Found, lookahead: Lookahead) -> set[int]:
        """The token that stands there. Nor is markup a way round, or ending before anything is said."""
        writer = self._writer
        markup = writer.vocabulary.control.keys()
        may_end = found.part == "answer" and lookahead.length_before(index, "answer") > 0
        unwanted = markup - writer.end_tokens if may_end else markup | writer.end_tokens
        if found.part == "answer" and writer.settings.schema is not None:
            unwanted |= writer.vocabulary.blank_tokens  # in JSON, white space only puts the phrase off
        return unwanted | {writer.tokens[writer.settled + index]}

    def _note_detour(self, found: Found, position: int) -> None:
        """Earlier detours in the text that is now taken back move to this place."""
        in_reasoning = found.part == "reasoning"
        latest = Detour(
            position=position, in_reasoning=in_reasoning, phrase=found.phrase.text, matched=found.matched
        )
        here = [latest]
        detours = self.detours
        while detours and detours[-1].in_reasoning == in_reasoning and detours[-1].position >= position:
            here.append(replace(detours.pop(), position=position))
        detours.extend(reversed(dict.fromkeys(here)))
