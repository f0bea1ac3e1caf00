"""Copies of a tiny model in the quantised forms in which models are published.

The original is rewritten to hold exactly the copy's values as floats, so it is the truth for the copy.
"""

import json
import math
import shutil

import torch
from safetensors.torch import load, save_file
from transformers.integrations.mxfp4 import convert_moe_packed_tensors


def as_fp8(original, folder, block):
    """With a scale for each `block` of rows and columns, or else one for a matrix and one for its inputs."""

    def quantise(name, weight):
        if not name.endswith("_proj.weight"):
            return weight, {name: weight}
        rows, columns = weight.shape
        block_rows, block_columns = block or weight.shape
        scales = 0.001 + 0.01 * torch.rand(math.ceil(rows / block_rows), math.ceil(columns / block_columns))
        factors = torch.kron(scales, torch.ones(block_rows, block_columns))[:rows, :columns]
        values = (weight / factors).clamp(-448, 448).to(torch.float8_e4m3fn)
        stored = {name: values, f"{name}_scale_inv": scales if block else scales.squeeze()}
        if not block:
            stored[name.replace(".weight", ".activation_scale")] = torch.tensor(0.1)
        return values.float() * factors, stored

    scheme = "dynamic" if block else "static"
    details = {"quant_method": "fp8", "weight_block_size": block, "activation_scheme": scheme}
    return _copy(original, folder, quantise, details)


def as_mxfp4(original, folder):
    """Its experts get new random weights. They must be stacked and transposed, with sizes of whole blocks."""

    def quantise(name, weight):
        if not name.endswith(("experts.gate_up_proj", "experts.down_proj")):
            return weight, {name: weight}
        blocks, scales = random_mxfp4(weight.mT.shape)
        floats = convert_moe_packed_tensors(blocks, scales, dtype=weight.dtype)
        return floats, {f"{name}_blocks": blocks, f"{name}_scales": scales}

    return _copy(original, folder, quantise, {"quant_method": "mxfp4"})


def random_mxfp4(shape):
    """Blocks and scales, for weights of about 0.1."""
    *rows, columns = shape
    blocks = torch.randint(256, (*rows, columns // 32, 16), dtype=torch.uint8)
    return blocks, torch.randint(119, 124, blocks.shape[:-1], dtype=torch.uint8)


def _copy(original, folder, quantise, quantization_config):
    torch.manual_seed(0)
    shutil.copytree(original, folder)
    floats = {}
    quantised = {}
    for name, weight in sorted(load((original / "model.safetensors").read_bytes()).items()):
        floats[name], stored = quantise(name, weight)
        quantised |= stored
    save_file(floats, original / "model.safetensors", {"format": "pt"})
    save_file(quantised, folder / "model.safetensors", {"format": "pt"})

    config = json.loads((folder / "config.json").read_text()) | {"quantization_config": quantization_config}
    (folder / "config.json").write_text(json.dumps(config))
    return folder
