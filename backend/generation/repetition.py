"""Keeps the model from repeating itself without harming what must be copied (docs/replies.md)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from backend.engines.protocol import Penalty
from backend.generation.repetition_cues import LoopDetector, WritingPosition
from backend.generation.vocabulary import Vocabulary

_SHORTEST_RUN = 2
_MAX_PENALTY = 12.0
# The penalty for extending a repeated run of n tokens. It reaches the cap at the last n.
_PENALTIES = {n: min(0.8 * 1.75 ** (n - _SHORTEST_RUN), _MAX_PENALTY) for n in range(_SHORTEST_RUN, 8)}
_LONGEST_RUN = max(_PENALTIES)
_REPLY_START = "\0start"
_URL_STARTS = ("http", "https", "www")


@lru_cache(maxsize=1)
def _spellings(pieces_of: Vocabulary) -> tuple[list[str], dict[str, list[int]]]:
    """Each token's key, and the tokens with each key. " The", "the" and "THE" share one."""
    keys = [
        f"\0{token}" if "\ufffd" in piece else piece.casefold().lstrip(" ") or piece
        for token, piece in enumerate(pieces_of.pieces)
    ]
    tokens = defaultdict(list)
    for token, key in enumerate(keys):
        if token not in pieces_of.control:
            tokens[key].append(token)
    return keys, dict(tokens)


class RepetitionGuard:
    """Lowers tokens that would extend a run which the assistant has written before."""

    def __init__(self, vocabulary: Vocabulary, replies: Iterable[str], user_texts: Iterable[str]) -> None:
        self._vocabulary = vocabulary
        self._keys, self._tokens = _spellings(vocabulary)
        self._followers: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._user_runs: set[tuple[str, ...]] = set()
        for text in user_texts:
            keys = self._keys_of(text)
            self._user_runs.update(zip(keys, keys[1:], keys[2:], strict=False))
        for reply in replies:
            self._recent: tuple[str, ...] = (_REPLY_START,)
            for key in self._keys_of(reply):
                self._remember(key)
        self._recent = (_REPLY_START,)
        self._position = WritingPosition()
        self._loop = LoopDetector()

    def accept(self, token: int) -> None:
        # A model's output layer can be padded beyond its tokenizer.
        if token < len(self._keys):
            self._remember(self._keys[token])
            self._position.advance(self._vocabulary.pieces[token])
            self._loop.advance(self._keys[token])

    def penalty(self) -> Penalty:
        if self._position.in_code and not self._loop.has_looped:
            return Penalty({})
        penalties: dict[str, float] = {}
        for length, penalty in _PENALTIES.items():
            followers = self._followers.get(self._recent[-length:]) if length <= len(self._recent) else None
            if not followers:
                break
            penalties.update(dict.fromkeys(followers, penalty))
        return Penalty(
            {
                token: penalty
                for key, penalty in penalties.items()
                if self._loop.has_looped or not self._must_be_copied(key)
                for token in self._tokens.get(key, ())
                if self._may_steer_at(self._vocabulary.pieces[token])
            }
        )

    def _must_be_copied(self, key: str) -> bool:
        is_word = key[0].isalpha() and key not in _URL_STARTS
        return not is_word or (*self._recent[-2:], key) in self._user_runs

    def _may_steer_at(self, piece: str) -> bool:
        if self._position.starts_word(piece):
            return True
        return self._loop.is_stuck or (self._loop.has_looped and not piece[:1].isalpha())

    def _remember(self, key: str) -> None:
        for length in range(_SHORTEST_RUN, len(self._recent) + 1):
            self._followers[self._recent[-length:]].add(key)
        self._recent = (*self._recent, key)[-_LONGEST_RUN:]

    def _keys_of(self, text: str) -> Sequence[str]:
        return [self._keys[token] for token in self._vocabulary.encode(self._vocabulary.as_text(text))]
