"""The CUDA engine beside `transformers.generate`, on random weights. `benchmarks.gpu` runs it."""

import argparse
import inspect
from collections.abc import Callable
from functools import partial
from itertools import count
from types import SimpleNamespace
from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast, StaticCache

from backend import Chat, Finished, Model, Settings
from backend.engines.checkpoint import Checkpoint, list_weights
from backend.engines.description import describe
from backend.engines.gpu.operations import Operations
from backend.engines.gpu.start import start_engine
from backend.engines.gpu.weights import load_weights, weight_bytes
from backend.generation.vocabulary import Vocabulary
from backend.loading import placement
from backend.loading.info import LoadedParts, ModelInfo
from backend.runtime.local_model import LocalModel
from benchmarks.common import Figures, interleaved, seconds

PROMPT_TOKENS = 2048
REPLY_TOKENS = 128
COPY_BYTES = 1 << 30
_SHORT_PROMPT = 16
_CONTEXT = 8192
_LLAMA_3 = {"vocab_size": 128_256, "num_attention_heads": 32, "num_key_value_heads": 8}
SHAPES = {
    "1B": {
        "hidden_size": 2048,
        "intermediate_size": 8192,
        "num_hidden_layers": 16,
        "tie_word_embeddings": True,
    },
    "8B": {"hidden_size": 4096, "intermediate_size": 14_336, "num_hidden_layers": 32},
}
_first_tokens = count()  # each prompt starts differently, so that none finds the last one in the cache


def copy_bandwidth(device: torch.device) -> float:
    """Bytes a second, read and written."""
    source, target = torch.zeros(2, COPY_BYTES, dtype=torch.uint8, device=device)
    return (
        20
        * COPY_BYTES
        / min(_timed(device, lambda: [target.copy_(source) for _ in range(10)]) for _ in range(3))
    )


def measure(shape: dict[str, Any], device: torch.device, runs: int) -> dict[str, Figures]:
    config = AutoConfig.for_model(
        "llama", max_position_embeddings=_CONTEXT, eos_token_id=None, **_LLAMA_3 | shape
    )
    with device:
        network = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    arms: dict[str, Callable[[], Figures]] = {
        "bfloat16": _our_arm(network, int8=False),
        "int8": _our_arm(network, int8=True),
        "eager": lambda: (
            _peer_decode(network) | {"prefill": PROMPT_TOKENS / _generate(network, PROMPT_TOKENS, 1)}
        ),
        "compiled": _compiled_arm(network),
    }
    for name, arm in list(arms.items()):
        try:
            print(f"{name}: warmed up in {seconds(arm) + seconds(arm):.0f} s", flush=True)
        except Exception as error:
            if name != "compiled":
                raise
            print(f"The compiled peer did not run: {error!r}", flush=True)
            del arms[name]
    return interleaved(arms, runs)


def report(figures: dict[str, Figures], bandwidth: float) -> str:
    lines = [
        f"{arm}: " + ", ".join(f"{key} {value:.4g}" for key, value in row.items())
        for arm, row in figures.items()
    ]
    ours = figures["bfloat16"]
    int8 = figures["int8"]
    eager = figures["eager"]
    compiled = figures.get("compiled", {}).get("decode", float("nan"))
    lines += [
        f"bfloat16 decode: {ours['decode'] / eager['decode']:.2f} of eager, "
        f"{ours['decode'] / compiled:.2f} of compiled, "
        f"{ours['decode'] * ours['bytes read'] / bandwidth:.0%} of {bandwidth / 1e9:.0f} GB/s copied",
        f"int8 decode: {int8['decode'] / ours['decode']:.2f} of bfloat16, "
        f"with {int8['weight bytes'] / ours['weight bytes']:.0%} of its weight memory",
        f"prefill: bfloat16 {ours['prefill'] / eager['prefill']:.2f} of eager, "
        f"int8 {int8['prefill'] / ours['prefill']:.2f} of bfloat16",
    ]
    return "\n".join(lines)


def _timed(device: torch.device, work: Callable[[], object]) -> float:
    wait = torch.get_device_module(device).synchronize
    wait()
    return seconds(lambda: (work(), wait()))


def _generate(network: Any, prompt: int, reply: int, **options: Any) -> float:
    tokens = torch.randint(network.config.vocab_size, (1, prompt), device=network.device)
    options |= {"max_new_tokens": reply, "do_sample": False, "attention_mask": torch.ones_like(tokens)}
    return _timed(network.device, partial(network.generate, tokens, **options))


def _peer_decode(network: Any, reset: Callable[[], None] = lambda: None, **options: Any) -> Figures:
    times = []
    for reply in (REPLY_TOKENS, 1):
        times.append(_generate(network, _SHORT_PROMPT, reply, **options))
        reset()
    return {"decode": (REPLY_TOKENS - 1) / (times[0] - times[1])}


def _compiled_arm(network: Any) -> Callable[[], Figures]:
    """With a static cache on a GPU, generate compiles its step. A new cache would make it record again."""
    torch.compiler.reset()
    cache = StaticCache(network.config, max_cache_len=256)
    keyword = "cache" if "cache" in inspect.signature(network.forward).parameters else "past_key_values"
    return partial(_peer_decode, network, cache.reset, **{keyword: cache})


def _our_arm(network: Any, int8: bool) -> Callable[[], Figures]:
    """The peer's own weights, through the whole reply loop."""
    model = describe(network.config)
    device = network.device
    tensors = network.state_dict()
    listed = list_weights(model)
    dtype = torch.bfloat16
    checkpoint = Checkpoint([SimpleNamespace(keys=tensors.keys, get_tensor=tensors.get)])
    weights = load_weights(listed, checkpoint, device, dtype, int8, lambda *_: None)
    started = start_engine(
        weights, Operations(model, dtype, int8), _CONTEXT, placement.gpu_prompt_step(device)
    )
    if started.no_triton_because:
        print(f"Without Triton: {started.no_triton_because}.")
    info = ModelInfo(
        name="random",
        device=str(device),
        int8=int8,
        float_format="bfloat16",
        engine="cuda",
        weight_bytes=weight_bytes(listed, dtype, int8),
        context_length=_CONTEXT,
        max_context_length=_CONTEXT,
        defaults=Settings(temperature=0),
    )
    loaded = LocalModel(LoadedParts(info, started.engine, _numbers_as_words(model.vocabulary), frozenset()))
    # An embedding that is not also the output layer is hardly read.
    read = {name: weight for name, weight in listed.items() if name != "embedding" or model.tied_embeddings}
    return lambda: {
        "decode": _reply(loaded, _SHORT_PROMPT, REPLY_TOKENS).tokens_per_second or 0,
        "sampled decode": _reply(
            loaded, _SHORT_PROMPT, REPLY_TOKENS, temperature=0.7, top_k=40
        ).tokens_per_second
        or 0,
        "decode after the long prompt": (
            long := _reply(loaded, PROMPT_TOKENS, REPLY_TOKENS)
        ).tokens_per_second
        or 0,
        "prefill": PROMPT_TOKENS / (long.first_token_seconds or float("nan")),
        "weight bytes": info.weight_bytes,
        "bytes read": weight_bytes(read, dtype, int8),
        "compile seconds": started.compile_seconds,
        "capture seconds": started.capture_seconds,
    }


def _numbers_as_words(size: int) -> Vocabulary:
    tokenizer = Tokenizer(models.WordLevel({str(token): token for token in range(size)}, "0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return Vocabulary(PreTrainedTokenizerFast(tokenizer_object=tokenizer))


def _reply(model: Model, prompt: int, reply: int, **settings: Any) -> Finished:
    chat = Chat(settings=Settings(max_tokens=reply, **settings))
    text = f"{next(_first_tokens)}" + " 7" * (prompt - 1)
    *_, ending = model.reply(chat, text, raw=True)
    assert isinstance(ending, Finished) and (ending.prompt_tokens, ending.reply_tokens) == (prompt, reply), (
        ending
    )
    return ending


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    device = torch.device("cuda")
    figures = measure(SHAPES[arguments.shape], device, arguments.runs)
    print(f"\n{arguments.shape}, tokens a second\n{report(figures, copy_bandwidth(device))}")


if __name__ == "__main__":
    main()
