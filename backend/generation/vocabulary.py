"""A tokenizer, as the rest of generation needs it."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

# A Unicode noncharacter, reserved for internal use. It breaks up the spelling of a control token
# and is removed again after the tokenizer has looked for those.
_BREAK = "\ufdd0"
_LOOKS_LIKE_MARKUP = re.compile(r"<.+>|\[.+\]")


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._backend = getattr(tokenizer, "backend_tokenizer", None)
        added = tokenizer.added_tokens_decoder
        self.special: dict[int, str] = {id_: token.content for id_, token in added.items() if token.special}
        # Some models do not flag their turn and reasoning markers as special.
        self.control: dict[int, str] = self.special | {
            id_: token.content for id_, token in added.items() if _LOOKS_LIKE_MARKUP.fullmatch(token.content)
        }
        spellings = "|".join(map(re.escape, self.control.values())) or "(?!)"
        self._control_start = re.compile(f"(?={spellings}).", re.DOTALL)
        self._break = _BREAK if _remove_breaks(self._backend) else "\u200b"
        self.longest_token = max(map(len, tokenizer.get_vocab()))
        bos = tokenizer.bos_token_id
        self._bos: int | None = bos
        self._adds_bos = tokenizer.encode("a")[:1] == [bos]

    def as_text(self, text: str) -> str:
        """Marks text so that `encode` finds no control token in it."""
        return self._control_start.sub(lambda first: first[0] + self._break, text)

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def encode_prompt(self, text: str) -> list[int]:
        """Starts with exactly one BOS if the template or the tokenizer asks for any."""
        tokens = self.encode(text)
        if self._bos is not None and self._adds_bos:
            tokens.insert(0, self._bos)
        while tokens[:2] == [self._bos, self._bos]:
            del tokens[0]
        return tokens

    def decode(self, tokens: Sequence[int]) -> str:
        if self._backend:  # the same result, without the cost of transformers' wrapper
            return str(self._backend.decode(tokens, skip_special_tokens=False))
        return str(self.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    @cached_property
    def pieces(self) -> list[str]:
        """The text of each token in mid-sentence, with its leading space."""
        anchor = self.encode("a")
        rows = [[*anchor, token] for token in range(len(self.tokenizer))]
        decoded = self._backend.decode_batch(rows, False) if self._backend else map(self.decode, rows)
        skip = len(self.decode(anchor))
        return [text[skip:] for text in decoded]


def _remove_breaks(backend: Any) -> bool:
    """Teaches a Rust tokenizer to drop `_BREAK`. The few others keep a zero-width space instead."""
    from tokenizers import pre_tokenizers

    if backend is None:
        return False
    steps = [pre_tokenizers.Split(_BREAK, "removed"), backend.pre_tokenizer]
    backend.pre_tokenizer = pre_tokenizers.Sequence([step for step in steps if step is not None])
    return True
