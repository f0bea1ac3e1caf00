"""Writes a model's folder as a GGUF file. A real llama.cpp checks the result in test_gguf."""

import json

import gguf
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def save_as_gguf(folder, target, quantisation=None, split_at=0, **metadata):
    """`metadata` replaces fields, or with None leaves them out."""
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    config = network.config
    family = config.model_type.removesuffix("_text")
    writer = gguf.GGUFWriter(target, family, split_max_tensors=split_at)
    _describe(writer, config)
    _add_tokenizer(writer, AutoTokenizer.from_pretrained(folder), config.vocab_size)
    for key, value in metadata.items():
        writer.kv_data[0].pop(key, None)
        if value is not None:
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    if config.rope_parameters.get("rope_type") == "llama3":
        scaled = network.model.rotary_emb.inv_freq
        plain = config.rope_parameters["rope_theta"] ** -(torch.arange(len(scaled)) / len(scaled))
        writer.add_tensor("rope_freqs.weight", (plain / scaled).numpy())
    architecture = next(key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == family)
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    for name, weight in network.named_parameters():
        tensor = weight.detach() + (family.startswith("gemma") and "norm" in name)
        if family in ("llama", "granite", "smollm3") and (count := heads.get(name.split(".")[-2])):
            tensor = tensor.unflatten(0, (count, 2, -1)).transpose(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType[quantisation if quantisation and tensor.ndim > 1 else "F32"]
        theirs = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(theirs, gguf.quantize(tensor.numpy(), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return min(target.parent.glob(f"{target.stem}-0*")) if split_at else target


def _describe(writer, config):
    rope = config.rope_parameters.get("full_attention", config.rope_parameters)
    head_size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    fields = {
        "context_length": config.max_position_embeddings,
        "embedding_length": config.hidden_size,
        "feed_forward_length": config.intermediate_size,
        "block_count": config.num_hidden_layers,
        "head_count": config.num_attention_heads,
        "head_count_kv": config.num_key_value_heads,
        "key_length": head_size,
        "value_length": head_size,
        "layer_norm_rms_eps": config.rms_norm_eps,
        "rope_freq_base": rope["rope_theta"],
    }
    for theirs, ours in {
        "sliding_window": "sliding_window",
        "attn_logit_softcapping": "attn_logit_softcapping",
        "final_logit_softcapping": "final_logit_softcapping",
        "embedding_scale": "embedding_multiplier",
        "residual_scale": "residual_multiplier",
        "attention_scale": "attention_multiplier",
        "logit_scale": "logits_scaling",
    }.items():
        fields |= {theirs: value} if (value := getattr(config, ours, None)) else {}
    if rope["rope_type"] == "linear":
        fields |= {"rope_scaling_type": gguf.RopeScalingType.LINEAR, "rope_scaling_factor": rope["factor"]}
    for key, value in fields.items():
        getattr(writer, f"add_{key}")(value)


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
