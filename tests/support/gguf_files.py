"""Writes a model's folder as a GGUF file. A real llama.cpp checks the result in test_gguf."""

import json
from pathlib import Path

import gguf
from safetensors.torch import load_file
from transformers import AutoConfig, AutoTokenizer

from tests.support.gguf_metadata import architecture_of, metadata_of
from tests.support.gguf_tensors import converted_tensors

_ALWAYS_FLOATS = ("ffn_gate_inp", "conv1d", "shortconv.conv", ".bias")


def save_as_gguf(folder, target, quantisation=None, split_at=0, edit=None, **metadata):
    """`metadata` replaces fields, or with None leaves them out.

    `quantisation` is a type's name, or a function that gives one for a tensor's name. `edit` gets the dict of
    float tensors before they are written.
    """
    config = AutoConfig.from_pretrained(folder).to_dict()
    architecture = metadata.get("general.architecture") or architecture_of(config)
    writer = gguf.GGUFWriter(target, architecture, split_max_tensors=split_at)
    for key, value in metadata_of(config).items():
        _add(writer, f"{architecture}.{key}", value)
    _add_tokenizer(writer, AutoTokenizer.from_pretrained(folder), config["vocab_size"])
    for key, value in metadata.items():
        _add(writer, key, value)

    stored = {
        name: tensor
        for path in Path(folder).glob("*.safetensors")
        for name, tensor in load_file(path).items()
    }
    tensors = converted_tensors(stored, config)
    if edit:
        edit(tensors)
    for name, tensor in tensors.items():
        kind = gguf.GGMLQuantizationType[type_of(name, tensor, quantisation)]
        writer.add_tensor(name, gguf.quantize(tensor.contiguous().numpy(), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return min(target.parent.glob(f"{target.stem}-0*")) if split_at else target


def _add(writer, key, value):
    writer.kv_data[0].pop(key, None)
    if type(value) is int and 0 <= value < 2**32:
        writer.add_uint32(key, value)
    elif value is not None:
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))


def type_of(name, tensor, quantisation):
    if not quantisation or tensor.ndim == 1 or any(piece in name for piece in _ALWAYS_FLOATS):
        return "F32"
    return quantisation(name) if callable(quantisation) else quantisation


def _add_tokenizer(writer, tokenizer, size):
    texts = {token: text for text, token in tokenizer.get_vocab().items()}
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([texts.get(token, f"[PAD{token}]") for token in range(size)])
    writer.add_token_types([3 if token in tokenizer.added_tokens_decoder else 1 for token in range(size)])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)
