"""What a GGUF file's metadata says of its tokenizer, with the gaps filled that some converters leave."""

from functools import cached_property
from typing import Any

from backend.architectures import gguf_tokenizers as known
from backend.architectures.chat_layouts import usual_template
from backend.weights.gguf.header import Header

PREFIX = "tokenizer.ggml."
CHAT_TEMPLATE = "tokenizer.chat_template"
END_OF_TEXT_LIST = "eos_token_ids"  # only Ollama's converter writes it

# Values of `token_type`.
_UNKNOWN = 2
_CONTROL = 3
_USER_DEFINED = 4


class StoredVocabulary:
    """Only `field`, `model` and `has_known_kind` may be used before `check_tokenizer` has passed the file."""

    def __init__(self, header: Header) -> None:
        self._header = header

    def field(self, key: str, default: Any = None) -> Any:
        return self._header.metadata.get(PREFIX + key, default)

    @property
    def tokens(self) -> list[str]:
        tokens: list[str] = self.field("tokens")
        return tokens

    @property
    def model(self) -> str:
        # Ollama's files give this kind as their pre-tokenizer.
        if self.field("pre") == known.CHARACTER_PAIRS and self.field("merges"):
            return known.CHARACTER_PAIRS
        return str(self.field("model"))

    @property
    def has_known_kind(self) -> bool:
        if self.model == known.BYTE_PAIRS:
            return self._pre_tokenizer_name in (known.UNNAMED, *known.PRE_TOKENIZERS)
        return self.model in (known.SENTENCEPIECE, known.CHARACTER_PAIRS)

    @cached_property
    def pre_tokenizer(self) -> known.PreTokenizer:
        """Of a byte-pair tokenizer."""
        name = self._pre_tokenizer_name
        if name == known.UNNAMED:
            name = known.guess_pre_tokenizer(self._header.architecture, set(self.added.values()))
        return known.PRE_TOKENIZERS[name]

    @property
    def _pre_tokenizer_name(self) -> str:
        return str(self.field("pre") or known.UNNAMED)

    @cached_property
    def added(self) -> dict[int, str]:
        """The tokens that are found in a text as they stand, before any splitting or merging."""
        kinds = enumerate(self.field("token_type", ()))
        added_kinds = (_UNKNOWN, _CONTROL, _USER_DEFINED)
        return {token: self.tokens[token] for token, kind in kinds if kind in added_kinds}

    def is_special(self, added_token: int) -> bool:
        return bool(self.field("token_type")[added_token] != _USER_DEFINED)

    def strips_space_after(self, added_text: str) -> bool:
        is_such_a_vocabulary = (
            self.model == known.SENTENCEPIECE and self._header.architecture == known.STRIPS_AFTER_MARKERS
        )
        return is_such_a_vocabulary and added_text not in known.NOT_TURN_MARKERS

    @property
    def adds_bos(self) -> bool:
        if self.model == known.CHARACTER_PAIRS:  # its models need one, though their first files deny it
            return True
        usually = self.model == known.SENTENCEPIECE or self.pre_tokenizer.adds_bos
        return bool(self.field("add_bos_token", usually))

    @property
    def adds_space_prefix(self) -> bool:
        is_exception = self._header.architecture in known.WITHOUT_SPACE_PREFIX
        return bool(self.field("add_space_prefix", self.model == known.SENTENCEPIECE and not is_exception))

    @property
    def end_tokens(self) -> list[int]:
        """Those that the file names as the end of a text, a turn or a message, and the well-known ones."""
        named = [*self._ends_of_text, self.field("eot_token_id"), self.field("eom_token_id")]
        well_known = [
            token for token, text in self.added.items() if text in known.END_TOKENS and self.is_special(token)
        ]
        return sorted({token for token in named + well_known if token is not None})

    @property
    def chat_template(self) -> str | None:
        ends_of_text = [self.tokens[token] for token in self._ends_of_text]
        stored: str | None = self._header.metadata.get(CHAT_TEMPLATE)
        return stored or usual_template(self.added.values(), ends_of_text)

    @property
    def _ends_of_text(self) -> list[int]:
        tokens = [self.field("eos_token_id"), *self.field(END_OF_TEXT_LIST, ())]
        return [token for token in tokens if token is not None]
