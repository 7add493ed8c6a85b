"""The two steps that touch every row of a batch, with their gradients written out.

Autograd would give the same values. Here each matrix product has the orientation that BLAS runs fastest, and the
codes receive their gradient from one product instead of one for each term.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu_

from hda_audit.methods.engine.parameters import Weights
from hda_audit.methods.engine.terms import ClassMeans, length

SLOPE = 0.2
# A large batch passes through the layers in tiles, whose hidden units stay in the processor's cache.
UNTILED_ROWS, TILE_ROWS = 2048, 512


def _through_leaky_relu(gradient: Tensor, output: Tensor, out: Tensor) -> Tensor:
    result: Tensor = torch.ops.aten.leaky_relu_backward.grad_input(gradient, output, SLOPE, True, grad_input=out)
    return result


class _TwoLayers(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, first: Tensor, second: Tensor, bias: Tensor, unit: bool) -> Tensor:
        hidden = leaky_relu_(torch.bmm(first.mT, x), SLOPE)
        codes = leaky_relu_(torch.baddbmm(bias, second, hidden), SLOPE)
        lengths = length(codes)[:, None] if unit else None
        if lengths is not None:
            codes.div_(lengths)
        context.save_for_backward(x, second, hidden, codes, lengths)
        return codes

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor, Tensor, Tensor, None]:
        (x, second, hidden, codes, lengths), (of_codes,) = context.saved_tensors, gradients
        scratch = torch.empty_like(codes)
        if lengths is not None:
            # Scaling to length 1 lets through only the part of the gradient that is at right angles to the code.
            along = torch.mul(of_codes, codes, out=scratch).sum(1, keepdim=True)
            of_codes = torch.sub(of_codes, torch.mul(codes, along, out=scratch), out=scratch).div_(lengths)
        of_codes = _through_leaky_relu(of_codes, codes, scratch)
        of_second, of_bias = torch.bmm(of_codes, hidden.mT), of_codes.sum(2, keepdim=True)
        of_hidden = torch.bmm(second.mT, of_codes)
        return None, torch.bmm(x, _through_leaky_relu(of_hidden, hidden, of_hidden).mT), of_second, of_bias, None


def two_layers(weights: Weights, name: str, x: Tensor, unit: bool) -> Tensor:
    """Two LeakyReLU layers, whose output is scaled to length 1 if `unit`.

    The first is (feature, output), and takes its bias from the last feature, which is 1.
    """
    maps = weights[f"{name}.1"], weights[f"{name}.2"], weights[f"{name}.2.bias"]
    tiles = torch.split(x, TILE_ROWS, 2) if x.shape[2] > UNTILED_ROWS else [x]
    codes: list[Tensor] = [_TwoLayers.apply(tile, *maps, unit) for tile in tiles]  # type: ignore[no-untyped-call]
    return torch.cat(codes, 2) if len(codes) > 1 else codes[0]


class _ReadOut(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, codes: Tensor, heads: Tensor, bias: Tensor, felt: Tensor, members: Tensor
    ) -> tuple[Tensor, Tensor]:
        context.save_for_backward(codes, felt, members)
        return torch.baddbmm(bias, heads, codes), torch.bmm(members, codes.mT)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        (codes, felt, members), (of_outputs, of_sums) = context.saved_tensors, gradients
        of_codes = torch.bmm(torch.cat([felt, of_sums], 1).mT, torch.cat([of_outputs, members], 1))
        return of_codes, torch.bmm(of_outputs, codes.mT), of_outputs.sum(2, keepdim=True), None, None


def read_out(codes: Tensor, heads: Tensor, bias: Tensor, felt: Tensor, members: Tensor) -> tuple[Tensor, ClassMeans]:
    """`heads · codes + bias`, and the means of the codes over each group of `members`.

    The codes get their gradient as if the heads were `felt`: a negated row there is a gradient reversal.
    """
    outputs, sums = _ReadOut.apply(codes, heads, bias, felt, members)  # type: ignore[no-untyped-call]
    return outputs, ClassMeans(sums.mT, members.sum(2)[:, None])
