"""What is known of the kinds of model that have no file in `families`. The reference engine runs them.

A kind is the `model_type` of a config.
"""

# The tests load a small model of each family, and of each kind in these two sets. Only for those does a list
# of models promise a fit.
SHRINK_IN_INT8 = frozenset(
    {
        "cohere2",
        "exaone4",
        "falcon",
        "gemma3",
        "gemma4",
        "gemma4_text",
        "glm4",
        "gpt2",
        "gpt_neox",
        "lfm2",
        "olmo2",
        "olmo3",
        "opt",
        "phi",
        "qwen3_5",
        "qwen3_5_text",
        "starcoder2",
    }
)
# Most of their weights are experts, or are read directly by the model's code, and int8 leaves those alone.
DO_NOT_SHRINK_IN_INT8 = frozenset(
    {"bloom", "deepseek_v3", "glm4_moe", "gpt_oss", "granitemoe", "mamba", "mixtral", "olmoe", "qwen3_moe"}
)

# The activations of a kind whose name starts so are known to overflow float16.
PREFIXES_THAT_OVERFLOW_FLOAT16 = ("gemma", "recurrent_gemma", "glm", "granite")

# Their tensors are not as wide as their `intermediate_size`, from which they work out another width.
DERIVE_THEIR_FEED_FORWARD_SIZE = ("lfm2",)

# The `general.architecture` of the GGUF file that holds the part of a model that sees images.
GGUF_IMAGE_ENCODER = "clip"

# Methods of quantisation that belong to one kind. transformers runs them without another package.
OWN_QUANTISATIONS = ("gemma",)

# Tokenizer classes that build on tokenizer.json, and need no other file or package. They serve the families
# too. Each name may also end in "Fast".
USUAL_TOKENIZER_CLASSES = (
    "TokenizersBackend",
    "PreTrainedTokenizer",
    "BloomTokenizer",
    "CodeGenTokenizer",
    "CodeLlamaTokenizer",
    "CohereTokenizer",
    "GemmaTokenizer",
    "GPT2Tokenizer",
    "GPTNeoXTokenizer",
    "LlamaTokenizer",
    "Qwen2Tokenizer",
    "Qwen3_5Tokenizer",
)
