"""Records a step's kernels in a CUDA graph, so that a single launch runs them all again."""

from collections.abc import Callable

import torch

Step = Callable[[], None]


def capture(step: Step) -> Step:
    """Gives a function that replays `step`. It first runs `step` once, so repeating that must do no harm."""
    main_stream = torch.cuda.current_stream()
    capture_stream = torch.cuda.Stream()
    graph = torch.cuda.CUDAGraph()
    capture_stream.wait_stream(main_stream)
    # `torch.cuda.graph` switches streams too, but only this block switches back when a capture fails.
    with torch.cuda.stream(capture_stream):
        step()  # kernels are compiled and libraries set up now, which a capture does not allow

        # The graph will hold the address of cuBLAS's workspace. Clearing the workspaces before the capture
        # makes cuBLAS take a new one from the graph's own memory, and clearing them after leaves that one
        # to the graph alone. A shared workspace could be freed under it, as when another graph is destroyed.
        torch._C._cuda_clearCublasWorkspaces()
        try:
            with torch.cuda.graph(graph, stream=capture_stream, capture_error_mode="thread_local"):
                step()
        finally:
            torch._C._cuda_clearCublasWorkspaces()
    main_stream.wait_stream(capture_stream)
    return graph.replay
