"""Records a step's kernels once, so that a single launch runs them all again."""

from collections.abc import Callable
from functools import cache

import torch

Step = Callable[[], None]


@cache
def _side_stream(device_index: int) -> torch.cuda.Stream:
    """Always the same one, because cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.cuda.Stream(device_index)


def capture(step: Step) -> Step:
    """`step` runs once beforehand, to compile and allocate, so it must be safe to repeat."""
    main, side = torch.cuda.current_stream(), _side_stream(torch.cuda.current_device())
    graph = torch.cuda.CUDAGraph()
    side.wait_stream(main)
    # The outer block also gives the main stream back when the capture fails.
    with torch.cuda.stream(side):
        step()
        with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
            step()
    main.wait_stream(side)
    return graph.replay
