"""Stand-ins for linear and embedding layers that hold their weights in int8."""

import torch
from torch import Tensor, nn

from backend.weights.formats.int8 import look_up_rows, packed_shape, rotate, rotated_weights
from backend.weights.panels import slab_rows

_UNPACKED_ELEMENTS = 1 << 24  # bounds the float copy of a matrix that `product_with_torch` makes


class Int8Layer(nn.Module):
    """Starts without storage; loading puts the packed weights in place."""

    def __init__(self, rows: int, columns: int, stored_transposed: bool = False) -> None:
        super().__init__()
        self.rows = rows
        self.columns = columns
        self.stored_transposed = stored_transposed
        empty = torch.empty(packed_shape(rows, columns), dtype=torch.int8, device="meta")
        self.weight = nn.Parameter(empty, requires_grad=False)


class Int8Linear(Int8Layer):
    def __init__(self, rows: int, columns: int, bias: Tensor | None, stored_transposed: bool = False) -> None:
        super().__init__(rows, columns, stored_transposed)
        self.out_features = rows
        self.in_features = columns
        self.bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        product = product_on_cpu if inputs.is_cpu else product_with_torch
        padded = product(inputs, self.weight)
        outputs = padded[..., : self.rows].to(inputs.dtype).contiguous()
        if self.bias is None:
            return outputs
        # When transformers ties an output layer, it pads the bias to the packed number of rows.
        return outputs + self.bias[: self.rows]


class Int8Embedding(Int8Layer):
    def __init__(self, rows: int, columns: int, dtype: torch.dtype, scale: float) -> None:
        super().__init__(rows, columns)
        self.num_embeddings = rows
        self.embedding_dim = columns
        self._dtype = dtype
        self._scale = scale

    def forward(self, tokens: Tensor) -> Tensor:
        rows = look_up_rows(self.weight, tokens, self.columns)
        return (rows * self._scale).to(self._dtype)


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
