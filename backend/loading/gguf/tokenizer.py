"""The tokenizer and the chat template that a GGUF file carries."""

from collections.abc import Iterable
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from backend.architectures.gguf_tokenizers import BYTE_PAIRS, SENTENCEPIECE
from backend.catalog.judgement.gguf_tokenizer import check_tokenizer
from backend.weights.gguf.header import Header
from backend.weights.gguf.vocabulary import StoredVocabulary

Merges = list[tuple[str, str]]

_SPACE_MARK = "▁"  # how SentencePiece writes a space


def read_tokenizer(header: Header, name: str) -> Any:
    check_tokenizer(header, name)
    vocabulary = StoredVocabulary(header)

    # transformers copies the tokenizer that it is given, which takes longer than building one.
    # So it gets an empty one, which is filled in afterwards.
    empty = Tokenizer(models.BPE())
    wrapper = PreTrainedTokenizerFast(tokenizer_object=empty, chat_template=vocabulary.chat_template)
    tokenizer = wrapper.backend_tokenizer
    if vocabulary.model == BYTE_PAIRS:
        added = vocabulary.added
        _fill_with_byte_pairs(tokenizer, vocabulary)
    else:
        added = _added_pieces(vocabulary)
        _fill_with_pieces(tokenizer, vocabulary, added)
    tokenizer.add_tokens([_added_token(vocabulary, token, text) for token, text in added.items()])

    _name_tokens(wrapper, vocabulary)
    return wrapper


def _added_token(vocabulary: StoredVocabulary, token: int, text: str) -> Any:
    strips_space = vocabulary.strips_space_after(text)
    return AddedToken(text, special=vocabulary.is_special(token), normalized=False, rstrip=strips_space)


def _name_tokens(wrapper: Any, vocabulary: StoredVocabulary) -> None:
    """Chat templates spell these two, so they must be found in a text whatever their type."""
    tokenizer = wrapper.backend_tokenizer
    for role in ("bos_token", "eos_token"):
        token = vocabulary.field(f"{role}_id")
        if token is not None:
            text = vocabulary.tokens[token]
            setattr(wrapper, role, text)
            if token not in vocabulary.added:
                tokenizer.add_special_tokens([text])

    if vocabulary.adds_bos and wrapper.bos_token:
        bos = {"id": "bos", "ids": [vocabulary.field("bos_token_id")], "tokens": [wrapper.bos_token]}
        tokenizer.post_processor = processors.TemplateProcessing(single="bos $A", special_tokens=[bos])


def _listed_merges(vocabulary: StoredVocabulary, ids: dict[str, int]) -> Merges:
    """Without those that name a token which the converter has respelt, as it does with added ones."""
    merges = []
    for merge in vocabulary.field("merges", ()):
        left, _, right = merge.partition(" ")
        if left in ids and right in ids and left + right in ids:
            merges.append((left, right))
    return merges


# Tokens of bytes, each of which is spelt as a printable character


def _fill_with_byte_pairs(tokenizer: Any, vocabulary: StoredVocabulary) -> None:
    pre_tokenizer = vocabulary.pre_tokenizer
    ids = {text: token for token, text in enumerate(vocabulary.tokens)}
    merges = _listed_merges(vocabulary, ids)
    tokenizer.model = models.BPE(ids, merges, ignore_merges=pre_tokenizer.whole_words_first)

    if vocabulary.field("normalizer.nfc"):
        tokenizer.normalizer = normalizers.NFC()
    splitters = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in pre_tokenizer.patterns]
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splitters, to_bytes])

    respellings = _letters_as_bytes(vocabulary.added.values(), to_bytes)
    tokenizer.decoder = decoders.Sequence([*respellings, decoders.ByteLevel()])


def _letters_as_bytes(added: Iterable[str], to_bytes: Any) -> list[Any]:
    """An added token such as "ü" means that letter, but the decoder would take it for the name of a byte."""
    names_of_bytes = set(pre_tokenizers.ByteLevel.alphabet())
    steps = []
    for text in added:
        if text in names_of_bytes and not text.isascii():
            spelling, _span = to_bytes.pre_tokenize_str(text)[0]
            steps.append(decoders.Replace(Regex(rf"\A\x{{{ord(text):X}}}\z"), spelling))
    return steps


# Tokens of characters, with single bytes for the characters that have none


def _added_pieces(vocabulary: StoredVocabulary) -> dict[int, str]:
    """Gemma's runs of spaces are added tokens. Converters spell them with spaces or with marks."""
    added = {}
    for token, text in vocabulary.added.items():
        if text.strip(f"{_SPACE_MARK} "):
            added[token] = text
        elif not vocabulary.adds_space_prefix:  # or the word after the run would get one more space
            added[token] = " " * len(text)
    return added


def _fill_with_pieces(tokenizer: Any, vocabulary: StoredVocabulary, added: dict[int, str]) -> None:
    pieces = enumerate(vocabulary.tokens)
    ids = {added.get(token) or text.replace(" ", _SPACE_MARK): token for token, text in pieces}
    if vocabulary.model == SENTENCEPIECE:
        merges = _merges_by_score(ids, vocabulary.field("scores"))
    else:
        merges = _listed_merges(vocabulary, ids)
    tokenizer.model = models.BPE(ids, merges, byte_fallback=True)

    normalizing: list[Any] = [normalizers.Replace(" ", _SPACE_MARK)]
    decoding = [decoders.Replace(_SPACE_MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
    if vocabulary.adds_space_prefix:
        normalizing.insert(0, normalizers.Prepend(_SPACE_MARK))
        decoding.append(decoders.Strip(" ", 1, 0))
    tokenizer.normalizer = normalizers.Sequence(normalizing)
    tokenizer.decoder = decoders.Sequence(decoding)


def _merges_by_score(ids: dict[str, int], scores: tuple[float, ...]) -> Merges:
    """SentencePiece lists no merges: any two pieces that make a third are joined, the best-scored first."""
    merges = []
    for text in sorted(ids, key=lambda piece: -scores[ids[piece]]):
        for cut in range(1, len(text)):
            if text[:cut] in ids and text[cut:] in ids:
                merges.append((text[:cut], text[cut:]))
    return merges
