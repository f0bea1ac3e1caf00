"""What is known of the kinds of model that have no file in `families`. The reference engine runs them.

A kind is the `model_type` of a config.
"""

# The tests load a small model of each family, and of each kind in these two sets. Only for those does a list
# of models promise a fit.
SHRINK_IN_INT8 = frozenset(
    {
        "cohere2",
        "deepseek_v3",
        "exaone4",
        "falcon",
        "gpt2",
        "gpt_neox",
        "olmo2",
        "olmo3",
        "olmoe",
        "opt",
        "phi",
        "starcoder2",
    }
)
# Most of their weights are read directly by the model's code, and int8 leaves those alone.
DO_NOT_SHRINK_IN_INT8 = frozenset({"bloom", "mamba"})

# The activations of a kind whose name starts so are known to overflow float16.
PREFIXES_THAT_OVERFLOW_FLOAT16 = ("gemma", "recurrent_gemma", "glm", "granite")

# The `general.architecture` of the GGUF file that holds the part of a model that sees images.
GGUF_IMAGE_ENCODER = "clip"

# Methods of quantisation that belong to one kind. transformers runs them without another package.
OWN_QUANTISATIONS = ("gemma",)

# What a kind's tokenizer needs to be told. Early copies of Mistral 3's split text by another pattern than the
# model was trained with, which transformers corrects only when asked.
TOKENIZER_OPTIONS = {"mistral3": {"fix_mistral_regex": True}}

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
