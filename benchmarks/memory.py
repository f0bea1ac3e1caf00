"""Peak memory of a first load and a reply, above an idle process that has imported torch."""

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
from benchmarks.common import load

parts = load(sys.argv[1])
chat = Chat(settings=Settings(max_tokens=100, seed=0))
list(LocalModel(parts).reply(chat, "Tell me a story about a fox."))
child = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
print(json.dumps([peak_memory(), child, parts.info.weight_bytes, parts.engine.cache_bytes]))
"""


def describe(idle: int, peak: int, child: int, weights: int, cache: int) -> str:
    """All are in bytes."""
    above_idle = peak - idle
    return (
        f"{above_idle / 1e6:.0f} MB above idle ({idle / 1e6:.0f} MB); "
        f"weights {weights / 1e6:.0f} MB, cache {cache / 1e6:.0f} MB; "
        f"ratio without the cache {(above_idle - cache) / weights:.2f}; "
        f"largest child process {child / 1e6:.0f} MB"
    )


def main() -> None:
    name = parse_arguments(__doc__).model
    hub_cache = folder_of(name).parents[2]  # above models--NAME/snapshots/COMMIT
    idle = int(subprocess.check_output([sys.executable, "-c", _IDLE]))

    with tempfile.TemporaryDirectory() as empty:
        # Linux only: the empty cache folder makes the first run convert the weights and compile.
        environment = os.environ | {"XDG_CACHE_HOME": empty, "HF_HUB_CACHE": str(hub_cache)}
        for load in ("first load", "second load"):
            output = subprocess.check_output([sys.executable, "-c", _REPLY, name], env=environment)
            peak, child, weights, cache = json.loads(output)
            print(f"{load}: {describe(idle, peak, child, weights, cache)}")


if __name__ == "__main__":
    main()
