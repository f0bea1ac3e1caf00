"""Guesses the next tokens from text seen before, and has the engine check several in one step.

Every token is still sampled from the model's own logits, one at a time, so a guess changes how
fast a reply comes, and its distribution only by rounding.
"""

from collections import deque

from backend.engines.protocol import DraftChecker, Logits, needs_passing_marks

LONGEST_DRAFT = 11
_NGRAM_SIZES = (4, 2)  # how many of the latest tokens to look for in the earlier text, the surer size first
_LONGEST_MATCH = 8  # longer matches share the statistics of this length
# What one more token adds to a step, as a share of a step with one token.
_TOKEN_COST = 0.2
# What a draft adds on a recurrent state, in the same unit: a copy of the state, and going back to it.
_MARK_COST = 0.3
# Before any evidence, a guess after a match of n tokens is taken to be right n / (n + 4) of the time.
_DOUBT = 4
_PRIOR_WEIGHT = 4  # that assumption counts as much as this many guesses
_DECAY = 0.97  # with each guess, the earlier ones count this much less


class Guesser:
    """Prompt lookup: where the latest tokens have occurred before, it guesses what followed them then.

    It learns how often its guesses are right, also from those that were never sent to the engine.
    """

    def __init__(self, tokens: list[int]) -> None:
        self._tokens: list[int] = []
        self._position_after: dict[tuple[int, ...], int] = {}  # for the last occurrence of each n-gram
        self._source = 0  # the position from which the guess is copied
        self._match = 0  # how many tokens before that position agree with the latest
        self._right = [0.0] * (_LONGEST_MATCH + 1)  # by the length of the match
        self._tried = [0.0] * (_LONGEST_MATCH + 1)
        for token in tokens:
            self._index(token)

    def accept(self, token: int) -> None:
        match = self._match
        is_right = match > 0 and self._tokens[self._source] == token
        self._right[match] = self._right[match] * _DECAY + is_right
        self._tried[match] = self._tried[match] * _DECAY + 1

        self._index(token)
        if is_right:
            self._source += 1
            self._match = min(match + 1, _LONGEST_MATCH)
        else:
            self._source = self._find_source()
            self._match = self._match_before(self._source)

    def draft(self, most: int, fixed_cost: float) -> list[int]:
        """The guess, cut to the length that promises the most tokens for the time. That may be none."""
        if not self._match:
            return []
        guess = self._tokens[self._source : self._source + most]
        best_length = 0
        best_rate = 1.0
        chance_of_all = 1.0
        expected_tokens = 1.0
        for length in range(1, len(guess) + 1):
            chance_of_all *= self._chance(min(self._match + length - 1, _LONGEST_MATCH))
            expected_tokens += chance_of_all
            rate = expected_tokens / (1 + fixed_cost + _TOKEN_COST * length)
            if rate > best_rate:
                best_length = length
                best_rate = rate
        return guess[:best_length]

    def _chance(self, match: int) -> float:
        prior = match / (match + _DOUBT)
        return (self._right[match] + _PRIOR_WEIGHT * prior) / (self._tried[match] + _PRIOR_WEIGHT)

    def _index(self, token: int) -> None:
        for size in _NGRAM_SIZES:
            self._position_after[tuple(self._tokens[-size:])] = len(self._tokens)
        self._tokens.append(token)

    def _find_source(self) -> int:
        """0 if the latest tokens are new."""
        for size in _NGRAM_SIZES:
            if position := self._position_after.get(tuple(self._tokens[-size:])):
                return position
        return 0

    def _match_before(self, position: int) -> int:
        tokens = self._tokens
        longest = min(_LONGEST_MATCH, position)
        match = 0
        while match < longest and tokens[position - match - 1] == tokens[-match - 1]:
            match += 1
        return match


class Speculator:
    def __init__(self, engine: DraftChecker, longest_cache: int) -> None:
        self._engine = engine
        self._longest_cache = longest_cache
        self._marks_drafts = needs_passing_marks(engine)
        self._guesser = Guesser(engine.tokens)
        self._checked: deque[tuple[int, Logits]] = deque()  # guesses in the cache, and the logits after each

    def advance(self, token: int) -> Logits:
        """Takes the token that was drawn, and gives the logits after it."""
        self._guesser.accept(token)
        if self._checked and self._checked[0][0] == token:
            _, logits = self._checked.popleft()
            return logits

        if lost := self._drop_wrong_guesses():
            # This step has no draft, or a run of wrong ones would go back to the same mark again and again.
            return self._engine.extend([*lost, token])
        return self._check_draft_after(token)

    def _drop_wrong_guesses(self) -> list[int]:
        """Gives the right tokens that had to go with them, from a cache that cannot be cropped."""
        if not self._checked:
            return []
        engine = self._engine
        length = len(engine.tokens) - len(self._checked)
        mark = engine.nearest_mark(length)
        lost = engine.tokens[mark.length : length]
        engine.rewind(mark)
        self._checked.clear()
        return lost

    def _check_draft_after(self, token: int) -> Logits:
        room = self._longest_cache - len(self._engine.tokens) - 1
        draft = self._guesser.draft(min(LONGEST_DRAFT, room), _MARK_COST if self._marks_drafts else 0)
        if draft and self._marks_drafts:
            self._engine.mark(passing=True)

        rows = self._engine.extend_scoring_each([token, *draft])
        self._checked = deque(zip(draft, rows[1:], strict=True))
        after_token: Logits = rows[0]
        return after_token
