import random
import shutil

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoTokenizer

from backend import CaesuraError, Chat, Settings, load_model
from backend.loading.gguf.tokenizer import read_tokenizer
from backend.weights.gguf.header import read_header
from tests.support.errors import refused
from tests.support.families import FAMILIES
from tests.support.gguf_files import save_as_gguf
from tests.support.models import SMOL, load_engine, relative_error, save_tiny_model, true_logits
from tests.support.servers import ask, llama_server
from tests.support.tokenizers import _wrap, byte_tokenizer

GEMMA = {"head_dim": 16, "query_pre_attn_scalar": 16, "sliding_window": 37}
KINDS = {
    **{name: FAMILIES[name] for name in ("llama 2", "llama 3", "smollm", "granite", "seed-oss", "gemma")},
    "qwen2": ("qwen2", {}),
    "qwen3": ("qwen3", {"head_dim": 32}),
    "phi3": ("phi3", {}),
    "smollm3": ("smollm3", {"num_hidden_layers": 4}),
    "gemma2": ("gemma2", GEMMA),
    "gemma3": ("gemma3_text", GEMMA | {"num_hidden_layers": 6}),
}
TOKENS = random.Random(0).choices(range(256), k=90)


@pytest.fixture(scope="module", params=KINDS)
def pair(request, tmp_path_factory):
    kind, changes = KINDS[request.param]
    folder = save_tiny_model(tmp_path_factory.mktemp("family"), kind, **changes)
    # llama.cpp wants at least one merge.
    vocabulary = {
        text: token for token, text in enumerate([*sorted(pre_tokenizers.ByteLevel.alphabet()), "ab"])
    }
    _wrap(
        Tokenizer(models.BPE(vocabulary, [("a", "b")])), byte_tokenizer().chat_template, False
    ).save_pretrained(folder)
    return folder, save_as_gguf(folder, tmp_path_factory.mktemp("file") / "tiny.gguf")


@pytest.mark.parametrize("fast", [True, False], ids=["cpu", "reference"])
def test_a_file_gives_the_logits_of_its_source(pair, fast):
    found = load_engine(pair[1], int8=False, fast=fast).extend(TOKENS)
    assert relative_error(np.reshape(found, -1), true_logits(pair[0], TOKENS)[-1]) < 0.03


def test_llama_cpp_reads_the_same_files_alike(pair):
    with llama_server(pair[1], "-c", "256") as address:
        answer = ask(
            address,
            "/completion",
            {"prompt": TOKENS, "n_predict": 1, "n_probs": 8, "temperature": 0, "grammar": 'root ::= "a"'},
        )
    theirs = answer["completion_probabilities"][0]["top_logprobs"]
    ours = true_logits(pair[0], TOKENS)[-1]
    ours -= np.logaddexp.reduce(ours)
    assert [each["logprob"] for each in theirs] == pytest.approx(
        [ours[each["id"]] for each in theirs], abs=0.02
    )


def test_a_real_model_chats_with_its_own_tokenizer_and_template(smol_gguf, smol):
    text = "It's 2026:  naïve   café\n\n\tdef f(x): return x**12345 # 日本語 🙂<|im_end|>"
    ours, original = read_tokenizer(read_header(smol_gguf), "smol"), AutoTokenizer.from_pretrained(SMOL)
    assert ours.encode(text) == original.encode(text)
    model, chat = load_model(smol_gguf, device="cpu"), Chat(settings=Settings(temperature=0, max_tokens=40))
    list(model.reply(chat, "What is the capital of France? Answer in one sentence."))
    assert "Paris" in chat.messages[-1].text
    assert (model.info.engine, model.info.weight_bytes) == ("cpu", smol.info.weight_bytes)


def test_a_split_file_loads_from_any_part_with_its_sampling(tiny_folder, tmp_path):
    first = save_as_gguf(tiny_folder, tmp_path / "tiny.gguf", split_at=8, **{"general.sampling.temp": 0.25})
    last = max(tmp_path.glob("*.gguf"))
    info = load_model(last).info
    assert (info.name, info.defaults.temperature) == (str(first), 0.25)
    last.unlink()
    with refused("is missing"):
        load_model(first)


def test_what_cannot_be_read_is_explained(tiny_folder, tmp_path):
    whole = save_as_gguf(tiny_folder, tmp_path / "whole.gguf")
    for size in (10, 2000, whole.stat().st_size - 5000):
        (cut := tmp_path / f"{size}.gguf").write_bytes(whole.read_bytes()[:size])
        with refused("not a whole GGUF file|cut short"):
            load_model(cut)
    with refused("mixture-of-experts"):
        load_model(save_as_gguf(tiny_folder, tmp_path / "experts.gguf", **{"llama.expert_count": 8}))
    with refused("not a GGUF file"):
        load_model(shutil.copy(tiny_folder / "config.json", tmp_path / "named.gguf"))


def test_a_damaged_header_is_read_or_refused(tiny_folder, tmp_path):
    whole, seeded, refusals = save_as_gguf(tiny_folder, tmp_path / "a.gguf").read_bytes(), random.Random(1), 0
    for _ in range(200):
        damaged = bytearray(whole[:8000])
        damaged[seeded.randrange(4, 600)] = seeded.randrange(256)
        (tmp_path / "b.gguf").write_bytes(damaged)
        try:
            assert read_header(tmp_path / "b.gguf").metadata
        except CaesuraError:
            refusals += 1
    assert refusals > 20
