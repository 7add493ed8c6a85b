"""LightGBM (Ke et al., NeurIPS 2017), the learner behind every anchor of the benchmark."""

from dataclasses import dataclass
from typing import Any, Literal

import lightgbm
import numpy as np

from methods.interface import Features, Labelled, Probabilities, Task
from methods.selection import macro_f1


@dataclass(frozen=True)
class Settings:
    """The defaults are the benchmark paper's."""

    learning_rate: float = 0.05
    num_leaves: int = 31
    feature_fraction: float = 0.8
    bagging_fraction: float = 0.8
    bagging_freq: int = 1
    min_data_in_leaf: int | Literal["scaled"] = 20
    max_rounds: int = 500
    early_stopping: int = 50


class LightGBM:
    """Trains on every labelled row that it is given, source or target."""

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)

    def training_rows(self, task: Task) -> tuple[Labelled, Labelled | None]:
        """The rows to train on and the rows to stop by."""
        parts = [*task.sources, *([task.labelled] if task.labelled else [])]
        return Labelled(np.concatenate([p.x for p in parts]), np.concatenate([p.y for p in parts])), task.validation

    def fit(self, task: Task, seed: int) -> None:
        training, validation = self.training_rows(task)
        s = self.settings
        leaf = min(20, max(1, len(training.y) // 50)) if s.min_data_in_leaf == "scaled" else s.min_data_in_leaf
        parameters = {
            "objective": "multiclass", "num_class": task.classes, "learning_rate": s.learning_rate,
            "num_leaves": s.num_leaves, "feature_fraction": s.feature_fraction, "bagging_fraction": s.bagging_fraction,
            "bagging_freq": s.bagging_freq, "min_data_in_leaf": leaf, "min_data_in_bin": min(3, leaf), "metric": "None",
            "seed": seed, "num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1,
        }  # fmt: skip
        assert validation is not None
        self.booster = lightgbm.train(
            parameters,
            lightgbm.Dataset(training.x, training.y),
            s.max_rounds,
            valid_sets=[lightgbm.Dataset(validation.x, validation.y)],
            feval=lambda p, _: ("macro_f1", macro_f1(validation.y, p.argmax(1), task.classes), True),
            callbacks=[lightgbm.early_stopping(s.early_stopping, verbose=False)],
        )
        self.steps = self.booster.num_trees()
        self.notes = {"kept_round": self.booster.best_iteration}

    def predict_proba(self, x: Features) -> Probabilities:
        return np.asarray(self.booster.predict(x, num_threads=1))
