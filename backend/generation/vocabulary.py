"""A tokenizer, as the rest of generation needs it."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

from backend.generation.known_grammars import ALL_MARKERS
from backend.generation.sight import Sight

PARTIAL_CHARACTER = "\ufffd"  # what bytes decode to while they are not a whole character

# A Unicode noncharacter, reserved for internal use. It breaks up the spelling of a control token
# and is removed again after the tokenizer has looked for those.
_BREAK = "\ufdd0"
_ZERO_WIDTH_SPACE = "\u200b"  # serves as the break where a tokenizer cannot be taught to remove one
_LOOKS_LIKE_MARKUP = re.compile(r"<.+>|\[.+\]")
_LOOKS_LIKE_HTML = re.compile(r"</?[a-z][a-z0-9]*>")
_MATCHES_NOTHING = "(?!)"
_CHARACTERS_A_TOKEN = 8  # more than most text has
_CLEARLY_MORE = 1.25  # a template may trim a text, or join its pieces into fewer tokens


class Vocabulary:
    """`special` has the tokens that the tokenizer flags as such, with their spellings.

    `control` adds those that look like markup, as some models do not flag their turn and reasoning tags.
    Others have a token for `<div>` and its like only to save space, and those are ordinary text.
    """

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.sight: Sight | None = None  # spells pictures; the load of a model that sees sets it
        self.chat_template = str(tokenizer.chat_template or "")

        self.special: dict[int, str] = {}
        markup: dict[int, str] = {}
        for token, added in tokenizer.added_tokens_decoder.items():
            if added.special:
                self.special[token] = added.content
            elif _is_markup(added.content, self.chat_template):
                markup[token] = added.content
        self.control = self.special | markup
        self._control_start = _first_character_of_any(self.control.values())

        self._rust_tokenizer = getattr(tokenizer, "backend_tokenizer", None)
        self._break = _ZERO_WIDTH_SPACE
        if self._rust_tokenizer is not None:
            _teach_to_remove_breaks(self._rust_tokenizer)
            self._break = _BREAK

        self._bos: int | None = tokenizer.bos_token_id
        self._adds_bos = tokenizer.encode("a")[:1] == [self._bos]

    def control_tokens(self, spellings: Collection[str]) -> frozenset[int]:
        """The tokens for those of the spellings that have one."""
        return frozenset(token for token, spelling in self.control.items() if spelling in spellings)

    def as_text(self, text: str) -> str:
        """Marks text so that `encode` finds no control token in it."""
        return self._control_start.sub(lambda first: self.broken_up(first[0]), text)

    def broken_up(self, word: str) -> str:
        """The word as the model will still read it, but as no search for it will find it."""
        return word[0] + self._break + word[1:]

    def unmarked(self, text: str) -> str:
        """Undoes `as_text`."""
        return text.replace(self._break, "")

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def encode_following(self, text: str) -> list[int]:
        """For text that follows other tokens. SentencePiece would put a space before a text of its own."""
        if self._rust_tokenizer is None:
            return self.encode(text)
        return self.encode(f"a{_BREAK}{text}")[len(self.encode("a")) :]

    def encode_prompt(self, text: str) -> list[int]:
        """Starts with exactly one BOS if the template or the tokenizer asks for any."""
        tokens = self.encode(text)
        if self._bos is not None and self._adds_bos:
            tokens.insert(0, self._bos)
        while tokens[:2] == [self._bos, self._bos]:
            del tokens[0]
        return tokens

    def decode(self, tokens: Sequence[int]) -> str:
        if self._rust_tokenizer:  # the same result, without the cost of transformers' wrapper
            return str(self._rust_tokenizer.decode(tokens, skip_special_tokens=False))
        return str(self.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def is_surely_longer(self, characters: int, tokens: int) -> bool:
        """Whether any text of so many characters takes more tokens than that."""
        return characters > tokens and characters > tokens * self._longest_token

    def starts_with_more_than(self, text: str, tokens: int) -> bool:
        """Whether a start of a long text has clearly more tokens than that. The rest is not tokenised."""
        characters = _CHARACTERS_A_TOKEN * max(tokens, 1)
        while characters < len(text):
            if len(self.encode(text[:characters])) > _CLEARLY_MORE * tokens:
                return True
            characters *= 2
        return False

    @cached_property
    def _longest_token(self) -> int:
        """In characters. Listing the vocabulary is slow, and a short prompt does without it."""
        return max(map(len, self.tokenizer.get_vocab()))

    @cached_property
    def pieces(self) -> list[str]:
        """The text of each token in mid-sentence, with its leading space."""
        before = self.encode("a")
        rows = [[*before, token] for token in range(len(self.tokenizer))]
        if self._rust_tokenizer:
            texts = self._rust_tokenizer.decode_batch(rows, skip_special_tokens=False)
        else:
            texts = [self.decode(row) for row in rows]
        start = len(self.decode(before))
        return [text[start:] for text in texts]

    @cached_property
    def blank_tokens(self) -> frozenset[int]:
        """Those that are nothing but white space."""
        return frozenset(token for token, piece in enumerate(self.pieces) if piece.isspace())


def _is_markup(spelling: str, chat_template: str) -> bool:
    if _LOOKS_LIKE_HTML.fullmatch(spelling):
        return spelling in chat_template or spelling in ALL_MARKERS
    return _LOOKS_LIKE_MARKUP.fullmatch(spelling) is not None


def _first_character_of_any(spellings: Iterable[str]) -> re.Pattern[str]:
    alternatives = "|".join(map(re.escape, spellings)) or _MATCHES_NOTHING
    return re.compile(f"(?={alternatives}).", re.DOTALL)


def _teach_to_remove_breaks(rust_tokenizer: Any) -> None:
    from tokenizers import pre_tokenizers

    steps = [pre_tokenizers.Split(_BREAK, "removed")]
    if rust_tokenizer.pre_tokenizer is not None:
        steps.append(rust_tokenizer.pre_tokenizer)
    rust_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
