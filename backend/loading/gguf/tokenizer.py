"""The tokenizer and the chat template that a GGUF file carries."""

from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from backend.architectures.gguf_tokenizers import SENTENCEPIECE, SPLITS, WHOLE_WORDS_FIRST
from backend.catalog.judgement.gguf_files import check_tokenizer
from backend.weights.gguf.header import Header

Fields = dict[str, Any]  # the metadata, without the prefix that the tokenizer's fields share

# Values of `token_type`.
_UNKNOWN = 2
_CONTROL = 3
_USER_DEFINED = 4
_SPACE_MARK = "▁"  # how SentencePiece writes a space


def read_tokenizer(header: Header, name: str) -> Any:
    check_tokenizer(header, name)
    fields = {key.removeprefix("tokenizer.ggml."): value for key, value in header.metadata.items()}
    if fields.get("model") == SENTENCEPIECE:
        tokenizer = _sentencepiece(fields)
        usually_adds_bos = True
    else:
        split = fields.get("pre", "default")
        tokenizer = _byte_pairs(fields, split)
        usually_adds_bos = split in WHOLE_WORDS_FIRST
    tokenizer.add_tokens(_added_tokens(fields))

    named_tokens = _named_tokens(fields)
    if fields.get("add_bos_token", usually_adds_bos) and "bos_token" in named_tokens:
        bos = {"id": "bos", "ids": [fields["bos_token_id"]], "tokens": [named_tokens["bos_token"]]}
        tokenizer.post_processor = processors.TemplateProcessing(single="bos $A", special_tokens=[bos])

    template = header.metadata.get("tokenizer.chat_template")
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=template, **named_tokens)


def _added_tokens(fields: Fields) -> list[Any]:
    """Those that are found in a text as they stand, before any splitting or merging."""
    added = []
    for text, kind in zip(fields["tokens"], fields.get("token_type", ()), strict=False):
        is_only_spaces = not text.strip(f"{_SPACE_MARK} ")
        if kind in (_UNKNOWN, _CONTROL, _USER_DEFINED) and not is_only_spaces:
            added.append(AddedToken(text, special=kind != _USER_DEFINED, normalized=False))
    return added


def _named_tokens(fields: Fields) -> dict[str, str]:
    named = {}
    for role in ("bos_token", "eos_token"):
        token = fields.get(f"{role}_id")
        if token is not None:
            named[role] = fields["tokens"][token]
    return named


def _byte_pairs(fields: Fields, split: str) -> Any:
    ids = {text: token for token, text in enumerate(fields["tokens"])}
    merges = [tuple(merge.split(" ", 1)) for merge in fields.get("merges", ())]
    tokenizer = Tokenizer(models.BPE(ids, merges, ignore_merges=split in WHOLE_WORDS_FIRST))

    splitters = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in SPLITS[split]]
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splitters, to_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _sentencepiece(fields: Fields) -> Any:
    ids = {text.replace(" ", _SPACE_MARK): token for token, text in enumerate(fields["tokens"])}
    tokenizer = Tokenizer(models.BPE(ids, _merges_by_score(ids, fields["scores"]), byte_fallback=True))

    normalizing: list[Any] = [normalizers.Replace(" ", _SPACE_MARK)]
    decoding = [decoders.Replace(_SPACE_MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
    if fields.get("add_space_prefix", True):
        normalizing.insert(0, normalizers.Prepend(_SPACE_MARK))
        decoding.append(decoders.Strip(" ", 1, 0))
    tokenizer.normalizer = normalizers.Sequence(normalizing)
    tokenizer.decoder = decoders.Sequence(decoding)
    return tokenizer


def _merges_by_score(ids: dict[str, int], scores: tuple[float, ...]) -> list[tuple[str, str]]:
    """SentencePiece lists no merges: any two pieces that make a third are joined, the best-scored first."""
    merges = []
    for text in sorted(ids, key=lambda piece: -scores[ids[piece]]):
        for cut in range(1, len(text)):
            if text[:cut] in ids and text[cut:] in ids:
                merges.append((text[:cut], text[cut:]))
    return merges
