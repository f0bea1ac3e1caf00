"""Real models: one small download, and random weights in many architectures."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from backend.loading.info import LoadOptions
from backend.loading.load import load_local
from backend.progress import Reporter
from tests.support.tokenizers import byte_tokenizer

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# No size is a multiple of the kernels' 16 rows or 64 columns.
ODD_SIZES = {
    "vocab_size": 267,
    "hidden_size": 72,
    "intermediate_size": 104,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "initializer_range": 0.1,
    "pad_token_id": 0,
    "bos_token_id": 256,
    "eos_token_id": 257,
}


def save_tiny_model(folder, kind="llama", spoil=None, dtype=torch.float32, **changes):
    torch.manual_seed(0)
    sizes = {key: value for key, value in (ODD_SIZES | changes).items() if value != "unset"}
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **sizes))
    with torch.no_grad():
        # Fresh norms and biases are all ones or zeros, which would hide a mistake in using them.
        for weight in network.parameters():
            if weight.ndim == 1:
                weight += 0.1 * torch.randn_like(weight)
        if spoil:
            spoil(network)
    network.to(dtype).save_pretrained(folder)
    byte_tokenizer().save_pretrained(folder)
    return folder


def load_engine(folder, int8, device="cpu", fast=False):
    engine = load_local(str(folder), LoadOptions(device, int8, allow_fast=fast), Reporter()).engine
    assert engine.name == ("cpu" if fast else "reference")
    return engine


def true_logits(folder, tokens):
    """transformers in float32, reading everything at once: [tokens, vocabulary]."""
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    with torch.inference_mode():
        return network(torch.tensor([tokens]), use_cache=False).logits[0].numpy()


def relative_error(found, expected):
    return abs(found - expected).mean() / expected.std()
