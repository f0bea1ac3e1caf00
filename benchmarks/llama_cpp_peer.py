"""llama.cpp, on a GGUF file or on Q8_0 converted from the same safetensors. It needs llama-cpp-python."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
import torch
from llama_cpp._logger import set_verbose
from safetensors import safe_open

from backend.engines.protocol import Logits, Mark
from backend.files import cache_folder

_KINDS = {"llama": gguf.MODEL_ARCH.LLAMA, "granitemoe": gguf.MODEL_ARCH.GRANITE_MOE}
_CONTEXT_LENGTH = 2304  # room for the longest prompt of the speed benchmark, and its reply


def q8_file(folder: Path) -> Path:
    """Converts a model once. It must have plain RoPE and be in one file, like SmolLM2 and Granite MoE."""
    target = cache_folder() / "benchmarks" / f"{folder.name}.q8_0.gguf"
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    unquantized = target.with_suffix(".unquantized")
    _write_gguf(folder, unquantized)

    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0
    failed = llama_cpp.llama_model_quantize(bytes(unquantized), bytes(target), options)
    unquantized.unlink()
    if failed:
        raise RuntimeError("llama.cpp could not quantise the model")
    return target


def _write_gguf(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[_KINDS[config["model_type"]]])
    _add_settings(writer, config)
    if config["model_type"] == "granitemoe":
        _add_granite_moe_settings(writer, config)
    _add_tensors(writer, config, folder / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_settings(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")  # it is given token ids


def _add_granite_moe_settings(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_expert_count(config["num_local_experts"])
    writer.add_expert_used_count(config["num_experts_per_tok"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _add_tensors(writer: gguf.GGUFWriter, config: dict[str, Any], weights: Path) -> None:
    for name, tensor in _gguf_tensors(config, weights):
        # llama.cpp's own converter keeps norms and routers in float32, and its quantiser leaves them so.
        if tensor.dtype != torch.bfloat16 or tensor.ndim == 1 or "ffn_gate_inp" in name:
            writer.add_tensor(name, tensor.float().numpy())
        else:
            as_bytes = tensor.contiguous().view(torch.uint8).numpy()
            writer.add_tensor(name, as_bytes, raw_dtype=gguf.GGMLQuantizationType.BF16)


def _gguf_tensors(config: dict[str, Any], weights: Path) -> Iterator[tuple[str, torch.Tensor]]:
    gguf_names = gguf.get_tensor_name_map(_KINDS[config["model_type"]], config["num_hidden_layers"])
    rotated_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(weights, "pt") as file:
        for name in file.keys():  # noqa: SIM118
            tensor = file.get_tensor(name)
            module = name.split(".")[-2]
            if module in rotated_heads:
                # llama.cpp rotates neighbouring dimensions, where transformers pairs the two halves.
                halves = tensor.unflatten(0, (rotated_heads[module], 2, -1))
                tensor = halves.transpose(1, 2).reshape(tensor.shape)

            if module == "input_linear":  # each expert's gate, and then its up projection
                layer = name.split(".")[2]
                gates, ups = tensor.chunk(2, dim=1)
                yield f"blk.{layer}.ffn_gate_exps.weight", gates
                yield f"blk.{layer}.ffn_up_exps.weight", ups
            else:
                yield gguf_names.get_name(name, try_suffixes=(".weight",)), tensor


class LlamaCpp:
    """Has the two methods of an engine that the benchmarks call.

    It is driven through its C functions, so that its Python wrapper adds nothing to the time.
    """

    def __init__(self, source: Path, flash_attention: bool) -> None:
        """`source` is a GGUF file, or a folder that is to be run in Q8_0."""
        self.path = source if source.is_file() else q8_file(source)
        set_verbose(False)
        llama_cpp.llama_backend_init()
        model = llama_cpp.llama_model_load_from_file(bytes(self.path), llama_cpp.llama_model_default_params())

        options = llama_cpp.llama_context_default_params()
        options.n_ctx = _CONTEXT_LENGTH
        options.flash_attn_type = int(flash_attention)
        options.n_threads = torch.get_num_threads()
        options.n_threads_batch = torch.get_num_threads()
        self._context: Any = llama_cpp.llama_init_from_model(model, options)
        self._vocabulary_size = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))

    def rewind(self, mark: Mark) -> None:
        memory = llama_cpp.llama_get_memory(self._context)
        llama_cpp.llama_memory_seq_rm(memory, 0, mark.length, -1)  # of sequence 0, from the mark to the end

    def extend(self, tokens: Sequence[int]) -> Logits:
        ids = (llama_cpp.llama_token * len(tokens))(*tokens)
        batch = llama_cpp.llama_batch_get_one(ids, len(tokens))
        failed = llama_cpp.llama_decode(self._context, batch)
        if failed:
            raise RuntimeError("llama.cpp could not decode")
        last_logits = llama_cpp.llama_get_logits_ith(self._context, -1)
        return np.ctypeslib.as_array(last_logits, (self._vocabulary_size,)).copy()
