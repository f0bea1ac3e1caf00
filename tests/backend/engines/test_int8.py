import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from backend.engines.reference.layers import product_on_cpu, product_with_torch
from backend.weights.formats.int8 import look_up_rows, pack, rotate
from tests.support.models import relative_error


@given(st.integers(1, 13), st.integers(1, 70), st.integers(1, 300))
def test_the_kernel_equals_its_torch_twin_and_is_close_to_float(tokens, rows, columns):
    torch.manual_seed(tokens + rows + columns)
    weight = torch.randn(rows, columns)
    inputs = torch.randn(tokens, columns)
    inputs[:, 0] *= 100  # the outliers that real activations have
    found = product_on_cpu(inputs, pack(weight))
    scale = inputs.norm(dim=1, keepdim=True)
    assert ((found - product_with_torch(inputs, pack(weight))) / scale).abs().max() < 1e-3
    assert ((found[:, :rows] - inputs @ weight.T) / scale).abs().max() < 0.04


def test_the_largest_sums_do_not_overflow():
    worst = rotate(torch.ones(1, 28_672))  # every rotated weight and activation is at its limit
    assert product_on_cpu(worst, pack(worst))[0, 0].item() == pytest.approx(28_672, rel=2e-3)


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_broken_numbers_are_not_hidden(bad):
    good = torch.ones(1, 64)
    broken = good.index_fill(1, torch.tensor([3]), bad)
    assert not product_on_cpu(broken, pack(good))[0, 0].isfinite()
    assert not product_on_cpu(good, pack(broken))[0, 0].isfinite()
    assert product_on_cpu(good * 0, pack(good * 0))[0, 0] == 0


def test_rows_can_be_looked_up_across_slabs():
    torch.manual_seed(0)
    weight = torch.randn(20_001, 72)
    rows = torch.tensor([[0, 17, 14_560, 20_000]])
    assert relative_error(look_up_rows(pack(weight), rows, 72), weight[rows]) < 0.01


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_path_for_gpus_in_their_formats(dtype):
    torch.manual_seed(0)
    weight = torch.randn(48, 200)
    inputs = torch.randn(2, 3, 200)
    found = product_with_torch(inputs.to(dtype), pack(weight.to(dtype)))
    assert found.dtype == dtype
    assert relative_error(found.float(), inputs @ weight.T) < 0.015
