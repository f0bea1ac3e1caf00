"""The tokenizers that a GGUF file can name. Most are called after the family that first used them."""

# Values of `tokenizer.ggml.model`.
SENTENCEPIECE = "llama"
BYTE_PAIRS = "gpt2"

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_BEFORE_WORD = r"[^\r\n\p{L}\p{N}]?"
_WORD = _BEFORE_WORD + r"\p{L}+"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_WORD_BY_CASE = rf"{_BEFORE_WORD}(?:{_UPPER}*{_LOWER}+|{_UPPER}+{_LOWER}*)"  # "camelCase" is two
_DIGIT = r"\p{N}"
_UP_TO_THREE_DIGITS = r"\p{N}{1,3}"
_PUNCTUATION = r" ?[^\s\p{L}\p{N}]+[\r\n]*"
_PUNCTUATION_AND_SLASHES = r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
_SPACE = r"\s*[\r\n]+|\s+(?!\S)|\s+"

_GPT_2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_GPT_4 = f"{_CONTRACTION}|{_WORD}|{_UP_TO_THREE_DIGITS}|{_PUNCTUATION}|{_SPACE}"
_QWEN_2 = f"{_CONTRACTION}|{_WORD}|{_DIGIT}|{_PUNCTUATION}|{_SPACE}"
_TEKKEN = f"{_WORD_BY_CASE}|{_DIGIT}|{_PUNCTUATION_AND_SLASHES}|{_SPACE}"
_GPT_4O = f"{_WORD_BY_CASE}{_CONTRACTION}?|{_UP_TO_THREE_DIGITS}|{_PUNCTUATION_AND_SLASHES}|{_SPACE}"

# A byte-pair tokenizer splits text by these patterns, in turn, before it merges anything.
# A file does not hold the patterns. It only names them, in `tokenizer.ggml.pre`.
SPLITS = {
    "default": (_GPT_2,),
    "gpt-2": (_GPT_2,),
    "smollm": (_DIGIT, _GPT_2),
    "refact": (_DIGIT, _GPT_2),
    "starcoder": (_DIGIT, _GPT_2),
    "llama-bpe": (_GPT_4,),
    "llama3": (_GPT_4,),
    "llama-v3": (_GPT_4,),
    "falcon3": (_GPT_4,),
    "dbrx": (_GPT_4,),
    "smaug-bpe": (_GPT_4,),
    "qwen2": (_QWEN_2,),
    "deepseek-r1-qwen": (_QWEN_2,),
    "tekken": (_TEKKEN,),
    "gpt-4o": (_GPT_4O,),
}
# With these, a piece that is in the vocabulary as a whole becomes that token, whatever the merges would give.
WHOLE_WORDS_FIRST = ("llama-bpe", "llama3", "llama-v3", "falcon3", "tekken")
