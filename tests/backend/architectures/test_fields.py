"""A field that changes the logits is understood or refused. One that does not costs no speed."""

import pytest
import torch

from backend.architectures import fields
from backend.architectures.architecture import UnsupportedModelError
from backend.architectures.describe import describe, family_of
from tests.support import families as tiny
from tests.support.models import network_class, tiny_architecture, tiny_config

A_CASE_OF_EACH_FAMILY = {
    tiny_config(kind, **changes).get_text_config().model_type: case
    for case, (kind, changes) in reversed(tiny.EVERY_CASE.items())
}


def config_of(case, **more):
    kind, changes = tiny.EVERY_CASE[case]
    return tiny_config(kind, **changes | more)


def fields_that_transformers_reads(config, monkeypatch):
    """While it builds the text model and reads a few tokens. Also those that the config does not have."""
    config_class = type(config.get_text_config())
    look_up = config_class.__getattribute__
    read = set()

    def record(self, name):
        read.add(name)
        return look_up(self, name)

    with monkeypatch.context() as patch, torch.inference_mode():
        patch.setattr(config_class, "__getattribute__", record)
        network_class(config).from_config(config).eval()(torch.tensor([[1, 2, 3]]))
    return read - config_class.attribute_map.keys()  # those are other names for fields of its own


@pytest.mark.parametrize("case", A_CASE_OF_EACH_FAMILY.values())
def test_a_field_that_transformers_reads_is_not_let_pass_as_another_familys(case, monkeypatch):
    config = config_of(case)
    family = family_of(config.to_dict())
    let_pass = fields.known_fields(family)

    monkeypatch.setattr(fields, "FAMILIES", {})
    assert describe(config.to_dict()).layers  # so the family lists each field that transformers gives it
    borrowed = let_pass - fields.known_fields(family)
    assert not borrowed & fields_that_transformers_reads(config, monkeypatch)


def test_a_field_of_another_family_changes_nothing():
    plain = tiny_config("llama").to_dict()
    assert describe(plain | {"residual_multiplier": 0.5, "sliding_window": 7, "num_experts": 8}) == describe(
        plain
    )


@pytest.mark.parametrize(
    ("case", "leftovers"),
    [
        (
            "qwen3.5 that sees",
            {"attn_output_gate": True, "mamba_ssm_dtype": "float32", "mlp_only_layers": []},
        ),
        (
            "qwen3.5 moe",
            {"full_attention_interval": 4, "mtp_num_hidden_layers": 1, "output_gate_type": "swish"},
        ),
        ("qwen3 moe", {"max_window_layers": 48, "quantization_config": {"quant_method": "fp8"}}),
        ("gpt-oss", {"experts_per_token": 3, "initial_context_length": 4096}),
        (
            "lfm2",
            {"block_dim": 72, "block_use_swiglu": True, "conv_dim": 72, "num_heads": 6, "use_pos_enc": True},
        ),
        ("gemma4 that sees", {"use_bidirectional_attention": "vision", "model_name": "mine"}),
        ("granite 4", {"init_method": "mup", "normalization_function": "rmsnorm"}),
        ("glm4 moe", {"num_nextn_predict_layers": 1}),
        ("ministral", {"interleaved_sliding_window": [None, 37]}),
        ("internvl that sees", {"use_bfloat16": True}),
    ],
)
def test_the_leftovers_in_published_configs_change_nothing(case, leftovers):
    assert describe(config_of(case, **leftovers).to_dict()) == tiny_architecture(case)


@pytest.mark.parametrize(
    ("case", "changes", "reason"),
    [
        ("smollm", {"novel_trick": 3}, "novel_trick"),
        ("qwen3.5 that sees", {"novel_trick": 3}, "novel_trick"),
        ("smollm", {"is_causal": False}, "later ones"),
        ("smollm", {"num_kv_shared_layers": 1}, "num_kv_shared_layers"),
        ("gemma3", {"use_bidirectional_attention": True}, "use_bidirectional_attention"),
    ],
)
def test_a_field_that_may_change_the_logits_is_named(case, changes, reason):
    with pytest.raises(UnsupportedModelError, match=reason):
        describe(config_of(case, **changes).to_dict())
