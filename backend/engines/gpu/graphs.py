"""Records a step's kernels once, so that a single launch runs them all again."""

from collections.abc import Callable

import torch

Step = Callable[[], None]


def capture(step: Step) -> Step:
    """`step` runs once beforehand, to compile and allocate, so it must be safe to repeat."""
    main = torch.cuda.current_stream()
    side = torch.cuda.Stream()
    graph = torch.cuda.CUDAGraph()
    side.wait_stream(main)
    # The outer block also gives the main stream back when the capture fails.
    with torch.cuda.stream(side):
        step()
        # cuBLAS must take its workspace from the graph's own pool, and then let go of it. Any other
        # workspace can be freed under the graph, as when another graph is destroyed.
        torch._C._cuda_clearCublasWorkspaces()
        try:
            with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
                step()
        finally:
            torch._C._cuda_clearCublasWorkspaces()
    main.wait_stream(side)
    return graph.replay
