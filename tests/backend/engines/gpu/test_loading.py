"""The CUDA engine as `load_model` gives it, and its ways of falling back."""

import sys
import weakref

import pytest
import torch

from backend import CaesuraError, Chat, Settings, load_model
from backend.engines.gpu import graphs, start
from backend.engines.twin.operations import TorchOperations
from backend.errors import out_of_memory_in_reply
from backend.loading import hardware
from tests.support.errors import assert_plain_sentence, refused
from tests.support.families import FAMILIES
from tests.support.gpu import DEVICE, needs_apple_gpu, needs_gpu
from tests.support.models import load_engine, relative_error, save_tiny_model, true_logits
from tests.support.scripted import answer


@pytest.fixture
def plain(monkeypatch):
    """Skips Triton's trial, which is slow in its interpreter."""
    monkeypatch.setattr(start, "_try_triton", lambda *_: "")


def load(folder, int8=False):
    return load_model(folder, device=DEVICE, int8=int8)


def test_it_loads_with_triton_and_replies(tiny_folder, monkeypatch):
    pytest.importorskip("triton")
    if DEVICE == "cpu":
        monkeypatch.setattr(start, "_PROBE_STEPS", (3,))
        monkeypatch.setattr("backend.loading.hardware.float_formats", lambda *_: [torch.float16])
    model = load(tiny_folder, int8=True)
    assert (model.info.engine, model.info.notes) == ("cuda", ())
    assert answer(model, max_tokens=2, temperature=0).ending.reason == "length"


@pytest.mark.usefixtures("plain")
def test_a_gguf_file_stays_packed_and_gives_the_logits_of_its_unpacked_weights(tmp_path):
    pytest.importorskip("gguf")
    from tests.support.gguf_files import save_as_gguf

    folder = save_tiny_model(
        tmp_path / "source", hidden_size=256, intermediate_size=256, num_attention_heads=4
    )
    file = save_as_gguf(folder, tmp_path / "tiny.gguf", "Q4_0")
    model = load(file)
    assert (model.info.engine, model.info.weight_format) == ("cuda", "Q4_0")
    assert model.info.weight_bytes < file.stat().st_size

    unpacked = load_engine(file, int8=False, device=DEVICE)
    for step in ([1, 2, 3], [4], [5]):
        assert relative_error(model._engine.extend(step), unpacked.extend(step)) < 0.03


@pytest.mark.usefixtures("plain")
def test_a_reply_is_the_one_that_the_host_sampler_writes(tiny_folder, monkeypatch):
    model = load(tiny_folder)
    settings = {"max_tokens": 60, "seed": 3, "reduce_repetition": True, "repetition_penalty": 1.3}
    on_device = answer(model, **settings)
    monkeypatch.setattr("backend.generation.decoders.DeviceSampler", type(None))
    assert on_device.ending.reply_tokens > 20
    assert on_device.text == answer(model, **settings).text


@pytest.mark.parametrize(("int8", "cost"), [(True, "int8 saves memory"), (False, "replies are slower")])
def test_without_triton_it_still_runs_and_says_why_it_is_slower(tiny_folder, monkeypatch, int8, cost):
    monkeypatch.setitem(sys.modules, "backend.engines.gpu.fused", None)
    info = load(tiny_folder, int8).info
    assert info.engine == "cuda"
    assert info.notes[0].startswith(f"Triton is not installed, so {cost}")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(lambda: 1 / 0, "Triton cannot run here (division by zero)"), (lambda: -1, "wrong results")],
)
def test_kernels_that_fail_or_err_are_not_used(tiny_folder, monkeypatch, fault, reason):
    class Faulty(TorchOperations):
        def activate(self, operation, gate_up):
            return super().activate(operation, gate_up) * fault()

    monkeypatch.setattr(pytest.importorskip("backend.engines.gpu.fused"), "FusedOperations", Faulty)
    model = load(tiny_folder)
    assert reason in model.info.notes[0]
    assert answer(model, max_tokens=3).ending.error is None


@pytest.mark.parametrize(("sign", "is_used"), [(1, True), (-1, False)])
def test_the_self_test_tells_whether_the_experts_kernels_are_right(tmp_path, monkeypatch, sign, is_used):
    class Kernels(TorchOperations):
        def mix_experts(self, operation, residual, inputs):
            return super().mix_experts(operation, residual, inputs) * sign

    monkeypatch.setattr(pytest.importorskip("backend.engines.gpu.fused"), "FusedOperations", Kernels)
    kind, changes = FAMILIES["qwen3.5 moe"]
    info = load(save_tiny_model(tmp_path, kind, **changes)).info
    assert info.engine == "cuda"
    assert (info.notes == ()) == is_used


def failing_capture(_steps):
    raise RuntimeError("operation not permitted when stream is capturing")


def frozen_capture(steps):
    for step in steps:
        step()
    return [lambda: None] * len(steps)


@pytest.mark.usefixtures("plain")
@pytest.mark.parametrize(
    ("capture", "reason"), [(failing_capture, "not permitted"), (frozen_capture, "replayed")]
)
def test_without_working_graphs_the_reference_engine_takes_over(tiny_folder, monkeypatch, capture, reason):
    monkeypatch.setattr(graphs, "capture", capture)
    model = load(tiny_folder)
    assert model.info.engine == "reference"
    assert reason in model.info.notes[0]
    assert answer(model, max_tokens=3).ending.error is None


def test_rocm_uses_the_reference_engine(tiny_folder, monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    info = load(tiny_folder, int8=True).info
    assert (info.engine, info.int8) == ("reference", True)


@pytest.mark.usefixtures("plain")
def test_out_of_memory_in_mid_reply_keeps_the_text_and_the_model(tiny_folder, monkeypatch):
    def no_memory(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    model = load(tiny_folder)
    whole = answer(model, max_tokens=40, seed=3).text
    reply = model.reply(Chat(settings=Settings(max_tokens=40, seed=3)), "Hi")
    with monkeypatch.context() as patch:
        for _ in reply:
            if len(reply.message.text) > 5:
                patch.setattr("backend.engines.gpu.engine.sample", no_memory)
    assert_plain_sentence(reply.message.ending.error, "Memory ran out")
    assert 5 < len(reply.message.text) < len(whole) and whole.startswith(reply.message.text)
    assert answer(model, max_tokens=40, seed=3).text == whole


@pytest.mark.usefixtures("plain")
def test_nothing_keeps_a_dropped_models_tensors(tiny_folder):
    model = load(tiny_folder)
    message = answer(model, max_tokens=3)
    weights = weakref.ref(model._engine.forward_pass.operations.weights)
    model.unload()
    assert message.ending and weights() is None
    with refused("unloaded"):
        model.reply(chat := Chat(), "Hi")
    assert not chat.tree


def test_a_failed_load_keeps_no_weights_even_while_its_error_is_kept(tiny_folder, monkeypatch):
    def no_memory(engine):
        weights.append(weakref.ref(engine.forward_pass.operations.weights))
        raise out_of_memory_in_reply()

    weights = []
    monkeypatch.setattr(start, "_probe", no_memory)
    with pytest.raises(CaesuraError) as kept:
        load(tiny_folder)
    assert kept.value and weights[0]() is None


@needs_gpu
def test_unloading_gives_the_memory_back(tiny_folder):
    load(tiny_folder, int8=True).unload()  # torch keeps a little from its first use of each library
    before = torch.cuda.memory_reserved()
    model = load(tiny_folder, int8=True)
    answer(model, max_tokens=3)
    assert torch.cuda.memory_reserved() > before
    model.unload()
    assert torch.cuda.memory_reserved() <= before


@needs_gpu
@pytest.mark.parametrize("int8", [False, True])
def test_a_model_too_large_for_the_gpu_is_split_with_the_cpu(tmp_path, monkeypatch, int8):
    pytest.importorskip("numba")
    folder = save_tiny_model(tmp_path, num_hidden_layers=24, max_position_embeddings=128)
    monkeypatch.setattr(hardware, "free_memory", lambda on: 10**9 if on.type == "cpu" else 1_000_000)
    model = load_model(folder, device="cuda:0", int8=int8)
    assert model.info.engine == "split"
    assert "layers run on the CPU" in model.info.notice
    assert answer(model, max_tokens=3).ending.error is None


@needs_gpu
def test_auto_tries_the_gpu_and_takes_it(tiny_folder):
    info = load_model(tiny_folder).info
    assert (info.device, info.engine, info.notice) == ("cuda:0", "cuda", "")


@pytest.mark.parametrize(
    ("device", "int8"),
    [
        pytest.param("cuda", False, marks=needs_gpu),
        pytest.param("cuda", True, marks=needs_gpu),
        pytest.param("mps", False, marks=needs_apple_gpu),
    ],
)
def test_the_reference_engine_on_a_gpu(tiny_folder, device, int8):
    tokens = list(range(1, 41))
    engine = load_engine(tiny_folder, int8, device)
    engine.extend(tokens[:-1])
    assert relative_error(engine.extend(tokens[-1:]), true_logits(tiny_folder, tokens)[-1]) < 0.06


@pytest.mark.usefixtures("plain")
def test_the_benchmark_runs(monkeypatch):
    from benchmarks import gpu_speed

    monkeypatch.setattr(gpu_speed, "PROMPT_TOKENS", 40)
    monkeypatch.setattr(gpu_speed, "REPLY_TOKENS", 4)
    monkeypatch.setattr(gpu_speed, "COPY_BYTES", 1024)
    shape = {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 1, "vocab_size": 99}
    figures = gpu_speed.measure(gpu_speed.SHAPES["1B"] | shape, torch.device(DEVICE), runs=1, compiles=True)
    assert figures["bfloat16"]["logit error"] < 0.02
    assert figures["Q4_K"]["logit error"] < 0.2
    assert set(figures) == {"eager", "compiled", "bfloat16", "int8", "Q4_K"}
    assert figures["Q4_K"]["weight bytes"] < 0.33 * figures["bfloat16"]["weight bytes"]
    assert figures["int8"]["weight bytes"] < 0.6 * figures["bfloat16"]["weight bytes"]
    assert "of eager" in gpu_speed.report(figures, gpu_speed.copy_bandwidth(torch.device(DEVICE)))
