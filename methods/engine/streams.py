"""Batches of one partition for a stack of seeds, in (seed, feature, row) layout."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import torch
from torch import Tensor

from hda_audit.methods.interface import Features, Labels

TARGET = "target"


@dataclass(frozen=True)
class DomainBatch:
    """Features `x` of one domain and their one-hot classes `y`, which are all zero for a row without one."""

    domain: str
    x: Tensor
    y: Tensor


def with_ones(x: Features, device: str | torch.device) -> Tensor:
    """(row, feature), with a last feature of ones, which spares the first layer a pass for its bias."""
    return torch.from_numpy(np.pad(x, ((0, 0), (0, 1)), constant_values=1)).to(device, torch.float32)


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """(seed, row) class indices to (seed, class, row)."""
    blank = torch.zeros(len(labels), classes, labels.shape[1], device=labels.device)
    return blank.scatter_(1, labels[:, None], 1.0)


class Stream:
    """Cycles through a partition, in an order that each seed reshuffles for itself."""

    def __init__(
        self, domain: str, x: Sequence[Features], y: Sequence[Labels] | None, classes: int, device: str
    ) -> None:
        self.domain, self.classes, self.size, self.width = domain, classes, len(x[0]), x[0].shape[1]
        shared = all(rows is x[0] for rows in x)
        self.x = with_ones(x[0] if shared else np.concatenate(x), device)
        self.first_row = torch.arange(len(x), device=device)[:, None] * (0 if shared else self.size)
        self.y = None if y is None else torch.from_numpy(np.stack(y)).to(device, torch.int64)
        self.undrawn = np.empty((len(x), 0), np.int64)
        self.by_class: tuple[Tensor, Tensor] | None = None
        self.everything: DomainBatch | None = None
        self.guesses: Tensor | None = None

    def draw(self, steps: int, batch: int, generators: Sequence[np.random.Generator]) -> Tensor:
        """The row numbers of the next batches: (step, seed, row)."""
        left, needed = self.undrawn.shape[1], steps * batch
        order = np.empty((len(generators), left + math.ceil((needed - left) / self.size) * self.size), np.int64)
        order[:, :left] = self.undrawn
        for fresh, generator in zip(order[:, left:], generators, strict=True):
            passes = fresh.reshape(-1, self.size)
            passes[:] = np.arange(self.size)
            generator.permuted(passes, axis=1, out=passes)
        drawn, self.undrawn = np.split(order, [needed], 1)
        return torch.from_numpy(drawn.reshape(-1, steps, batch)).to(self.x.device).transpose(0, 1)

    def take(self, numbers: Tensor) -> DomainBatch:
        """The rows with these (seed, row) numbers."""
        x = self.x.index_select(0, (numbers + self.first_row).flatten()).view(*numbers.shape, -1).mT
        if self.guesses is not None:
            return DomainBatch(self.domain, x, self.guesses.gather(2, numbers[:, None].expand(-1, self.classes, -1)))
        if self.y is None:
            return DomainBatch(self.domain, x, x.new_zeros(()).expand(len(x), self.classes, x.shape[2]))
        return DomainBatch(self.domain, x, one_hot(self.y.gather(1, numbers), self.classes))

    def in_order(self, rows: int) -> Iterator[DomainBatch]:
        """Every row once, for every seed, so many at a time."""
        numbers = torch.arange(self.size, device=self.x.device).expand(len(self.first_row), -1)
        return map(self.take, torch.split(numbers, rows, 1))

    def pseudo_label(self, guesses: Tensor) -> None:
        """From now on give the rows these one-hot (seed, class, row) classes."""
        self.guesses, self.everything = guesses, None

    def balanced(self, luck: Tensor) -> DomainBatch:
        """A random row of its class for each number in `luck` (seed, class, draw). An absent class gets zero `y`."""
        assert self.y is not None
        if self.by_class is None:
            self.by_class = self.y.argsort(dim=1, stable=True), one_hot(self.y, self.classes).sum(2, True).long()
        order, counts = self.by_class
        places = counts.cumsum(1) - counts + (luck.double() * counts).long()
        rows = self.take(order.gather(1, places.flatten(1).clamp_max(self.size - 1)))
        return DomainBatch(self.domain, rows.x, rows.y * counts.sign().expand_as(luck).flatten(1)[:, None])

    def whole(self) -> DomainBatch:
        """Every row, for every seed."""
        if self.everything is None:
            rows = next(self.in_order(self.size))
            distinct = rows.x[:1] if len(self.x) == self.size else rows.x  # rows that all seeds share are held once
            self.everything = DomainBatch(self.domain, distinct.contiguous().expand_as(rows.x), rows.y)
        return self.everything

    def batches(self, draws: Tensor | None) -> Iterator[DomainBatch]:
        """The drawn batches, or without draws the whole partition again and again."""
        return repeat(self.whole()) if draws is None else map(self.take, draws)

    def missed(self, draws: Tensor) -> Iterator[DomainBatch]:
        """For each seed alone, all rows of the classes that one of its drawn batches lacks."""
        assert self.y is not None
        for slot, y in enumerate(self.y):
            met = torch.zeros(len(draws), self.classes, dtype=torch.bool, device=y.device)
            numbers = (~met.scatter_(1, y[draws[:, slot]], True).all(0))[y].nonzero()[:, 0]
            yield DomainBatch(
                self.domain, self.x[numbers + self.first_row[slot]].T[None], one_hot(y[None, numbers], self.classes)
            )

    def keep(self, slots: list[int]) -> None:
        """Drop every seed but those in `slots`."""
        self.first_row, self.undrawn = self.first_row[slots], self.undrawn[slots]
        self.y = None if self.y is None else self.y[slots]
        self.guesses = None if self.guesses is None else self.guesses[slots]
        self.by_class = self.everything = None
