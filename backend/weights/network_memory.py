"""How many bytes a model takes on the reference engine, from its transformers network and its config."""

from dataclasses import dataclass

from backend.architectures.family import Config
from backend.weights.formats.floats import FloatFormat
from backend.weights.memory import attention_cache_bytes


@dataclass(frozen=True)
class WeightCounts:
    """What a transformers network holds."""

    int8_bytes: int  # of the matrices that are converted, with their scales
    floats: int  # how many numbers stay in floating point
    table_bytes: int  # of masks and position tables, which have a type of their own
    read_share: float  # of the weights, the part that one token reads

    def bytes_in(self, float_format: FloatFormat) -> int:
        return self.int8_bytes + self.floats * float_format.number_bytes + self.table_bytes

    def bytes_read_per_token(self, float_format: FloatFormat) -> int:
        return round(self.read_share * self.bytes_in(float_format))


def estimated_cache_bytes_per_token(text_config: Config, number_bytes: int) -> int:
    """As if every layer were the same attention. A config may lack any of the sizes."""
    heads = _size(text_config, "num_attention_heads", 1)
    kv_heads = _size(text_config, "num_key_value_heads", heads)
    head_size = _size(text_config, "head_dim", _size(text_config, "hidden_size", 0) // heads)
    layers = _size(text_config, "num_hidden_layers", 1)
    return layers * attention_cache_bytes(kv_heads, head_size, number_bytes)


def largest_share(text_config: Config, float_format: FloatFormat, all_bytes: int) -> float:
    """Of the weights, taken by the largest part that cannot be split: a layer, or the embedding."""
    embedding_numbers = _size(text_config, "vocab_size", 0) * _size(text_config, "hidden_size", 0)
    embedding_share = embedding_numbers * float_format.number_bytes / all_bytes
    layer_share = 1 / _size(text_config, "num_hidden_layers", 1)
    return max(embedding_share, layer_share)


def _size(config: Config, field: str, default: int) -> int:
    value = config.get(field)
    return value if isinstance(value, int) and value > 0 else default
