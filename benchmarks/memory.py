"""Peak memory of a load and two replies, above an idle process that has imported torch."""

import json
import os
import subprocess
import sys
import tempfile

from benchmarks.common import folder_of, parse_arguments

# Each of these runs in a process of its own, since a peak cannot be reset.
_IDLE = "import torch, resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)"
_REPLY = """
import json, resource, sys
from backend import Chat, Settings
from backend.runtime.local_model import LocalModel
from backend.cli.bench import peak_memory
from benchmarks.common import load, prose

parts = load(sys.argv[1])
model = LocalModel(parts)
chat = Chat(settings=Settings(max_tokens=100, seed=0))
for message in ("Tell me a story about a fox.", "Summarise this: " + prose("objects")[:2500]):
    list(model.reply(chat, message))
    child = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    engine = parts.engine
    print(json.dumps([len(engine.tokens), peak_memory(), child, parts.info.weight_bytes, engine.cache_bytes]))
"""


def describe(idle: int, tokens: int, peak: int, child: int, weights: int, cache: int) -> str:
    """The sizes are in bytes."""
    above_idle = peak - idle
    return (
        f"after {tokens} tokens, {above_idle / 1e6:.0f} MB above idle: "
        f"the weights ({weights / 1e6:.0f} MB) plus {(above_idle - weights) / 1e6:.0f} MB, "
        f"of which {cache / 1e6:.0f} MB are the cache; "
        f"largest child process {child / 1e6:.0f} MB"
    )


def main() -> None:
    name = parse_arguments(__doc__).model
    hub_cache = folder_of(name).parents[2]  # above models--NAME/snapshots/COMMIT
    idle = int(subprocess.check_output([sys.executable, "-c", _IDLE]))
    print(f"{name}; an idle process with torch takes {idle / 1e6:.0f} MB")

    with tempfile.TemporaryDirectory() as empty:
        # Linux only: the empty cache folder makes the first run convert the weights and compile.
        environment = os.environ | {"XDG_CACHE_HOME": empty, "HF_HUB_CACHE": str(hub_cache)}
        for load in ("first load", "second load"):
            output = subprocess.check_output([sys.executable, "-c", _REPLY, name], env=environment)
            print(f"{load}:")
            for line in output.splitlines():
                print(" ", describe(idle, *json.loads(line)))


if __name__ == "__main__":
    main()
