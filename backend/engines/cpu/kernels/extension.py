"""Kernels that only some models need, such as those for experts.

An *extension* is compiled apart from `forward`, which calls it by address. So the first start of a model
waits only for the kernels that it uses.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from numba import from_dtype, types

from backend.engines.cpu.kernels.compiler import c_function, inlined
from backend.engines.cpu.kernels.pointers import Pointer, call_address, call_address_for_int, int8s
from backend.engines.cpu.kernels.records import STEP, Address, ExtensionRecord, Step, struct_of


class Extension:
    """A kind of record, and two plain functions that carry out the stage which such a record describes.

    They are `count_tasks(step, record, first_token)` and `do_task(step, record, task, first_token, scratch)`.
    """

    def __init__(self, record: type, count_tasks: Callable[..., Any], do_task: Callable[..., None]) -> None:
        self.name = do_task.__module__.removeprefix(f"{__package__}.")  # that module calls it `KERNELS`
        self.struct = struct_of(record)
        self._count_tasks = count_tasks
        self._do_task = do_task

    def addresses(self) -> tuple[Address, Address]:
        """Of the two functions. The first call reads them from the kernel cache, or compiles them."""
        count_tasks, do_task = self._compiled
        return count_tasks.address, do_task.address

    @cached_property
    def _compiled(self) -> tuple[Any, Any]:
        step = from_dtype(STEP)
        record = from_dtype(self.struct)
        scratch = types.CPointer(types.float32)
        return (
            c_function(self.name, self._count_tasks, types.intp(step, record, types.intp)),
            c_function(self.name, self._do_task, types.void(step, record, types.intp, types.intp, scratch)),
        )


@inlined
def count_extension_tasks(step: Step, extension: ExtensionRecord, first_token: int) -> Any:
    return call_address_for_int(extension.count_tasks, (step, int8s(extension.record), first_token))


@inlined
def do_extension_task(
    step: Step, extension: ExtensionRecord, task: int, first_token: int, scratch: Pointer
) -> None:
    call_address(extension.do_task, (step, int8s(extension.record), task, first_token, scratch))
