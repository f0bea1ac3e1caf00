"""Records a step's kernels in a CUDA graph, so that a single launch runs them all again."""

from collections.abc import Callable, Sequence

import torch

Step = Callable[[], None]


def capture(steps: Sequence[Step]) -> list[Step]:
    """Gives a function that replays each step. It first runs them once, so repeating them must do no harm.

    The graphs share their memory, and one may read what an earlier one left. So they are replayed in order.
    """
    main_stream = torch.cuda.current_stream()
    capture_stream = torch.cuda.Stream()
    graphs = [torch.cuda.CUDAGraph() for _ in steps]
    pool = torch.cuda.graph_pool_handle()
    capture_stream.wait_stream(main_stream)
    # `torch.cuda.graph` switches streams too, but only this block switches back when a capture fails.
    with torch.cuda.stream(capture_stream):
        for step in steps:
            step()  # kernels are compiled and libraries set up now, which a capture does not allow

        # The graph will hold the address of cuBLAS's workspace. Clearing the workspaces before the capture
        # makes cuBLAS take a new one from the graph's own memory, and clearing them after leaves that one
        # to the graph alone. A shared workspace could be freed under it, as when another graph is destroyed.
        torch._C._cuda_clearCublasWorkspaces()
        try:
            for graph, step in zip(graphs, steps, strict=True):
                with torch.cuda.graph(graph, pool, capture_stream, capture_error_mode="thread_local"):
                    step()
        finally:
            torch._C._cuda_clearCublasWorkspaces()
    main_stream.wait_stream(capture_stream)
    return [graph.replay for graph in graphs]
