"""Peak memory of a load and two replies, for a hub id, a folder or a GGUF file. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from backend.files import cache_folder
from backend.weights.gguf.header import parts_of
from benchmarks.common import argument_parser, folder_of

_SAMPLE_SECONDS = 0.1
# What a GGUF file may take: this many times its size, its cache, and a fixed amount.
_FILE_FACTOR = 1.05
_FIXED_BYTES = 300_000_000

# Each of these runs in a process of its own, since a peak cannot be reset.
_IDLE = "import torch, resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)"
_REPLY = """
import json, sys
from backend import Chat, Settings
from backend.runtime.local_model import LocalModel
from backend.cli.bench import peak_memory
from benchmarks.common import load, prose

parts = load(sys.argv[1])
model = LocalModel(parts)
chat = Chat(settings=Settings(max_tokens=100, seed=0))
for message in ("Tell me a story about a fox.", "Summarise this: " + prose("objects")[:2500]):
    list(model.reply(chat, message))
engine = parts.engine
print(json.dumps([len(engine.tokens), parts.info.weight_bytes, engine.cache_bytes, peak_memory()]))
"""


class Usage(NamedTuple):
    """The sizes are in bytes."""

    tokens: int
    weights: int
    cache: int
    peak: int
    peak_with_children: int  # those that compile the kernels; 0 if there were none


def measure(path: Path, caches: Path) -> Usage:
    environment = os.environ | {"XDG_CACHE_HOME": str(caches)}
    process = psutil.Popen([sys.executable, "-c", _REPLY, str(path)], env=environment, stdout=subprocess.PIPE)
    with_children = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            with_children = max(with_children, _with_children(process))
        time.sleep(_SAMPLE_SECONDS)

    output, _errors = process.communicate()
    if process.returncode:
        sys.exit(process.returncode)
    tokens, weights, cache, peak = json.loads(output)
    return Usage(tokens, weights, cache, peak, with_children)


def _with_children(process: psutil.Process) -> int:
    """They map the same libraries as their parent, so only their own pages count."""
    children = [child.memory_info() for child in process.children()]
    own_bytes = sum(child.rss - child.shared for child in children)
    return process.memory_info().rss + own_bytes if own_bytes else 0


def report(usage: Usage, idle: int, file_bytes: int) -> None:
    """`file_bytes` is the size of a GGUF file, or 0."""
    above_idle = usage.peak - idle
    rest = above_idle - usage.weights - usage.cache
    print(f"  after {usage.tokens} tokens, a peak of {_mb(usage.peak)}, or {_mb(above_idle)} above idle")
    print(f"  weights {_mb(usage.weights)}, cache {_mb(usage.cache)}, the rest {_mb(rest)}")
    if usage.peak_with_children:
        print(f"  while kernels compile, {_mb(usage.peak_with_children)} in all processes together")
    if file_bytes:
        allowed = round(_FILE_FACTOR * file_bytes) + usage.cache + _FIXED_BYTES
        print(f"  {_FILE_FACTOR} times the file, the cache and {_mb(_FIXED_BYTES)} make {_mb(allowed)}")


def _mb(size: int) -> str:
    return f"{size / 1e6:.0f} MB"


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--compiled", action="store_true", help="use the kernels that are already compiled")
    arguments = parser.parse_args()
    path = folder_of(arguments.model)
    file_bytes = sum(part.stat().st_size for part in parts_of(path)) if path.is_file() else 0
    idle = int(subprocess.check_output([sys.executable, "-c", _IDLE]))
    print(f"{arguments.model}; an idle process with torch takes {_mb(idle)}")

    # An empty cache folder makes the first load convert the weights and compile the kernels.
    with tempfile.TemporaryDirectory() as caches:
        if arguments.compiled:
            kernels = Path(caches, cache_folder().name, "kernels")
            kernels.parent.mkdir()
            kernels.symlink_to(cache_folder() / "kernels")
        for load in ("first load", "second load"):
            print(f"{load}:")
            report(measure(path, Path(caches)), idle, file_bytes)


if __name__ == "__main__":
    main()
