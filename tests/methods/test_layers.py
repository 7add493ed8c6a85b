"""The encoder's two layers, against autograd on the plain formula."""

import pytest
import torch
import torch.nn.functional as F

from hda_audit.methods.engine.layers import UNTILED_ROWS, two_layers

SHAPES = {"net.1": (3, 6, 8), "net.2": (3, 4, 8), "net.2.bias": (3, 4, 1)}


@pytest.mark.parametrize("rows", [7, UNTILED_ROWS + 77])
def test_codes_and_gradients_are_those_of_the_plain_formula(rows):
    torch.manual_seed(0)
    weights = {name: torch.randn(shape, dtype=torch.float64, requires_grad=True) for name, shape in SHAPES.items()}
    first, second, bias = weights.values()
    x, pull = torch.randn(3, 6, rows, dtype=torch.float64), torch.randn(3, 4, rows, dtype=torch.float64)

    codes = two_layers(weights, "net", x, unit=True)
    expected = F.normalize(F.leaky_relu(second @ F.leaky_relu(first.mT @ x, 0.2) + bias, 0.2), dim=1)

    torch.testing.assert_close(codes, expected)
    torch.testing.assert_close(*(torch.autograd.grad(z, [first, second, bias], pull) for z in (codes, expected)))
