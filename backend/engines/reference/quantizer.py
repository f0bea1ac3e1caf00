"""Plugs into transformers' loader, so that each tensor is packed as it is read."""

from typing import Any

from torch import Tensor, nn
from transformers.core_model_loading import ConversionOps
from transformers.quantizers import HfQuantizer, register_quantization_config, register_quantizer
from transformers.utils.quantization_config import QuantizationConfigMixin

from backend.engines.reference.conversion import swap_in_int8_layers
from backend.engines.reference.layers import Int8Layer
from backend.weights.formats.int8 import pack

_METHOD = "caesura_int8"


@register_quantization_config(_METHOD)
class Int8Config(QuantizationConfigMixin):
    """Given to `from_pretrained` as `quantization_config`, it makes the network load in int8."""

    def __init__(self, **_ignored: Any) -> None:
        self.quant_method = _METHOD


class _Pack(ConversionOps):
    def convert(self, tensors: dict[str, Any], model: Any, **_ignored: Any) -> dict[str, Tensor]:
        converted = {}
        for name, value in tensors.items():
            tensor = value[0] if isinstance(value, list) else value
            layer = _int8_layer_of(model, name)
            converted[name] = tensor if layer is None else _pack_for(layer, name, tensor)
        return converted


def _pack_for(layer: Int8Layer, name: str, stored: Tensor) -> Tensor:
    weight = stored.T if layer.stored_transposed else stored
    if weight.shape != (layer.rows, layer.columns):
        raise ValueError(f"{name} does not have the shape that config.json describes")
    return pack(weight)


def _int8_layer_of(network: Any, parameter: str) -> Int8Layer | None:
    """The int8 layer whose weight is the parameter of that name."""
    path, _, leaf = parameter.rpartition(".")
    module = network.get_submodule(path)
    return module if leaf == "weight" and isinstance(module, Int8Layer) else None


@register_quantizer(_METHOD)
class _Int8Quantizer(HfQuantizer):
    is_trainable = False

    def is_serializable(self) -> bool:
        return False

    def _process_model_before_weight_loading(self, model: Any, **_ignored: Any) -> None:
        swap_in_int8_layers(model)
        # Some transformers 5 releases cast a tensor to its placeholder's type before we get to pack it.
        for layer in model.modules():
            if isinstance(layer, Int8Layer):
                layer.weight = nn.Parameter(layer.weight.float(), requires_grad=False)

    def param_element_size(self, model: Any, param_name: str, param: Tensor) -> float:
        return 1 if _int8_layer_of(model, param_name) else param.element_size()

    def param_needs_quantization(self, model: Any, param_name: str, **_ignored: Any) -> bool:
        return _int8_layer_of(model, param_name) is not None

    def get_quantize_ops(self) -> _Pack:
        return _Pack()
