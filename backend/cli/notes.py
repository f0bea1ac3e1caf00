"""Standard error, which gets everything but the answer."""

import sys


def note(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr, flush=True)
