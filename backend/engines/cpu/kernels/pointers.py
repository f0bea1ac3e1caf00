"""What kernels need and Numba lacks: raw pointers, bit casts and atomic counters.

Each is a Numba *intrinsic*: a function that is given its arguments' types, and returns the call's signature
together with a function that writes its LLVM instructions.
"""

from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

Pointer: TypeAlias = Any  # indexed like an array, without a length or a check of bounds

I8 = ir.IntType(8)
I16 = ir.IntType(16)
I32 = ir.IntType(32)
I64 = ir.IntType(64)
F32 = ir.FloatType()


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Writes a call to one of LLVM's built-in functions, whose result has the type `result`."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def at(_typing: Any, array: Any, index: Any) -> Any:
    """A pointer to an element, counted over the flattened array. Unlike a slice, it costs nothing."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start = arguments[0]
        if isinstance(array, types.Array):
            start = context.make_array(array)(context, builder, start).data
        return builder.gep(start, [arguments[1]])

    return types.CPointer(array.dtype)(array, types.intp), generate


@intrinsic
def record_at(_typing: Any, first: Any, _index: Any) -> Any:
    """An element of the array of records that starts with `first`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])  # Numba holds a record as a pointer to its bytes

    return first(first, types.intp), generate


def records_of(struct: Any) -> Any:
    """Gives a function of an address and an index, which reads an array of such records."""
    record = from_dtype(struct)

    @intrinsic
    def record_in(_typing: Any, _address: Any, _index: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.gep(builder.inttoptr(arguments[0], context.get_value_type(record)), [arguments[1]])

        return record(types.int64, types.intp), generate

    return record_in


def _pointer_to(element: Any) -> Any:
    @intrinsic
    def cast(_typing: Any, place: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            convert = builder.inttoptr if isinstance(place, types.Integer) else builder.bitcast
            return convert(arguments[0], context.get_value_type(signature.return_type))

        return types.CPointer(element)(place), generate

    return cast


def _bit_cast(source: Any, target: Any) -> Any:
    @intrinsic
    def cast(_typing: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return cast


# Each takes an address or another pointer, and gives a pointer to such elements.
floats = _pointer_to(types.float32)
int8s = _pointer_to(types.int8)
int16s = _pointer_to(types.int16)
int64s = _pointer_to(types.int64)

bits_of = _bit_cast(types.float32, types.int32)
from_bits = _bit_cast(types.int32, types.float32)


@intrinsic
def atomic_add(_typing: Any, counter: Any, _amount: Any) -> Any:
    """Gives the value before. A thread that reads the new value also sees all that this one wrote earlier."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", *arguments, "acq_rel")

    return types.int64(counter, types.int64), generate


@intrinsic
def atomic_load(_typing: Any, counter: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(arguments[0], "acquire", align=8)

    return types.int64(counter), generate


@intrinsic
def pause(_typing: Any) -> Any:
    """Tells the processor that this is a wait loop."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
        triple = binding.get_process_triple()
        if triple.startswith("x86"):
            call_llvm(builder, "llvm.x86.sse2.pause", ir.VoidType())
        elif triple.startswith(("aarch64", "arm64")):
            # ARM's `yield` takes no time, so a wait that counts its turns would be over at once.
            whole_system = I32(15)
            call_llvm(builder, "llvm.aarch64.isb", ir.VoidType(), whole_system)

    return types.void(), generate


@intrinsic
def clock_ticks(_typing: Any) -> Any:
    """Reads the processor's clock, whose rate differs from one kind to another."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return call_llvm(builder, "llvm.readcyclecounter", I64)

    return types.int64(), generate


def _caller_of(result: Any) -> Any:
    @intrinsic
    def call(_typing: Any, _function: Any, given: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            values = cgutils.unpack_tuple(builder, arguments[1])
            result_type = ir.VoidType() if result == types.void else context.get_value_type(result)
            kind = ir.FunctionType(result_type, [value.type for value in values])
            returned = builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), values)
            return None if result == types.void else returned

        return result(types.int64, given), generate

    return call


# Each calls the C function at an address, with a tuple of arguments. A record is passed as its address.
# A ctypes object in their place would keep the kernel from being cached.
call_address = _caller_of(types.void)
call_address_for_int = _caller_of(types.intp)
