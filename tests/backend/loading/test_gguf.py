"""Each family's GGUF file against transformers' run of the checkpoint that it was made from."""

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

from backend import Chat, Settings, load_model
from backend.loading.describe import describe
from backend.loading.gguf.tokenizer import read_tokenizer
from backend.weights.gguf.header import read_header
from tests.support.gguf_files import save_as_gguf
from tests.support.gguf_models import CASES, TOKENS, assert_same_logits, file_logits, source_of
from tests.support.models import SMOL, load_engine, relative_error
from tests.support.servers import ask, llama_server

# A model for each way in which the tensors are converted, less the options that llama.cpp lacks.
SQUARE_STATE = {"linear_value_head_dim": 16, "linear_key_head_dim": 16}
IN_LLAMA_CPP = {
    **{
        name: {}
        for name in ("llama 3", "gemma2", "gemma3", "gemma4, E", "gemma4, experts", "glm4", "glm4 moe")
    },
    **{name: {} for name in ("gpt-oss", "granite moe, shared", "ministral3", "mixtral", "qwen3", "smollm3")},
    "ernie4.5": {"use_bias": False},
    "lfm2": {"block_auto_adjust_ff_dim": False},
    "phi3": {"sliding_window": None},
    "qwen3-next": SQUARE_STATE | {"mlp_only_layers": None},
    "qwen3.5 moe": SQUARE_STATE,
}


@pytest.fixture(scope="module", params=CASES)
def source(request, tmp_path_factory):
    return source_of(request.param, tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def file(source, tmp_path_factory):
    return save_as_gguf(source.folder, tmp_path_factory.mktemp("file") / "tiny.gguf")


def test_a_file_gives_the_logits_of_its_source(source, file):
    assert_same_logits(file_logits(file), source.logits)


def test_the_reference_engine_gets_the_weights_of_the_source(source, file):
    model = describe(file, "tiny")
    network, outcome = model.files.read_network(model.config, dtype=torch.float32, output_loading_info=True)
    assert not any(outcome.values())
    with torch.inference_mode():
        found = network(torch.tensor([TOKENS]), use_cache=False).logits[0].numpy()
    assert_same_logits(found, source.logits)


@pytest.mark.parametrize("name", IN_LLAMA_CPP)
def test_llama_cpp_reads_the_same_files_alike(name, tmp_path, tmp_path_factory):
    source = source_of(name, tmp_path_factory.getbasetemp(), **IN_LLAMA_CPP[name])
    file = save_as_gguf(source.folder, tmp_path / "tiny.gguf")
    request = {"prompt": TOKENS, "n_predict": 1, "n_probs": 8, "temperature": 0, "grammar": 'root ::= "a"'}
    with llama_server(file, "-c", "256") as address:
        theirs = ask(address, "/completion", request)["completion_probabilities"][0]["top_logprobs"]
    ours = source.logits[-1] - np.logaddexp.reduce(source.logits[-1])
    assert [each["logprob"] for each in theirs] == pytest.approx(
        [ours[each["id"]] for each in theirs], abs=0.02
    )


@pytest.mark.parametrize("fast", [True, False], ids=["cpu", "reference"])
@pytest.mark.parametrize("name", ["llama 3", "granite moe", "qwen3.5"])
def test_a_file_loads_on_each_engine(name, fast, tmp_path, tmp_path_factory):
    source = source_of(name, tmp_path_factory.getbasetemp())
    engine = load_engine(save_as_gguf(source.folder, tmp_path / "tiny.gguf"), int8=False, fast=fast)
    assert relative_error(np.reshape(engine.extend(TOKENS), -1), source.logits[-1]) < 0.03


def test_a_real_model_chats_with_its_own_tokenizer_and_template(smol_gguf):
    text = "It's 2026:  naïve   café\n\n\tdef f(x): return x**12345 # 日本語 🙂<|im_end|>"
    ours, original = read_tokenizer(read_header(smol_gguf), "smol"), AutoTokenizer.from_pretrained(SMOL)
    assert ours.encode(text) == original.encode(text)
    model, chat = load_model(smol_gguf, device="cpu"), Chat(settings=Settings(temperature=0, max_tokens=40))
    list(model.reply(chat, "What is the capital of France? Answer in one sentence."))
    assert "Paris" in chat.messages[-1].text
    assert model.info.engine == "cpu"
    assert model.info.weight_bytes == pytest.approx(smol_gguf.stat().st_size, rel=0.02)
