"""A tiny model of each kind of which the list of models says that it fits."""

from tests.support.families import EVERY_CASE
from tests.support.models import save_tiny_model

_NO_GROUPS = {"num_key_value_heads": "unset"}
_EXPERTS = {"moe_intermediate_size": 16, "num_experts_per_tok": 2}
_ON_REFERENCE_ENGINE = {
    **dict.fromkeys(("bloom", "falcon", "gpt2", "gpt_neox"), _NO_GROUPS),
    "deepseek_v3": _EXPERTS
    | {"num_key_value_heads": 6, "n_routed_experts": 4, "n_group": 1, "topk_group": 1}
    | {"first_k_dense_replace": 1, "q_lora_rank": 16, "kv_lora_rank": 16},
    "mamba": {"intermediate_size": "unset"},
    "olmoe": {"num_experts": 4, "num_experts_per_tok": 2, "num_key_value_heads": 6},
    "opt": _NO_GROUPS | {"ffn_dim": 104},
}
# Where a kind has several cases, the first is its plainest.
_CHANGES = _ON_REFERENCE_ENGINE | dict(reversed(EVERY_CASE.values()))


def save_kind(folder, kind, **changes):
    return save_tiny_model(folder, kind, **(_CHANGES.get(kind, {}) | changes))
