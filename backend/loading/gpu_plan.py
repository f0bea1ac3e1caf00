"""Decides, before a weight is read, where a model goes on a machine with CUDA or ROCm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from backend.loading.placement import too_large

MemoryCaps = dict[int | str, int]  # bytes of weights for each GPU and for "cpu", as accelerate takes them


@dataclass(frozen=True)
class Needs:
    """In bytes. `cache` is for the shortest context that is worth loading the model for."""

    floats: int
    int8: int
    cache: int
    largest_share: float  # of the weights, taken by the largest part that cannot be split

    def total(self, int8: bool) -> int:
        return (self.int8 if int8 else self.floats) + self.cache


@dataclass(frozen=True)
class Plan:
    int8: bool
    gpu: int | None  # the only one, or the first
    caps: MemoryCaps | None = None  # set if the model is spread
    notice: str = ""


def plan(
    name: str,
    needs: Needs,
    int8: bool | None,
    gpus: Sequence[int],
    room_of: Callable[[int], int],
    cpu_room: int,
) -> Plan:
    """One GPU is best, then several, then CPU memory too. `int8=None` takes int8 to get a better one."""
    room = cache(room_of)  # asking a GPU costs memory on it, so only those that are needed are asked
    formats = [False, True] if int8 is None else [int8]

    def int8_notice(chosen: bool) -> str:
        return f"{name} is too large for the GPU as it is, so it runs in int8." if chosen and not int8 else ""

    for chosen in formats:
        for gpu in gpus:
            if needs.total(chosen) <= room(gpu):
                return Plan(chosen, gpu, notice=int8_notice(chosen))

    gpu_room = sum(map(room, gpus))
    chosen = next((option for option in formats if needs.total(option) <= gpu_room), formats[-1])
    total = needs.total(chosen)
    if total > gpu_room + cpu_room:
        raise too_large(name, total, gpu_room + cpu_room, needs.total(True) <= gpu_room + cpu_room)
    # Layers in CPU memory run on a GPU too, so all of the cache is there.
    for_weights = max(0, 1 - needs.cache / max(1, gpu_room))
    caps: MemoryCaps = {gpu: int(room(gpu) * for_weights) for gpu in gpus}
    # accelerate keeps room on the GPU for one offloaded part, and needs at least one that stays there.
    if max(caps.values()) < 2 * needs.largest_share * (total - needs.cache):
        return Plan(
            int8 is not False, None, notice=f"The GPU has too little free memory, so {name} runs on the CPU."
        )
    spills = total > gpu_room
    int8_is_better = not chosen and needs.total(True) <= (gpu_room if spills else max(map(room, gpus)))
    notice = (
        f"{name} needs {total / 1e9:.1f} GB, so it is spread over "
        + ("the GPU and CPU memory, which is slow" if spills else "several GPUs")
        + ("; switch int8 on to make it faster." if int8_is_better else ".")
    )
    # Whole layers leave gaps on the GPUs. With a tight cap on the CPU, the rest would go to disk.
    return Plan(chosen, gpus[0], caps | {"cpu": total}, f"{int8_notice(chosen)} {notice}".strip())
