"""Plugs into transformers' loader, so that each tensor is packed as it is read."""

from typing import Any

from torch import Tensor, nn
from transformers.core_model_loading import ConversionOps
from transformers.quantizers import HfQuantizer, register_quantization_config, register_quantizer
from transformers.utils.quantization_config import QuantizationConfigMixin

from backend.engines.reference.conversion import swap_in_int8_layers
from backend.engines.reference.layers import Int8Layer, PackedMatrix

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
            matrix = _packed_matrix(model, name)
            if matrix and tensor.shape != matrix.stored_shape:
                raise ValueError(f"{name} does not have the shape that config.json describes")
            converted[name] = matrix.pack(tensor) if matrix else tensor
        return converted


def _packed_matrix(network: Any, parameter: str) -> PackedMatrix | None:
    """None if the parameter of that name stays in floating point."""
    path, _, leaf = parameter.rpartition(".")
    module = network.get_submodule(path)
    return module.matrices.get(leaf) if isinstance(module, Int8Layer) else None


def _prepare_placeholders(layer: Int8Layer) -> None:
    """Before we get to pack a tensor, transformers may fit it to its placeholder.

    Some releases cast it to that type, and a stack of experts is transposed if the shapes differ.
    """
    for name, matrix in layer.matrices.items():
        packed = getattr(layer, name)
        shape = matrix.stored_shape if matrix.experts else packed.shape
        setattr(layer, name, nn.Parameter(packed.new_empty(shape).float(), requires_grad=False))


@register_quantizer(_METHOD)
class _Int8Quantizer(HfQuantizer):
    is_trainable = False

    def is_serializable(self) -> bool:
        return False

    def _process_model_before_weight_loading(self, model: Any, **_ignored: Any) -> None:
        swap_in_int8_layers(model)
        for layer in model.modules():
            if isinstance(layer, Int8Layer):
                _prepare_placeholders(layer)

    def param_element_size(self, model: Any, param_name: str, param: Tensor) -> float:
        return 1 if _packed_matrix(model, param_name) else param.element_size()

    def param_needs_quantization(self, model: Any, param_name: str, **_ignored: Any) -> bool:
        return _packed_matrix(model, param_name) is not None

    def get_quantize_ops(self) -> _Pack:
        return _Pack()
