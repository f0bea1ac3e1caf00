"""Small real tokenizers, built in memory."""

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SPECIAL = ["<s>", "</s>", "<|im_start|>", "<|im_end|>", "<|tool|>", "<think>", "</think>"]


def _wrap(tokenizer, template, adds_bos, special=SPECIAL):
    tokenizer.add_special_tokens(special)
    if adds_bos:
        bos = [("<s>", tokenizer.token_to_id("<s>"))]
        tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=bos)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=template
    )


def byte_tokenizer(template=CHATML, adds_bos=False, special=SPECIAL):
    """One token for each byte."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return _wrap(tokenizer, template, adds_bos, special)


def word_tokenizer(words, opens_thought=False):
    """One token for each byte, and one for each of the words."""
    to_symbols = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    spelled = [to_symbols.pre_tokenize_str(word)[0][0] for word in words if word not in SPECIAL]
    pieces = dict.fromkeys([*sorted(pre_tokenizers.ByteLevel.alphabet()), *spelled])
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces]))
    tokenizer.pre_tokenizer = to_symbols
    tokenizer.decoder = decoders.ByteLevel()
    template = CHATML.replace("assistant\n{%", "assistant\n<think>\n{%") if opens_thought else CHATML
    return _wrap(tokenizer, template, adds_bos=False)


def sentencepiece_tokenizer(template=CHATML):
    """Llama 2's kind: ▁ marks a space, the first space is dropped, and rare characters are bytes."""
    pieces = ["<unk>", "▁", "▁red", "▁fox", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 0, byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    return _wrap(tokenizer, template, adds_bos=True)
