"""Seconds from the start of a second load to the first token, beside llama.cpp on the same GGUF file.

Each run is a new process, with the files in the system's page cache. It imports all that it will need before
the clock starts, and that time is given apart. The peer needs llama-cpp-python.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from backend import Chat, Settings, load_model
from benchmarks.common import Arms, Figures, argument_parser, interleaved

_MESSAGE = "Hello"
_PEER_CONTEXT = 512  # tokens; llama.cpp clears its whole cache as it starts, so a short one is the quickest
_LINE = (
    "  {arm:24} {both:.2f} s: {load:.2f} to load and {prompt:.2f} for a prompt of {tokens:.0f} tokens, "
    "after {imports:.2f} s of imports"
)


class Rehearsal(NamedTuple):
    """What a first load finds out."""

    modules: list[str]
    prompt: str  # as the model reads it
    threads: int


def rehearse(name: str, raw: bool) -> Rehearsal:
    """It also converts the weights and compiles the kernels, if need be."""
    import torch

    model = load_model(name, device="cpu")
    chat = Chat(settings=Settings(max_tokens=1))
    list(model.reply(chat, _MESSAGE, raw=raw))
    prompt = _MESSAGE if raw else model.prompt_of(chat)[0]
    return Rehearsal(list(sys.modules), prompt, torch.get_num_threads())


def time_caesura(name: str, raw: bool, rehearsal: Rehearsal) -> Figures:
    started = time.perf_counter()
    for module in rehearsal.modules:
        with suppress(ImportError):  # some are no files, but are made as a library runs
            import_module(module)
    imported = time.perf_counter()

    model = load_model(name, device="cpu")
    loaded = time.perf_counter()
    chat = Chat(settings=Settings(max_tokens=1))
    list(model.reply(chat, _MESSAGE, raw=raw))
    answered = time.perf_counter()

    ending = chat.messages[-1].ending
    assert ending is not None and not ending.error
    return _figures(started, imported, loaded, answered, ending.prompt_tokens)


def time_llama_cpp(path: Path, repacks: bool, rehearsal: Rehearsal) -> Figures:
    """Through its C functions, so that the Python wrapper adds nothing."""
    started = time.perf_counter()
    import llama_cpp
    from llama_cpp._logger import set_verbose

    set_verbose(False)
    imported = time.perf_counter()

    llama_cpp.llama_backend_init()
    model_options = llama_cpp.llama_model_default_params()
    model_options.use_extra_bufts = repacks
    model = llama_cpp.llama_model_load_from_file(bytes(path), model_options)
    options = llama_cpp.llama_context_default_params()
    options.n_ctx = _PEER_CONTEXT
    options.n_threads = rehearsal.threads
    options.n_threads_batch = rehearsal.threads
    context = llama_cpp.llama_init_from_model(model, options)
    loaded = time.perf_counter()

    text = rehearsal.prompt.encode()
    tokens = (llama_cpp.llama_token * _PEER_CONTEXT)()
    vocabulary = llama_cpp.llama_model_get_vocab(model)
    count = llama_cpp.llama_tokenize(vocabulary, text, len(text), tokens, len(tokens), False, True)
    if llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(tokens, count)):
        raise RuntimeError("llama.cpp could not decode")
    llama_cpp.llama_sampler_sample(llama_cpp.llama_sampler_init_greedy(), context, -1)
    return _figures(started, imported, loaded, time.perf_counter(), count)


def _figures(started: float, imported: float, loaded: float, answered: float, prompt_tokens: int) -> Figures:
    return {
        "imports": imported - started,
        "load": loaded - imported,
        "prompt": answered - loaded,
        "both": answered - imported,
        "tokens": prompt_tokens,
    }


def in_new_process(function: Any, *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--raw", action="store_true", help="a prompt of one word, without the chat template")
    arguments = parser.parse_args()
    name = arguments.model

    rehearsal = in_new_process(rehearse, name, arguments.raw)
    arms: Arms = {"Caesura": partial(in_new_process, time_caesura, name, arguments.raw, rehearsal)}
    if Path(name).is_file():
        peer = partial(in_new_process, time_llama_cpp, Path(name))
        arms["llama.cpp"] = partial(peer, True, rehearsal)
        arms["llama.cpp, no repacking"] = partial(peer, False, rehearsal)
    results = interleaved(arms, arguments.runs)

    print(f"{name}, {rehearsal.threads} threads")
    for arm, figures in results.items():
        print(_LINE.format(arm=arm, **figures))
    ours, *peers = (figures["both"] for figures in results.values())
    if peers:
        print(f"  Caesura takes {ours / min(peers):.2f} times as long as the quicker setting of llama.cpp")


if __name__ == "__main__":
    main()
