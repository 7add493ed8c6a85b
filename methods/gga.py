"""GGA, Geometric Graph Alignment (Wu et al., IEEE Internet of Things Journal 2023). One source."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from hda_audit.methods.engine.parameters import Matrices, Weights, apply, linear
from hda_audit.methods.engine.semantics import SemanticNetwork, SemanticSettings
from hda_audit.methods.engine.stack import Stack
from hda_audit.methods.engine.streams import DomainBatch
from hda_audit.methods.engine.terms import (
    FAR,
    ClassMeans,
    class_total,
    cosine_vote,
    cross_entropy,
    length,
    squared_length,
    unit_length,
    weighted_sum,
    winners,
)

GRID = 16
VOTERS_AT_ONCE = 128


@dataclass(frozen=True)
class Settings(SemanticSettings):
    shape_start: float = 0.01  # γ(0)
    shape_end: float = 0.1  # γ(1)
    reversal: float = 0.1  # how much of the shape term's reversed gradient the encoders get
    angle_weight: float = 0.01  # η
    centre_weight: float = 0.01  # λ

    def shape_weight(self, progress: float) -> float:
        return self.shape_start + (self.shape_end - self.shape_start) * progress


def runner_up(scores: Tensor) -> Tensor:
    """The second largest value along axis 1, which is the largest if that occurs twice."""
    best = scores.amax(1, keepdim=True)
    is_best = torch.eq(scores, best, out=torch.empty_like(scores))
    repeated = is_best.sum(1, keepdim=True) > 1
    return torch.where(repeated, best, is_best.mul_(-FAR).add_(scores).amax(1, keepdim=True))


def neighbour_vote(codes: Tensor, guesses: Tensor, known: Tensor, known_classes: Tensor) -> Tensor:
    """The one-hot `guesses` that at least 3 of the row's 4 nearest known rows share.

    That holds when three rows of the guessed class are nearer than the second nearest row of the other classes,
    which plain maxima and a count decide far faster than `topk`.
    """
    norms = squared_length(known)[:, None]
    # Nearness is u·k − |k|²/2. A handicap wider than its range ranks the guessed class below all others.
    handicap = 4 * torch.maximum(norms.amax(2, keepdim=True), squared_length(codes)[:, None].amax(2, keepdim=True))
    keys = torch.cat([known, known_classes, norms], 1)
    if spare := -known.shape[2] % GRID:
        keys = pad(keys, (0, spare))
        keys[:, -1, -spare:] = FAR
    queries = torch.cat([codes, guesses * -handicap, torch.full_like(codes[:, :1], -0.5)], 1)
    above = []
    for chunk in torch.split(queries, VOTERS_AT_ONCE, 2):
        nearness = torch.bmm(keys.mT, chunk)
        # Laid out in a grid, the two largest values differ in their line or in their column.
        grid = torch.unflatten(nearness, 1, (GRID, -1))
        second = torch.maximum(runner_up(grid.amax(1)), runner_up(grid.amax(2)))
        above.append(nearness.gt_(second - handicap).sum(1, keepdim=True))
    others = known.shape[2] - torch.bmm(known_classes.sum(2)[:, None], guesses)
    return guesses * (torch.cat(above, 2) - others).ge_(3)


def reverse_gradient(x: Tensor, strength: float) -> Tensor:
    """The identity forwards. Backwards it multiplies the gradient by −`strength`."""
    return x.detach() + (x.detach() - x) * strength


def vertex_distances(vertices: Tensor) -> Tensor:
    """The (class, class) matrix of distances between centroids."""
    return length(vertices[:, :, :, None] - vertices[:, :, None])


def shape_loss(
    weights: Weights, source: ClassMeans, labelled: ClassMeans, target: ClassMeans, reversal: float
) -> Tensor:
    """The discriminator tells the source's graph from the two target graphs. The encoders try to fool it."""
    known = source.known * labelled.known
    vertices = torch.stack([source.means, labelled.means, target.means], 1)
    graphs = vertex_distances(vertices.flatten(0, 1)).view(len(known), 3, -1)
    graphs = graphs * (known[:, :, None] * known[:, None]).view(len(known), 1, -1)
    scores = apply(weights, "discriminator", reverse_gradient(graphs, reversal).mT)
    of_source, of_target = scores.split_with_sizes([1, 2], 2)
    return -logsigmoid(of_source).sum((1, 2)) - logsigmoid(-of_target).mean((1, 2))


def soft_loss(teachers: ClassMeans, students: ClassMeans) -> Tensor:
    """The mean cross-entropy of target rows against their class's teacher. `students` pools their log-probabilities."""
    taught = (students.counts[:, 0] * teachers.known).sum(1).clamp_min(1)
    return (teachers.means * students.sums).sum((1, 2)) / -taught


def angle_loss(source: ClassMeans, target: ClassMeans) -> Tensor:
    """Turn each class's source and target centroids to the same direction."""
    cosines = (unit_length(source.means) * unit_length(target.means)).sum(1)
    return class_total(1 - cosines, source.present * target.present)


def centre_loss(source_mean: Tensor, target_mean: Tensor) -> Tensor:
    """The distance between the centres of the two domains."""
    return length(source_mean - target_mean)


class GGA(SemanticNetwork[Settings]):
    settings_type = Settings
    most_sources = 1

    def head_matrices(self, classes: int) -> Matrices:
        return super().head_matrices(classes) | linear("discriminator", classes**2, 1)

    def loss(self, stack: Stack, weights: Weights, batch: Sequence[DomainBatch]) -> Tensor:
        settings, (source_rows, labelled_rows, _) = self.settings, batch
        z_source, z_labelled, z_pool = (self.encode(weights, rows.domain, rows.x) for rows in batch)
        source, labelled = (
            self.centroids(stack, source_rows, z_source),
            self.centroids(stack, labelled_rows, z_labelled),
        )
        with torch.no_grad():
            guesses = winners(apply(weights, "classifier", z_pool)) * cosine_vote(z_pool, source + labelled)
            known, known_classes = torch.cat([z_source, z_labelled], 2), torch.cat([source_rows.y, labelled_rows.y], 2)
            accepted = neighbour_vote(z_pool, guesses, known, known_classes)
        target = labelled + ClassMeans.of(z_pool, accepted)

        source_logits = apply(weights, "classifier", z_source)
        log_p = apply(weights, "classifier", z_labelled).log_softmax(1)
        soft = soft_loss(self.teachers(stack, source_rows, source_logits), ClassMeans.of(log_p, labelled_rows.y))
        shape = shape_loss(weights, source, labelled, target, settings.reversal)
        return weighted_sum(
            (1, cross_entropy(source_logits.log_softmax(1), source_rows.y)),
            (1 - settings.soft_share, cross_entropy(log_p, labelled_rows.y)),
            (settings.soft_share, soft),
            (settings.shape_weight(stack.progress), shape),
            (settings.angle_weight, angle_loss(source, target)),
            (settings.centre_weight, centre_loss(source.overall, stack.over_target(labelled.overall, z_pool.mean(2)))),
        )
