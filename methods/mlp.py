"""The adaptation methods' network on the target labels alone, to tell adaptation from the choice of learner."""

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from hda_audit.methods.engine.parameters import Weights
from hda_audit.methods.engine.stack import Stack
from hda_audit.methods.engine.streams import DomainBatch
from hda_audit.methods.engine.terms import cross_entropy
from hda_audit.methods.engine.training import Network, NetworkSettings
from hda_audit.methods.interface import Task


class MLP(Network[NetworkSettings]):
    """Reads only the length of the unlabelled pool, which gives it the same epochs as the method that it controls."""

    settings_type = NetworkSettings

    def permitted(self, task: Task) -> Task:
        if task.labelled is None:
            raise ValueError("MLP needs labelled target rows")
        return replace(task, sources=(), unlabelled=None)

    def loss(self, stack: Stack, weights: Weights, batch: Sequence[DomainBatch]) -> Tensor:
        (labelled,) = batch
        return cross_entropy(self.logits(weights, labelled.x).log_softmax(1), labelled.y)
