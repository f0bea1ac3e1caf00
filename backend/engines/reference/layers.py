"""Stand-ins for linear layers, embeddings and experts that hold their weights in int8."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from backend.weights.formats.int8 import look_up_rows, pack, packed_shape, rotate, rotated_weights
from backend.weights.panels import slab_rows

_UNPACKED_ELEMENTS = 1 << 24  # bounds the float copy of a matrix that `product_with_torch` makes


class PackedMatrix(NamedTuple):
    """The form of one of a layer's weights before it is packed."""

    rows: int
    columns: int
    transposed: bool = False
    experts: int | None = None  # if set, the weight is a stack of so many matrices

    def placeholder(self) -> nn.Parameter:
        shape = (*self._stack_shape, *packed_shape(self.rows, self.columns))
        return nn.Parameter(torch.empty(shape, dtype=torch.int8, device="meta"), requires_grad=False)

    @property
    def stored_shape(self) -> tuple[int, ...]:
        matrix_shape = (self.columns, self.rows) if self.transposed else (self.rows, self.columns)
        return (*self._stack_shape, *matrix_shape)

    def pack(self, stored: Tensor) -> Tensor:
        weight = stored.mT if self.transposed else stored
        return pack(weight) if self.experts is None else torch.stack([pack(each) for each in weight])

    @property
    def _stack_shape(self) -> tuple[int, ...]:
        return () if self.experts is None else (self.experts,)


class Int8Layer(nn.Module):
    """Starts without storage; loading puts the packed weights in place."""

    def __init__(self, matrices: dict[str, PackedMatrix]) -> None:
        super().__init__()
        self.matrices = matrices  # by the name of the parameter
        for name, matrix in matrices.items():
            self.register_parameter(name, matrix.placeholder())


class Int8Linear(Int8Layer):
    weight: Tensor

    def __init__(self, rows: int, columns: int, bias: Tensor | None, stored_transposed: bool = False) -> None:
        super().__init__({"weight": PackedMatrix(rows, columns, stored_transposed)})
        self.out_features = rows
        self.in_features = columns
        self.bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = _product(inputs, self.weight, self.out_features)
        if self.bias is None:
            return outputs
        # When transformers ties an output layer, it pads the bias to the packed number of rows.
        return outputs + self.bias[: self.out_features]


class Int8Experts(Int8Layer):
    """For experts in transformers' common layout, which stacks each projection in one tensor."""

    def __init__(self, original: Any) -> None:
        first = "gate_up_proj" if original.has_gate else "up_proj"
        super().__init__({name: _stack_in(original, name) for name in (first, "down_proj")})
        for name in self.matrices:
            self.register_parameter(f"{name}_bias", getattr(original, f"{name}_bias", None))
        self._activate = original._apply_gate if original.has_gate else original.act_fn

    def forward(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
        """The last two are [tokens, experts of a token]. Callers use transformers' names for them."""
        first, second = self.matrices
        total = torch.zeros_like(hidden_states)
        for expert in top_k_index.unique().tolist():
            tokens, choices = torch.where(top_k_index == expert)
            inner = self._activate(self._project(first, expert, hidden_states[tokens]))
            weighted = self._project(second, expert, inner) * top_k_weights[tokens, choices, None]
            total.index_add_(0, tokens, weighted.to(total.dtype))
        return total

    def _project(self, name: str, expert: int, inputs: Tensor) -> Tensor:
        outputs = _product(inputs, getattr(self, name)[expert], self.matrices[name].rows)
        biases = getattr(self, f"{name}_bias")
        return outputs if biases is None else outputs + biases[expert]


def _stack_in(experts: Any, name: str) -> PackedMatrix:
    count, *matrix_shape = getattr(experts, name).shape
    rows, columns = reversed(matrix_shape) if experts.is_transposed else matrix_shape
    return PackedMatrix(rows, columns, experts.is_transposed, count)


class Int8Embedding(Int8Layer):
    weight: Tensor

    def __init__(self, rows: int, columns: int, dtype: torch.dtype, scale: float) -> None:
        super().__init__({"weight": PackedMatrix(rows, columns)})
        self.num_embeddings = rows
        self.embedding_dim = columns
        self._dtype = dtype
        self._scale = scale

    def forward(self, tokens: Tensor) -> Tensor:
        rows = look_up_rows(self.weight, tokens, self.embedding_dim)
        return (rows * self._scale).to(self._dtype)


def _product(inputs: Tensor, packed: Tensor, rows: int) -> Tensor:
    product = product_on_cpu if inputs.is_cpu else product_with_torch
    return product(inputs, packed)[..., :rows].to(inputs.dtype).contiguous()


def product_on_cpu(inputs: Tensor, packed: Tensor) -> Tensor:
    """[..., columns] to float32 [..., rows in whole panels], through the CPU engine's kernel."""
    # Imported only now, so that a model on a GPU does without Numba.
    from backend.engines.cpu.kernels.formats.int8 import int8_product
    from backend.engines.cpu.kernels.threads import parallel_lock

    rows = inputs.float().contiguous().numpy().reshape(-1, inputs.shape[-1])
    with parallel_lock:
        out = int8_product(rows, packed.numpy())
    return torch.from_numpy(out.reshape(*inputs.shape[:-1], len(packed)))


def product_with_torch(inputs: Tensor, packed: Tensor) -> Tensor:
    """For any device. It unpacks a slab of weights at a time, so it saves memory but not time."""
    rotated = rotate(inputs).to(inputs.dtype)
    slabs = packed.split(slab_rows(packed.shape[1], _UNPACKED_ELEMENTS))
    products = [rotated @ rotated_weights(slab).to(inputs.dtype).T for slab in slabs]
    return torch.cat(products, -1)
