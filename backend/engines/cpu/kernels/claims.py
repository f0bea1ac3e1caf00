"""Which of a stage's tasks a thread gets when it makes a claim.

Claims are numbered by a shared counter, and the number alone decides the tasks. They come in rounds, with as
many claims as threads, and a round hands out a third of what is left. So the first runs are long, and read
memory in order, while the last are single tasks, with which fast and slow cores finish together.
"""

from backend.engines.cpu.kernels.compiler import shared

# A stage with fewer tasks than this for each thread is cut finer, where it can be.
TASKS_PER_THREAD = 4
# So a core with a third of the average speed ends its first run just as the others finish the stage.
_SHARES = 3


@shared
def claimed_tasks(claim: int, tasks: int, threads: int) -> tuple[int, int]:
    """The first task, and the one after the last. Once all are taken, the second is not above the first."""
    first = 0
    run_length = max(1, tasks // (_SHARES * threads))
    while claim >= threads and run_length > 1:
        claim -= threads
        first += threads * run_length
        run_length = max(1, (tasks - first) // (_SHARES * threads))
    first += claim * run_length
    return first, min(first + run_length, tasks)
