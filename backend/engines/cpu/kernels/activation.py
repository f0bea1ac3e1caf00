"""The activation of a feed-forward, for dense ones and experts alike."""

from typing import Any

from backend.engines.cpu.kernels.compiler import kernel
from backend.engines.cpu.kernels.pointers import Pointer
from backend.engines.cpu.kernels.records import Activation, ActivationRecord
from backend.engines.cpu.kernels.vectors import exp, f32

# The tanh form of GELU is x * sigmoid(a * x + b * x³), with a = 2 * sqrt(2 / pi) and b = 0.044715 * a.
_GELU_LINEAR = 1.5957691
_GELU_CUBIC = 0.07135482


@kernel
def sigmoid(x: Any) -> Any:
    return f32(1) / (f32(1) + exp(-x))


@kernel
def activate_row(activation: ActivationRecord, gate: Pointer, up: Pointer, count: int, out: Pointer) -> None:
    """Writes activation(gate) * up. Clamping changes `gate` and `up` in place."""
    # Every activation is x * sigmoid(linear * x + cubic * x³), so one loop serves them all.
    linear = f32(1)
    cubic = f32(0)
    if activation.kind == Activation.GELU_TANH.value:
        linear = f32(_GELU_LINEAR)
        cubic = f32(_GELU_CUBIC)
    elif activation.kind == Activation.CLAMPED.value:
        linear = f32(activation.slope)
        _clamp(gate, up, count, activation.limit)

    for i in range(count):
        x = gate[i]
        out[i] = x * up[i] / (f32(1) + exp(-x * (linear + cubic * x * x)))


@kernel
def _clamp(gate: Pointer, up: Pointer, count: int, limit: float) -> None:
    """Also adds one to `up`. It is written as comparisons, which let a NaN through."""
    for i in range(count):
        gate[i] = limit if gate[i] > limit else gate[i]
        at_most = limit if up[i] > limit else up[i]
        up[i] = (-limit if at_most < -limit else at_most) + f32(1)
