"""Tells the user why a model runs on the reference engine, and about how much slower that is.

On a CPU, both engines have to read a token's weights, and the reference engine also spends time on many small
steps in Python. That time is given here as the bytes that could be read in it, which holds better from one
processor to another than seconds would. `python -m benchmarks.general_engine` measures the true ratio.
"""

from backend.architectures.family import Config

_LAYER_COST = 17e6
_EXPERT_COST = 3.3e6  # for each one that a token gets, in each layer
_RECURRENT_LAYER_COST = 70e6  # on top of a layer's
_RECURRENT_LAYER_TYPES = ("linear_attention", "mamba")
_FLOAT_FACTOR = 1.75  # for torch's own products; in int8, both engines use the same kernel

_LEAST_TOLD = 1.1
_WHOLE_FROM = 2
_MOST_TOLD = 5


def general_engine_note(obstacle: str, slowdown: float | None) -> str:
    """`slowdown` is None where none has been measured."""
    why = f"This model runs on the general engine because {obstacle}."
    if slowdown is None:
        return f"{why} Writing may take several times as long as on a fast engine."
    return f"{why} Writing takes about {_rounded(slowdown):g} times as long as it would on a fast engine."


def slowdown_on_cpu(text_fields: Config, int8: bool, read_bytes: int, fast_read_bytes: int) -> float:
    """Of writing a token, for which the two engines read so many bytes of weights."""
    ratio = (read_bytes + _cost_of_steps(text_fields)) / fast_read_bytes
    return ratio if int8 else _FLOAT_FACTOR * ratio


def _cost_of_steps(text_fields: Config) -> float:
    layers: int = text_fields.get("num_hidden_layers") or 1
    per_token = text_fields.get("num_experts_per_tok")
    experts = per_token if isinstance(per_token, int) else 0
    layer_types = text_fields.get("layer_types") or ()
    recurrent_layers = sum(layer_type in _RECURRENT_LAYER_TYPES for layer_type in layer_types)
    return layers * (_LAYER_COST + experts * _EXPERT_COST) + recurrent_layers * _RECURRENT_LAYER_COST


def _rounded(ratio: float) -> float:
    """To no more digits than the estimate deserves. It is not known to hold for very small models."""
    if ratio < _WHOLE_FROM:
        return max(_LEAST_TOLD, round(ratio, 1))
    return min(round(ratio), _MOST_TOLD)
