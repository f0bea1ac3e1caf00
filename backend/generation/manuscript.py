"""The tokens of a reply, with all that follows from them: their text, and the state of the rules."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from backend.engines.protocol import Penalty
from backend.generation.call_rule import CallRule
from backend.generation.detokenizer import Detokenizer
from backend.generation.masks import only_token_of
from backend.generation.processor import ChatProcessor
from backend.generation.prompt import Prompt
from backend.generation.request import Request
from backend.generation.rules import Rule, rules_for
from backend.generation.writer import Piece


class _TextState(NamedTuple):
    detokenizer: Detokenizer
    unspelled: int


class Manuscript:
    """It can be rewound, at a cost that depends only on the tokens that go."""

    def __init__(
        self, request: Request, prompt: Prompt, processor: ChatProcessor, call_rule: CallRule | None
    ) -> None:
        self.tokens: list[int] = []  # those that follow `prompt.reply_start`
        self.unspelled = 0  # characters that have been shown already, and with which the next tokens begin
        self._request = request
        self._prompt = prompt
        self._processor = processor
        self._call_rule = call_rule
        self._marker_tokens = processor.marker_tokens_for(request)
        self._known_to_rules = 0  # how many of `tokens`
        self._penalties: list[Penalty] | None = None  # once they have been asked for
        self._states: list[_TextState] = []  # before each of `tokens`

        self._detokenizer = Detokenizer(processor.vocabulary.decode, prompt.tokens)
        for token in prompt.reply_start:
            self._piece_of(token)

    @property
    def is_in_character(self) -> bool:
        return self._detokenizer.is_in_character

    def add(self, token: int) -> Piece:
        self._states.append(_TextState(self._detokenizer.copy(), self.unspelled))
        self.tokens.append(token)
        self._penalties = None
        return self._piece_of(token)

    def peek(self, token: int) -> Piece:
        """The piece that `add` would give."""
        state = _TextState(self._detokenizer.copy(), self.unspelled)
        piece = self._piece_of(token)
        self._detokenizer, self.unspelled = state
        return piece

    def put_in(self, tokens: Iterable[int], unspelled: int = 0) -> None:
        """Adds tokens whose text the caller shows itself, along with `unspelled` characters more."""
        for token in tokens:
            self.add(token)
        self.unspelled = unspelled

    def rewind(self, length: int) -> None:
        if length == len(self.tokens):
            return
        self._detokenizer, self.unspelled = self._states[length]
        del self._states[length:]
        del self.tokens[length:]
        self._penalties = None

        if self._known_to_rules > length:
            for rule in self._rules:
                rule.take_back(self._known_to_rules - length)
            self._known_to_rules = length

    def add_rule(self, rule: Rule) -> None:
        """It applies from the next token on. The reply must not be rewound to before that."""
        self._update_rules()
        self._rules.append(rule)
        self._penalties = None

    def penalties(self) -> list[Penalty]:
        """For the next token. The rules catch up only now, so that a GPU works on its step meanwhile."""
        if self._penalties is None:
            self._update_rules()
            self._penalties = [rule.penalty() for rule in self._rules]
        return self._penalties

    def forced_token(self) -> int | None:
        """The next token, if a rule allows no other."""
        masks = [penalty.allowed for penalty in self.penalties() if penalty.allowed is not None]
        return only_token_of(masks[0]) if masks else None

    @cached_property
    def _rules(self) -> list[Rule]:
        rules = rules_for(self._request, self._prompt, self._processor, self._call_rule)
        for rule in rules:
            for token in self._prompt.reply_start:
                rule.accept(token)
        return rules

    def _update_rules(self) -> None:
        for token in self.tokens[self._known_to_rules :]:
            for rule in self._rules:
                rule.accept(token)
        self._known_to_rules = len(self.tokens)

    def _piece_of(self, token: int) -> Piece:
        spelling = self._processor.vocabulary.special.get(token)
        if spelling is not None and token not in self._marker_tokens:
            return Piece(spelling, "special", ends_in_character=self.is_in_character)

        text = self._detokenizer.feed(token)
        new_text = text[self.unspelled :]
        self.unspelled = max(0, self.unspelled - len(text))
        return Piece(new_text, ends_in_character=self.is_in_character)
