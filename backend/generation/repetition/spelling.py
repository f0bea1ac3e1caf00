"""Which tokens spell what, also where one character takes several tokens.

Bytes that are not a whole character stand in a text as lone surrogates, by Python's "surrogateescape".
"""

import codecs
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from backend.generation.vocabulary import PARTIAL_CHARACTER, Vocabulary

# The first bytes of Chinese and Korean characters, in UTF-8.
_FIRST_HAN_BYTES = range(0xE4, 0xEA)
_FIRST_HANGUL_BYTES = range(0xEA, 0xEE)
_FIRST_ESCAPE = 0xDC00  # the surrogate for a byte is this plus the byte
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")  # as SentencePiece names one


class Piece(NamedTuple):
    text: str  # the characters that a token completes
    key: str  # of the token to lower, to have the model write something else


def key_of(text: str) -> str:
    """The same for " The", "the" and "THE"."""
    return text.casefold().strip() or text


def opens_han_character(text: str) -> bool:
    """Whether the text begins with only the first bytes of a Chinese character."""
    return bool(text) and ord(text[0]) - _FIRST_ESCAPE in _FIRST_HAN_BYTES


class CharacterJoiner:
    """Joins the bytes of tokens into characters, and finds the token at which each character was chosen.

    Chinese and Korean have several first bytes, each for thousands of characters. Lowering the first token
    leaves the model most of the script, whereas after it only look-alikes by number are left.
    The letters of an alphabet share their first bytes. Lowering those would drive the model out of the
    language, so there it is the token that completes the letter.
    """

    def __init__(self) -> None:
        self.pending = b""  # the first bytes of a character
        self._chosen_at = ""  # the key of the token that began it, if it is Chinese or Korean

    def read(self, token_bytes: bytes) -> Piece:
        was_in_character = bool(self.pending)
        joined = self.pending + token_bytes
        text, used = codecs.utf_8_decode(joined, "replace", False)
        key = self._chosen_at or key_of(_as_text(joined))
        self.pending = joined[used:]

        if text.strip() or not self.pending:
            self._chosen_at = ""
        elif not was_in_character and _is_of_large_script(self.pending[0]):
            self._chosen_at = key
        return Piece(text, key)


class Spellings:
    """Each token's bytes, and the tokens that spell the same but for case and spaces."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._bytes = [_bytes_of(token, vocabulary) for token in range(len(vocabulary.pieces))]
        self._by_key: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for token, token_bytes in enumerate(self._bytes):
            if token not in vocabulary.control:
                text = _as_text(token_bytes)
                self._by_key[key_of(text)].append((token, text))

    def bytes_of(self, token: int) -> bytes:
        is_padding = token >= len(self._bytes)  # an output layer can be larger than the vocabulary
        return b"" if is_padding else self._bytes[token]

    def tokens_for(self, key: str, pending: bytes) -> Sequence[tuple[int, str]]:
        """The tokens that spell `key` after the bytes `pending`, each with the text that they make."""
        if not pending:
            return self._by_key.get(key, ())

        found = []
        for text in {key, key.capitalize()}:
            whole = text.encode(errors="surrogateescape")
            if whole.startswith(pending) and whole != pending:
                rest = key_of(_as_text(whole[len(pending) :]))
                found += [(token, text) for token, _ in self._by_key.get(rest, ())]
        return found


@lru_cache(maxsize=1)
def spellings_of(vocabulary: Vocabulary) -> Spellings:
    return Spellings(vocabulary)


def _is_of_large_script(first_byte: int) -> bool:
    return first_byte in _FIRST_HAN_BYTES or first_byte in _FIRST_HANGUL_BYTES


def _as_text(some_bytes: bytes) -> str:
    return some_bytes.decode(errors="surrogateescape")


def _bytes_of(token: int, vocabulary: Vocabulary) -> bytes:
    """Decoding loses the bytes of a part of a character, but the token's name has them."""
    piece = vocabulary.pieces[token]
    if PARTIAL_CHARACTER in piece:
        name = str(vocabulary.tokenizer.convert_ids_to_tokens(token))
        if single_byte := _BYTE_TOKEN.fullmatch(name):
            return bytes.fromhex(single_byte[1])
        if all(symbol in _BYTES_BY_SYMBOL for symbol in name):
            return bytes(_BYTES_BY_SYMBOL[symbol] for symbol in name)
    return piece.encode()


def _byte_level_symbols() -> dict[str, int]:
    """In the names of byte-level tokens, a visible byte stands for itself. The others count up from 256."""
    visible = [byte for byte in range(256) if chr(byte).isprintable() and chr(byte) != " "]
    others = [byte for byte in range(256) if byte not in visible]
    symbols = {chr(byte): byte for byte in visible}
    return symbols | {chr(256 + place): byte for place, byte in enumerate(others)}


_BYTES_BY_SYMBOL = _byte_level_symbols()
