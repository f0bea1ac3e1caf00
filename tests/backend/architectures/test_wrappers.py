"""The text model inside a checkpoint that also sees, against the whole model in transformers."""

import json

import pytest
import torch

from backend.architectures.describe import describe, family_of, outline
from backend.architectures.families import FAMILIES
from tests.support.families import WRAPPED
from tests.support.models import ODD_SIZES, load_engine, save_tiny_model, tiny_config, true_logits
from tests.support.uneven_steps import TOKENS, in_uneven_steps


@pytest.mark.parametrize("case", WRAPPED)
def test_the_fast_engine_gives_the_logits_of_the_whole_model(tmp_path, case):
    kind, changes = WRAPPED[case]
    folder = save_tiny_model(tmp_path, kind, dtype=torch.bfloat16, **changes)
    expected = true_logits(folder, TOKENS)
    found = in_uneven_steps(load_engine(folder, int8=False, fast=True))
    assert abs(found - expected).max() < 0.002 * expected.std()


@pytest.mark.parametrize(
    ("outer", "inner", "stores_head", "is_tied"),
    [
        (True, True, True, True),  # some tied models store the tensor twice
        (False, False, False, False),  # a missing head is then an error, not a tie
        (True, False, True, False),  # as transformers completes Mistral Small 3
        (True, False, False, True),
        (False, True, True, False),  # as it completes Qwen3-VL with experts
        (False, True, False, True),
        (False, True, None, False),
        (None, False, False, True),
        (None, True, None, True),
        (True, None, None, True),
        (None, None, None, False),
    ],
)
def test_the_checkpoint_decides_a_tie_on_which_the_config_disagrees(outer, inner, stores_head, is_tied):
    config = tiny_config("mistral3").to_dict()
    config["tie_word_embeddings"] = outer
    config["text_config"]["tie_word_embeddings"] = inner
    assert describe(config, stores_head=stores_head).has_tied_head == is_tied
    assert outline(FAMILIES["mistral"], config, stores_head=stores_head).has_tied_head == is_tied


def test_a_head_of_its_own_is_used_where_no_level_of_the_config_mentions_a_tie(tmp_path):
    """So Mistral Small 3 is published. transformers' default for the wrapper is a tie."""
    folder = save_tiny_model(tmp_path, "mistral3", dtype=torch.bfloat16, tie_word_embeddings=False)
    expected = true_logits(folder, TOKENS)
    config = json.loads((folder / "config.json").read_text())
    del config["tie_word_embeddings"], config["text_config"]["tie_word_embeddings"]
    (folder / "config.json").write_text(json.dumps(config))
    found = in_uneven_steps(load_engine(folder, int8=False, fast=True))
    assert abs(found - expected).max() < 0.002 * expected.std()


def test_an_older_config_has_the_text_models_fields_at_the_top():
    stored = ODD_SIZES | {"model_type": "qwen2_5_vl", "vision_config": {"depth": 1}}
    expected = describe(tiny_config("qwen2_5_vl").to_dict())
    assert outline(family_of(stored), stored).tensor_shapes() == expected.tensor_shapes()


def test_a_known_text_model_in_an_unknown_wrapper_is_not_taken():
    """The wrapper may change how text is read, as by adding layers or by another mask."""
    assert family_of({"model_type": "paligemma", "text_config": {"model_type": "gemma"}}) is None
