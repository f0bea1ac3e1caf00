"""A DeltaNet model beside a dense one of the same bytes, on the CPU, in int8 and on random weights.

The first run writes the two checkpoints, of 2 GB each, to the cache folder.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoTokenizer

from backend.architectures.describe import describe
from backend.catalog.names import QUICK_START_MODEL
from backend.engines.protocol import Mark
from backend.files import cache_folder
from backend.generation.speculation.speculator import Speculator
from benchmarks.common import Figures, folder_of, interleaved, load, seconds
from benchmarks.speed import arms_of, decode_speeds, short_decode, short_prefill, show, text_for

# The widths of Qwen3.5-0.8B, with half as many layers again.
_COMMON = {
    "vocab_size": 248_320,
    "hidden_size": 1024,
    "num_hidden_layers": 36,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "head_dim": 256,
    "tie_word_embeddings": True,
}
_CONFIGS: dict[str, dict[str, Any]] = {
    "DeltaNet": {
        "model_type": "qwen3_5_text",
        "intermediate_size": 3584,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 16,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
    },
    "dense": {"model_type": "qwen3", "intermediate_size": 5056},  # so wide that the bytes are the same
}
_SPREAD = 0.02  # of the weights

# In tokens.
_PASSAGE = 256
_REPLY = 96
_CHANGE_EVERY = 16


def _checkpoint(name: str) -> Path:
    folder = cache_folder() / "benchmarks" / f"random-{name}"
    if (folder / "config.json").exists():
        return folder

    config = AutoConfig.for_model(**_COMMON, **_CONFIGS[name])
    generator = torch.Generator().manual_seed(0)
    tensors = {}
    for tensor_name, shape in describe(config.to_dict()).tensor_shapes().items():
        centre = 1 if tensor_name.endswith("norm.weight") else 0
        tensors[tensor_name] = torch.normal(centre, _SPREAD, shape, generator=generator).bfloat16()

    AutoTokenizer.from_pretrained(folder_of(QUICK_START_MODEL)).save_pretrained(folder)
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    config.save_pretrained(folder)  # last, as it shows that the rest is there
    return folder


def _compare_speeds(runs: int) -> None:
    models = {name: load(str(_checkpoint(name))) for name in _CONFIGS}
    for name, parts in models.items():
        print(f"{name}: {parts.info.weight_bytes / 1e6:.0f} MB on the {parts.engine.name} engine")
    engines = {name: parts.engine for name, parts in models.items()}
    text = text_for(models["dense"])

    figures = decode_speeds(arms_of(engines, short_decode, text), runs)
    for name, found in interleaved(arms_of(engines, short_prefill, text), runs).items():
        figures[name] |= found
    show(figures)
    for figure, value in figures["DeltaNet"].items():
        print(f"{figure}: {value / figures['dense'][figure]:.2f} times the dense model")


def _replies_after(text: list[int]) -> dict[str, list[int]]:
    """Random weights copy nothing, so the engine is told what it has written after the passage."""
    copy = text[:_REPLY]
    new_text = text[_PASSAGE : _PASSAGE + _REPLY]
    edited = list(copy)
    edited[_CHANGE_EVERY::_CHANGE_EVERY] = new_text[_CHANGE_EVERY::_CHANGE_EVERY]
    return {"copy": copy, "edit": edited, "new text": new_text}


def _reply_speeds(engine: Any, replies: dict[str, list[int]], speculate: bool) -> Figures:
    def write(reply: list[int]) -> None:
        advance: Callable[[int], object] = partial(_read_token, engine)
        if speculate:
            advance = Speculator(engine, _PASSAGE + _REPLY).advance
        for token in reply:
            advance(token)

    figures = {}
    for name, reply in replies.items():
        engine.rewind(Mark(_PASSAGE))
        figures[name] = len(reply) / seconds(partial(write, reply))
    return figures


def _read_token(engine: Any, token: int) -> None:
    engine.extend([token])


def _compare_speculation(runs: int) -> None:
    parts = load(str(_checkpoint("DeltaNet")))
    text = text_for(parts)
    parts.engine.extend(text[:_PASSAGE])
    parts.engine.mark()

    measure = partial(_reply_speeds, parts.engine, _replies_after(text))
    figures = interleaved({"guessing": partial(measure, True), "plain": partial(measure, False)}, runs)
    show(figures)
    for figure, value in figures["guessing"].items():
        print(f"{figure}: {value / figures['plain'][figure]:.2f} times plain decoding")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--speculation", action="store_true", help="measure that, on the DeltaNet model")
    arguments = parser.parse_args()
    print(f"{torch.get_num_threads()} threads, tokens a second")
    if arguments.speculation:
        _compare_speculation(arguments.runs)
    else:
        _compare_speeds(arguments.runs)


if __name__ == "__main__":
    main()
