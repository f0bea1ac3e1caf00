"""What the GGUF files of any family may hold, beside or in place of the tensors that its file names."""

# The converter can stack modules that take the same input into one tensor, in this order.
FUSED_MODULES = {
    "attn_qkv": ("attn_q", "attn_k", "attn_v"),
    "ffn_gate_up_exps": ("ffn_gate_exps", "ffn_up_exps"),
    "attn_qkv_gate": ("attn_qkv", "attn_gate"),
    "ssm_beta_alpha": ("ssm_beta", "ssm_alpha"),
}

# Ollama's files can hold these beside the text model.
SPARE_PREFIXES = ("mtp.", "model.vision_tower.")
# A layer that uses an earlier layer's cache may still come with these modules.
KEY_AND_VALUE_MODULES = ("attn_k", "attn_v", "attn_k_norm")

# A file with this key holds rotated weights, which are only right for inputs that are rotated to match.
SIGN_OF_ROTATED_WEIGHTS = "prism.hadamard.version"
