"""k-means++ within every class of every seed at once."""

import torch
from torch import Tensor

from methods.terms import FAR, squared_length

ITERATIONS = 5


def _seed_centres(points: Tensor, classes: Tensor, luck: Tensor) -> tuple[Tensor, Tensor]:
    """k-means++ centres (seed, centre × class, feature), and 1 for each that found a row not yet taken."""
    norms = squared_length(points)[:, None]
    # Shrinking the norms a little turns the rounding error in a point's distance to itself into an exact zero.
    half_norms = norms * (0.5 - 1e-6)
    centres: list[Tensor] = []
    found = []
    chances = classes
    for draw in luck.split(1, 2):
        if centres:
            offsets = half_norms + (centres[-1] * centres[-1]).sum(2, keepdim=True) * (0.5 - 1e-6)
            distances = offsets.baddbmm_(centres[-1], points, alpha=-1).clamp_min_(0)
            chances = distances.mul_(classes) if len(centres) == 1 else torch.minimum(chances, distances)
        cumulative = chances.cumsum(2)
        total = cumulative[:, :, -1:]
        chosen = torch.searchsorted(cumulative, (1 - draw) * total)
        centres.append(points.mT.gather(1, chosen.expand(-1, -1, points.shape[1])))
        found.append(total.sign())
    return torch.cat(centres, 1), torch.cat(found, 1)


@torch.no_grad()
def cluster(points: Tensor, classes: Tensor, luck: Tensor) -> Tensor:
    """One-hot memberships (seed, centre × class, row). A class with too few distinct rows leaves centres empty.

    `classes` is one-hot, and zero for rows to ignore. `luck` (seed, class, centre) is uniform on [0, 1).
    """
    centres, counts = _seed_centres(points, classes, luck)
    outsiders = (1 - classes[:, None]).mul_(FAR)
    for iteration in range(ITERATIONS):
        offsets = (centres * centres).sum(2, keepdim=True).mul_(-0.5).masked_fill_(counts == 0, -FAR)
        members = torch.baddbmm(offsets, centres, points)
        nearness = members.view(len(points), luck.shape[2], *classes.shape[1:])
        nearness.eq_(nearness.amax(1, keepdim=True).add_(outsiders))
        if iteration < ITERATIONS - 1:
            counts = members.sum(2, keepdim=True)
            centres = torch.bmm(members, points.mT).div_(counts.clamp_min(1))
    return members
