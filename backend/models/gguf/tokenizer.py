"""The tokenizer and the chat template that a GGUF file carries."""

from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from backend.errors import CaesuraError
from backend.models.gguf.header import Header

_UNKNOWN, _CONTROL, _USER_DEFINED = 2, 3, 4
_ENDINGS, _BEFORE_WORD, _SPACE = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)",
    r"[^\r\n\p{L}\p{N}]?",
    r"\s*[\r\n]+|\s+(?!\S)|\s+",
)
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_BY_CASE = rf"{_BEFORE_WORD}(?:{_UPPER}*{_LOWER}+|{_UPPER}+{_LOWER}*)"
_GPT_2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_GPT_4 = rf"{_ENDINGS}|{_BEFORE_WORD}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{_SPACE}"
# A file only names the way in which text is split before merging.
_SPLITS = {
    **dict.fromkeys(("default", "gpt-2"), (_GPT_2,)),
    **dict.fromkeys(("smollm", "refact", "starcoder"), (r"\p{N}", _GPT_2)),
    **dict.fromkeys(("llama-bpe", "llama3", "llama-v3", "falcon3", "dbrx", "smaug-bpe"), (_GPT_4,)),
    **dict.fromkeys(("qwen2", "deepseek-r1-qwen"), (_GPT_4.replace("{1,3}", ""),)),
    "tekken": (rf"{_BY_CASE}|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACE}",),
    "gpt-4o": (rf"{_BY_CASE}{_ENDINGS}?|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACE}",),
}
_WHOLE_WORDS_FIRST = ("llama-bpe", "llama3", "llama-v3", "falcon3", "tekken")


def read_tokenizer(header: Header, name: str) -> Any:
    fields = {key.removeprefix("tokenizer.ggml."): value for key, value in header.metadata.items()}
    split = fields.get("pre", "default")
    if fields.get("model") == "llama":
        tokenizer, adds_bos = _sentencepiece(fields), True
    elif fields.get("model") == "gpt2" and split in _SPLITS:
        tokenizer, adds_bos = _byte_pairs(fields, split), split in _WHOLE_WORDS_FIRST
    else:
        raise CaesuraError(
            f"{name} has a tokenizer that Caesura does not know ({fields.get('model')}, {split}); "
            "use its safetensors version."
        )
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
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in _SPLITS[split]]
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.Sequence([*steps, as_bytes]),
        decoders.ByteLevel(),
    )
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
    tokenizer, prefixed = (
        Tokenizer(models.BPE(ids, merges, byte_fallback=True)),
        fields.get("add_space_prefix", True),
    )
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁")] * prefixed + [normalizers.Replace(" ", "▁")]
    )
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence(steps + [decoders.Strip(" ", 1, 0)] * prefixed)
    return tokenizer
