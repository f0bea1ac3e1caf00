"""The tokenizer and the chat template that a GGUF file carries."""

from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from backend.catalog.judgement.gguf_files import check_tokenizer
from backend.weights.gguf.header import Header
from backend.weights.gguf.splits import SPLITS

_UNKNOWN = 2
_CONTROL = 3
_USER_DEFINED = 4
_WHOLE_WORDS_FIRST = ("llama-bpe", "llama3", "llama-v3", "falcon3", "tekken")


def read_tokenizer(header: Header, name: str) -> Any:
    check_tokenizer(header, name)
    fields = {key.removeprefix("tokenizer.ggml."): value for key, value in header.metadata.items()}
    split = fields.get("pre", "default")
    if fields.get("model") == "llama":
        tokenizer = _sentencepiece(fields)
        adds_bos = True
    else:
        tokenizer = _byte_pairs(fields, split)
        adds_bos = split in _WHOLE_WORDS_FIRST
    tokens = fields["tokens"]
    kinds = zip(tokens, fields.get("token_type", ()), strict=False)
    tokenizer.add_tokens(
        [
            AddedToken(text, special=kind != _USER_DEFINED, normalized=False)
            for text, kind in kinds
            if kind in (_UNKNOWN, _CONTROL, _USER_DEFINED) and text.strip("▁ ")
        ]
    )
    ids = {f"{role}_token": fields.get(f"{role}_token_id") for role in ("bos", "eos")}
    named = {role: tokens[token] for role, token in ids.items() if token is not None}
    if fields.get("add_bos_token", adds_bos) and "bos_token" in named:
        first = [{"id": "bos", "ids": [ids["bos_token"]], "tokens": [named["bos_token"]]}]
        tokenizer.post_processor = processors.TemplateProcessing(single="bos $A", special_tokens=first)
    template = header.metadata.get("tokenizer.chat_template")
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=template, **named)


def _byte_pairs(fields: dict[str, Any], split: str) -> Any:
    ids = {text: token for token, text in enumerate(fields["tokens"])}
    merges = [tuple(merge.split(" ", 1)) for merge in fields.get("merges", ())]
    tokenizer = Tokenizer(models.BPE(ids, merges, ignore_merges=split in _WHOLE_WORDS_FIRST))
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in SPLITS[split]]
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*steps, as_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _sentencepiece(fields: dict[str, Any]) -> Any:
    """It lists no merges: any two pieces that make a third are joined, the best-scored first."""
    ids = {text.replace(" ", "▁"): token for token, text in enumerate(fields["tokens"])}
    merges = [
        (text[:cut], text[cut:])
        for text in sorted(ids, key=lambda text: -fields["scores"][ids[text]])
        for cut in range(1, len(text))
        if text[:cut] in ids and text[cut:] in ids
    ]
    tokenizer = Tokenizer(models.BPE(ids, merges, byte_fallback=True))
    prefixed = fields.get("add_space_prefix", True)
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁")] * prefixed + [normalizers.Replace(" ", "▁")]
    )
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence(steps + [decoders.Strip(" ", 1, 0)] * prefixed)
    return tokenizer
