"""`python -m backend.loading.dry_run FOLDER NAME` builds all of a model that needs no weights.

Its last line is JSON: the sentence that refuses the model, or null.
"""

import json
import os
import sys
from pathlib import Path

# transformers would otherwise download and run compiled code from the hub for some models.
os.environ.setdefault("USE_HUB_KERNELS", "NO")

from backend.errors import CaesuraError, brief
from backend.loading.files import FolderFiles
from backend.loading.sizing import measure


def refusal_of(folder: Path, name: str) -> str | None:
    part = "config"
    try:
        files = FolderFiles(folder, name)
        config = files.config()
        config._attn_implementation = None  # a config can name a kernel on the hub
        measure(config, name, int8=False)
        part = "tokenizer"
        files.tokenizer()
    except CaesuraError as error:
        return str(error)
    except Exception as error:  # each family fails in its own way
        return f"{name} has a {part} that transformers cannot use ({brief(error)}); choose another model."
    return None


if __name__ == "__main__":
    print(json.dumps(refusal_of(Path(sys.argv[1]), sys.argv[2])))
