"""The one training loop of all the networks. It trains several seeds at once, each as it would train alone."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from hda_audit.methods.engine.layers import two_layers
from hda_audit.methods.engine.parameters import Matrices, Matrix, Parameters, Weights, apply, linear
from hda_audit.methods.engine.selection import validation_score
from hda_audit.methods.engine.settings import require_whole_numbers
from hda_audit.methods.engine.stack import Stack, source_name
from hda_audit.methods.engine.streams import TARGET, DomainBatch, with_ones
from hda_audit.methods.interface import Features, Probabilities, Task

PREDICTED_AT_ONCE = 1024
PAPER_EPOCHS = 100
# On a small pool an epoch is a step or two. The limit is lower where no validation rows can end a run sooner.
FEWEST_STEPS, FEWEST_STEPS_UNVALIDATED = 4000, 500


@dataclass(frozen=True)
class NetworkSettings:
    """The optimiser and schedule default to the benchmark paper's, lengthened where the pool is small.

    With `patience` 0, or without validation rows, the last weights are kept.
    """

    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    batch: int | Literal["full"] = 256
    epochs: int | Literal["auto"] = "auto"
    patience: int = 15  # epochs without a better validation score
    patience_steps: int = 600  # and at least this many steps
    warm_up: int = 200  # first steps without the pool, and at most half of all
    hidden: int = 64
    code: int = 32
    unit_codes: bool = True

    def __post_init__(self) -> None:
        batch = {} if self.batch == "full" else {"batch": 1}
        epochs = {} if self.epochs == "auto" else {"epochs": 1}
        require_whole_numbers(self, patience=0, patience_steps=0, warm_up=0, hidden=1, code=1, **batch, **epochs)


@dataclass(frozen=True)
class Schedule:
    """How long one task trains. `patience` is in epochs, and 0 where nothing is validated."""

    epoch_steps: int
    epochs: int
    patience: int


SettingsT = TypeVar("SettingsT", bound=NetworkSettings)


@dataclass
class Checkpoint:
    """The weights that one seed keeps, and how far it has trained."""

    weights: Weights = field(default_factory=dict)
    score: float = -1.0
    likelihood: float = -math.inf
    epoch: int = 0
    progress: float = 0.0
    steps: int = 0


@contextmanager
def repeatable_cpu() -> Iterator[None]:
    """One thread, since results change with the count, and no denormals, which weight decay breeds and are slow."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    # Freeing one large block teaches glibc to keep such blocks, instead of faulting their pages in at every step.
    torch.empty(31 * 2**20, dtype=torch.uint8)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


class Network(Generic[SettingsT]):
    """An encoder for each domain and a shared classifier. A method adds its `loss`, and overrides what else differs.

    A batch is a list of `DomainBatch`: the sources in order, the labelled target rows, the unlabelled ones.
    """

    settings_type: type[SettingsT]
    most_sources: float = math.inf
    stack_size = 20

    def __init__(self, **settings: Any) -> None:
        self.settings = self.settings_type(**settings)
        self.weights: Weights = {}
        self.steps = 0
        self.notes: dict[str, float] = {}

    def permitted(self, task: Task) -> Task:
        """The partitions to train on. Refuses a task outside the method's regime."""
        name = type(self).__name__
        if not task.sources or task.labelled is None:
            raise ValueError(f"{name} needs a source and labelled target rows")
        if len(task.sources) > self.most_sources:
            raise ValueError(f"{name} takes {self.most_sources} source, not {len(task.sources)}")
        if task.unlabelled is None or not len(task.unlabelled):
            # The labelled rows stand in for the pool, so that every term stays and none learns of another row.
            return replace(task, unlabelled=task.labelled.x)
        return task

    def encoder_matrices(self, domain: str, width: int) -> Matrices:
        first = Matrix(width + 1, self.settings.hidden, width**-0.5)
        return {f"{domain}.1": first} | linear(f"{domain}.2", self.settings.hidden, self.settings.code)

    def head_matrices(self, classes: int) -> Matrices:
        return linear("classifier", self.settings.code, classes)

    def matrix_groups(self, task: Task) -> dict[str, Matrices]:
        """The parameters, in groups that have an optimiser each."""
        assert task.labelled is not None
        matrices = self.encoder_matrices(TARGET, task.labelled.x.shape[1]) | self.head_matrices(task.classes)
        for index, source in enumerate(task.sources):
            matrices |= self.encoder_matrices(source_name(index), source.x.shape[1])
        return {"network": matrices}

    def encode(self, weights: Weights, domain: str, x: Tensor) -> Tensor:
        """Features to codes in the common space."""
        return two_layers(weights, domain, x, self.settings.unit_codes)

    def logits(self, weights: Weights, x: Tensor) -> Tensor:
        """The class scores of target rows."""
        return apply(weights, "classifier", self.encode(weights, TARGET, x))

    def begin_epoch(self, stack: Stack, draws: Sequence[Tensor | None]) -> None:
        """Refresh `stack.memory`. `draws` holds each stream's row numbers for the epoch, or None if used whole."""

    def loss(self, stack: Stack, weights: Weights, batch: Sequence[DomainBatch]) -> Tensor:
        """One value a seed."""
        raise NotImplementedError

    def descend(self, group: Parameters, losses: Tensor) -> None:
        group.descend(losses, self.settings.learning_rate, self.settings.weight_decay)

    def update(self, stack: Stack, batch: Sequence[DomainBatch]) -> None:
        """One optimiser step."""
        group = stack.groups["network"]
        self.descend(group, self.loss(stack, group.weights(), batch))

    def batch_sizes(self, stack: Stack) -> list[int]:
        """The rows that each stream gives to a step."""
        batch = self.settings.batch
        return [stream.size if batch == "full" else min(batch, stream.size) for stream in stack.streams]

    def epoch_steps(self, task: Task) -> int:
        """An epoch is one pass over the pool, seen or not, or over the labelled rows where the task has none."""
        assert task.labelled is not None
        rows = task.pool_size if task.unlabelled is None else len(task.unlabelled)
        return 1 if self.settings.batch == "full" else math.ceil((rows or len(task.labelled.x)) / self.settings.batch)

    def schedule(self, task: Task) -> Schedule:
        settings, steps = self.settings, self.epoch_steps(task)
        patience = 0
        if settings.patience and task.validation is not None and len(task.validation.y):
            patience = max(settings.patience, math.ceil(settings.patience_steps / steps))
        if settings.epochs != "auto":
            return Schedule(steps, settings.epochs, patience)
        fewest = FEWEST_STEPS if patience else FEWEST_STEPS_UNVALIDATED
        return Schedule(steps, max(PAPER_EPOCHS, math.ceil(fewest / steps)), patience)

    def fit(self, task: Task, seed: int) -> None:
        vars(self).update(vars(self.fit_stack([task], [seed], "cpu")[0]))

    def fit_stack(self, tasks: Sequence[Task], seeds: Sequence[int], device: str) -> list[Self]:
        """One fitted copy for each seed."""
        if self.stack_size == 1 < len(seeds):
            return [self.fit_stack([task], [seed], device)[0] for task, seed in zip(tasks, seeds, strict=True)]
        # A stack of one takes other kernels, which round differently, so a lone seed trains beside itself.
        copies = 2 if len(seeds) == 1 < self.stack_size else 1
        permitted = [self.permitted(task) for task in tasks] * copies
        schedule = self.schedule(tasks[0])
        with repeatable_cpu():
            stack = Stack(permitted, [*seeds] * copies, self.matrix_groups(permitted[0]), device)
            checkpoints = self._train(stack, permitted, schedule)
        metric = tasks[0].metric if schedule.patience else None
        return [self._fitted(checkpoint, metric) for checkpoint in checkpoints[: len(seeds)]]

    def _train(self, stack: Stack, tasks: Sequence[Task], schedule: Schedule) -> list[Checkpoint]:
        steps, epochs, patience = schedule.epoch_steps, schedule.epochs, schedule.patience
        stack.planned_epochs, stack.planned_steps = epochs, epochs * steps
        checkpoints = [Checkpoint() for _ in tasks]
        stacked = running = list(range(len(tasks)))
        for epoch in range(1, epochs + 1):
            self._run_epoch(stack, steps)
            if not patience and epoch < epochs:
                continue
            state = stack.state()
            for run in running:
                weights = {name: tensor[stacked.index(run), None].clone() for name, tensor in state.items()}
                score, likelihood = self._validate(weights, tasks[run]) if patience else (0.0, 0.0)
                # A few validation rows give equal scores for long stretches. The likelihood tells those apart.
                if (score, likelihood) > (checkpoints[run].score, checkpoints[run].likelihood):
                    checkpoints[run] = Checkpoint(weights, score, likelihood, epoch, stack.progress)
                checkpoints[run].steps = stack.step
            running = [run for run in running if epoch - checkpoints[run].epoch < patience]
            if not running:
                break
            # The last seed keeps a stopped one beside it, so that the stack never shrinks to one.
            staying = (running + [run for run in stacked if run not in running])[: max(2, len(running))]
            if staying != stacked:
                stack.keep([stacked.index(run) for run in staying])
                stacked = staying
        return checkpoints

    def _run_epoch(self, stack: Stack, steps: int) -> None:
        draws = [
            stream.draw(steps, size, stack.generators) if size < stream.size else None
            for stream, size in zip(stack.streams, self.batch_sizes(stack), strict=True)
        ]
        self.begin_epoch(stack, draws)
        batches = [stream.batches(drawn) for stream, drawn in zip(stack.streams, draws, strict=True)]
        for _ in range(steps):
            batch = [next(rows) for rows in batches]
            # A network that has not learnt the labels yet would pull the pool's rows into wrong classes, for good.
            if stack.has_pool and stack.step < min(self.settings.warm_up, stack.planned_steps // 2):
                batch[-1] = DomainBatch(TARGET, batch[-2].x, torch.zeros_like(batch[-2].y))
            self.update(stack, batch)
            stack.step += 1
        stack.epoch += 1

    def _scores(self, weights: Weights, x: Features) -> Tensor:
        """(row, class) logits from one seed's weights."""
        like = next(iter(weights.values()))
        chunks = torch.split(with_ones(x, like.device).to(like.dtype), PREDICTED_AT_ONCE)
        return torch.cat([self.logits(weights, chunk.T[None])[0].T for chunk in chunks]).cpu()

    def _validate(self, weights: Weights, task: Task) -> tuple[float, float]:
        """The validation rows' score by the task's metric, and their mean log-likelihood."""
        assert task.validation is not None
        truth, log_p = task.validation.y, self._scores(weights, task.validation.x).log_softmax(1).numpy()
        score = validation_score(task.metric, truth, log_p.argmax(1), task.classes)
        return score, float(log_p[np.arange(len(truth)), truth].mean())

    def _fitted(self, checkpoint: Checkpoint, metric: str | None) -> Self:
        fitted = copy.copy(self)
        # In double precision, rounding cannot make a row's prediction depend on its batch.
        fitted.weights = {name: tensor.double() for name, tensor in checkpoint.weights.items()}
        fitted.steps = checkpoint.steps
        fitted.notes = {"kept_epoch": checkpoint.epoch, "kept_progress": checkpoint.progress}
        if metric:
            fitted.notes[f"validation_{metric}"] = checkpoint.score
        return fitted

    def predict_proba(self, x: Features) -> Probabilities:
        with repeatable_cpu():
            probabilities: Probabilities = self._scores(self.weights, x).softmax(1).numpy()
        if not np.isfinite(probabilities).all():
            raise FloatingPointError(f"{type(self).__name__} diverged: its predictions are not finite")
        return probabilities
