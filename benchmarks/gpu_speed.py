"""The CUDA engine beside `transformers.generate`, on random weights. `benchmarks.gpu` runs it."""

import argparse
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast, StaticCache

from backend import Chat, Finished, Model, Settings
from backend.architectures.describe import describe
from backend.architectures.tensors import Shape
from backend.engines.gpu import read_weights, start_engine
from backend.engines.protocol import Engine, Mark
from backend.engines.twin.planes import formats_on_card
from backend.generation.vocabulary import Vocabulary
from backend.loading import hardware
from backend.loading.info import LoadedParts, ModelInfo
from backend.runtime.local_model import LocalModel
from backend.weights import memory
from backend.weights.checkpoint import Checkpoint
from backend.weights.formats.choice import formats_for
from backend.weights.formats.floats import BFLOAT16
from backend.weights.formats.format import Format
from backend.weights.formats.int8 import INT8
from benchmarks.common import Figures, interleaved, seconds
from benchmarks.gpu_shapes import SHAPES, WITH_COMPILED_PEER
from benchmarks.rounded_q4_k import ROUNDED_Q4_K

PROMPT_TOKENS = 2048
REPLY_TOKENS = 128
COPY_BYTES = 1 << 30
_COPIES = 10
_WARM_UP_RUNS = 2
_SHORT_PROMPT = 16
_CONTEXT = 8192
_CHECKED_TOKENS = 8

Arm = Callable[[], Figures]  # one of the things that are compared; each call measures it once


def copy_bandwidth(device: torch.device) -> float:
    """Bytes a second, counting both those that are read and those that are written."""
    source, target = torch.zeros(2, COPY_BYTES, dtype=torch.uint8, device=device)

    def copy() -> None:
        for _ in range(_COPIES):
            target.copy_(source)

    fastest = min(_timed(device, copy) for _ in range(3))
    return 2 * _COPIES * COPY_BYTES / fastest


def measure(shape: dict[str, Any], device: torch.device, runs: int, compiles: bool) -> dict[str, Figures]:
    torch.manual_seed(0)
    config = AutoConfig.for_model(max_position_embeddings=_CONTEXT, eos_token_id=None, **shape)
    with device:
        network = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    arms = {
        "bfloat16": _our_arm(network, BFLOAT16),
        "int8": _our_arm(network, INT8),
        "Q4_K": _our_arm(network, ROUNDED_Q4_K),
        "eager": _eager_arm(network),
    }
    if compiles:
        arms["compiled"] = _compiled_arm(network)
    for name, arm in list(arms.items()):
        try:
            warm_up_seconds = sum(seconds(arm) for _ in range(_WARM_UP_RUNS))
        except Exception as error:
            if name != "compiled":  # only torch.compile may fail without spoiling the comparison
                raise
            print(f"The compiled peer did not run: {error!r}", flush=True)
            del arms[name]
        else:
            print(f"{name}: warmed up in {warm_up_seconds:.0f} s", flush=True)
    return interleaved(arms, runs)


def report(figures: dict[str, Figures], bandwidth: float) -> str:
    lines = []
    for arm, row in figures.items():
        listed = ", ".join(f"{key} {value:.4g}" for key, value in row.items())
        lines.append(f"{arm}: {listed}")

    ours = figures["bfloat16"]
    eager = figures["eager"]
    compiled = figures.get("compiled", {}).get("decode", float("nan"))
    lines += [
        f"bfloat16 decode: {ours['decode'] / eager['decode']:.2f} of eager, "
        f"{ours['decode'] / compiled:.2f} of compiled, "
        f"{ours['decode'] * ours['bytes read'] / bandwidth:.0%} of {bandwidth / 1e9:.0f} GB/s copied",
        f"bfloat16 prefill: {ours['prefill'] / eager['prefill']:.2f} of eager",
    ]
    for name in ("int8", "Q4_K"):
        shares = {key: figures[name][key] / ours[key] for key in ("decode", "prefill", "weight bytes")}
        lines.append(
            f"{name}: decode {shares['decode']:.2f} and prefill {shares['prefill']:.2f} of bfloat16, "
            f"with {shares['weight bytes']:.0%} of its weight memory"
        )
    return "\n".join(lines)


def _timed(device: torch.device, work: Callable[[], object]) -> float:
    """The seconds until the device has done all that `work` queued."""
    wait_for_device = torch.get_device_module(device).synchronize

    def work_and_wait() -> None:
        work()
        wait_for_device()

    wait_for_device()
    return seconds(work_and_wait)


def _generate_seconds(network: Any, prompt_tokens: int, reply_tokens: int, **options: Any) -> float:
    tokens = torch.randint(network.config.vocab_size, (1, prompt_tokens), device=network.device)
    options |= {"max_new_tokens": reply_tokens, "do_sample": False, "attention_mask": torch.ones_like(tokens)}
    return _timed(network.device, partial(network.generate, tokens, **options))


def _peer_decode_speed(network: Any, reset_cache: Callable[[], None] = lambda: None, **options: Any) -> float:
    """The time for a reply of one token is taken off, so that the prompt does not count."""
    whole_reply = _generate_seconds(network, _SHORT_PROMPT, REPLY_TOKENS, **options)
    reset_cache()
    first_token = _generate_seconds(network, _SHORT_PROMPT, 1, **options)
    reset_cache()
    return (REPLY_TOKENS - 1) / (whole_reply - first_token)


def _eager_arm(network: Any) -> Arm:
    return lambda: {
        "decode": _peer_decode_speed(network),
        "prefill": PROMPT_TOKENS / _generate_seconds(network, PROMPT_TOKENS, 1),
    }


def _compiled_arm(network: Any) -> Arm:
    """With a static cache on a GPU, `generate` compiles its step. A new cache would make it start over."""
    torch.compiler.reset()
    cache = StaticCache(network.config, max_cache_len=256)
    keyword = "cache" if "cache" in inspect.signature(network.forward).parameters else "past_key_values"
    return lambda: {"decode": _peer_decode_speed(network, cache.reset, **{keyword: cache})}


class _PeerTensors:
    """The peer's weights as a `TensorFile`, so that both sides run the same model."""

    def __init__(self, network: Any) -> None:
        self._tensors: dict[str, torch.Tensor] = network.state_dict()

    def names(self) -> list[str]:
        return list(self._tensors)

    def float_shape(self, name: str) -> Shape:
        return tuple(self._tensors[name].shape)

    def quantised_types(self) -> dict[str, str]:
        return {}

    def read(self, name: str) -> torch.Tensor:
        return self._tensors[name]


def _our_arm(network: Any, format: Format) -> Arm:
    """The CUDA engine, through the whole reply loop."""
    device = network.device
    architecture = describe(network.config.to_dict())
    formats = formats_on_card(formats_for(architecture, format))
    checkpoint = Checkpoint([_PeerTensors(network)])
    weights = read_weights(architecture, formats, checkpoint, device, lambda done, total: None)
    started = start_engine(architecture, weights, torch.bfloat16, _CONTEXT, hardware.gpu_prompt_step(device))
    if started.no_triton_because:
        print(f"Without Triton: {started.no_triton_because}.")

    info = ModelInfo(
        name="random",
        device=str(device),
        int8=format == INT8,
        float_format="bfloat16",
        engine="cuda",
        weight_bytes=memory.weight_bytes(architecture, formats, in_panels=False),
        context_length=_CONTEXT,
        max_context_length=_CONTEXT,
        defaults=Settings(temperature=0),
    )
    vocabulary = _numbers_as_words(architecture.vocabulary_size)
    model = LocalModel(LoadedParts(info, started.engine, vocabulary, frozenset()))
    fixed_figures = {
        "weight bytes": info.weight_bytes,
        "bytes read": memory.bytes_read_per_token(architecture, formats),
        "compile seconds": started.compile_seconds,
        "capture seconds": started.capture_seconds,
        "logit error": _logit_error(started.engine, network),
    }
    return lambda: _our_speeds(model, architecture.vocabulary_size) | fixed_figures


def _logit_error(engine: Engine, network: Any) -> float:
    """The mean difference from the peer's logits over their spread, for a prompt and a few single tokens."""
    tokens = _random_tokens(network.config.vocab_size, PROMPT_TOKENS)
    with torch.inference_mode():
        inputs = torch.tensor([tokens], device=network.device)
        expected = network(inputs, use_cache=False, logits_to_keep=_CHECKED_TOKENS).logits[0].float().cpu()

    ends = range(PROMPT_TOKENS - _CHECKED_TOKENS + 1, PROMPT_TOKENS + 1)
    found = torch.stack([torch.from_numpy(engine.extend(tokens[len(engine.tokens) : end])) for end in ends])
    engine.rewind(Mark(0))
    return float((found - expected).abs().mean() / expected.std())


def _random_tokens(vocabulary_size: int, count: int) -> list[int]:
    """With one token over and over, a prompt would reach only a few experts."""
    return torch.randint(vocabulary_size, (count,)).tolist()


def _our_speeds(model: Model, vocabulary_size: int) -> Figures:
    greedy = _reply(model, _random_tokens(vocabulary_size, _SHORT_PROMPT))
    sampled = _reply(model, _random_tokens(vocabulary_size, _SHORT_PROMPT), temperature=0.7, top_k=40)
    after_long_prompt = _reply(model, _random_tokens(vocabulary_size, PROMPT_TOKENS))
    return {
        "decode": greedy.tokens_per_second or 0,
        "sampled decode": sampled.tokens_per_second or 0,
        "decode after the long prompt": after_long_prompt.tokens_per_second or 0,
        "prefill": PROMPT_TOKENS / (after_long_prompt.first_token_seconds or float("nan")),
    }


def _numbers_as_words(size: int) -> Vocabulary:
    tokenizer = Tokenizer(models.WordLevel({str(token): token for token in range(size)}, "0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return Vocabulary(PreTrainedTokenizerFast(tokenizer_object=tokenizer))


def _reply(model: Model, prompt: list[int], **settings: Any) -> Finished:
    # With a new id for each reply, the time would include setting the last chat's cache aside.
    chat = Chat(id="benchmark", settings=Settings(max_tokens=REPLY_TOKENS, **settings))
    *_, finished = model.reply(chat, " ".join(map(str, prompt)), raw=True)
    assert isinstance(finished, Finished), finished
    assert finished.prompt_tokens == len(prompt), finished
    assert finished.reply_tokens == REPLY_TOKENS, finished
    return finished


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    device = torch.device("cuda")
    figures = measure(SHAPES[arguments.shape], device, arguments.runs, arguments.shape in WITH_COMPILED_PEER)
    print(f"\n{arguments.shape}, tokens a second\n{report(figures, copy_bandwidth(device))}")


if __name__ == "__main__":
    main()
