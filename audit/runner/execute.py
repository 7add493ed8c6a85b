"""Hand runs to workers, and turn what comes back into records."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

import numpy as np

from hda_audit.evidence.columns import dump_predictions
from hda_audit.evidence.documents import sha256
from hda_audit.gates.subjects import StoredPredictions
from hda_audit.gates.table import failures_of
from hda_audit.runner import remote
from hda_audit.runner.asking import Inquiry, one_round, to_the_end
from hda_audit.runner.handout import Handout
from hda_audit.runner.jobs import TIME_LIMIT, Job, Learner, Recipe, Result
from hda_audit.runner.pool import Pool, is_lost, run_jobs, wait_for_any
from hda_audit.runner.prepare import Prepared
from hda_audit.schemas.errors import InputError
from hda_audit.schemas.findings import Finding
from hda_audit.schemas.model import json_digest
from hda_audit.schemas.records import Asked, Cell, Environment, Outcome, Provenance, RunRecord, RunSpec
from hda_audit.schemas.scores import Score
from hda_audit.schemas.study import Study


@dataclass(frozen=True)
class Finished:
    record: RunRecord
    predictions: bytes | None = None
    score: Score | None = None
    failures: tuple[Finding, ...] = ()  # of the gates on its predictions


@dataclass(frozen=True)
class Unfinished:
    spec: RunSpec
    cause: str


@dataclass(frozen=True)
class Execution:
    """Trains runs of one study on a pool of workers."""

    pool: Pool
    study: Study
    study_digest: str
    learners: Mapping[str, Learner]  # by their names in the study
    environment: Environment
    time_limit: float = TIME_LIMIT
    _stack_sizes: dict[str, Future[int]] = field(default_factory=dict, init=False)

    def load_methods(self, runs: Iterable[RunSpec]) -> None:
        """Have the workers start importing and building these runs' methods, while the caller prepares the data."""
        for cell in _by_cell(runs):
            self._stack_size(cell)

    def require_methods(self, runs: Iterable[RunSpec]) -> None:
        """Raise the error of any of these runs' methods that cannot be built."""
        for cell in _by_cell(runs):
            (loaded,) = wait_for_any(self.pool, [self._stack_size(cell)])
            if is_lost(self.pool, loaded):
                raise InputError(f"a worker died while loading method {cell.method}")
            loaded.result()

    def finish(
        self,
        runs: Sequence[RunSpec],
        contexts: Mapping[str, Prepared],
        nudge: int | None = None,
        asked: Mapping[RunSpec, Asked] | None = None,
    ) -> Iterator[Finished | Unfinished]:
        """Train `runs`, and give each as it ends. Those that differ only in their context's name are trained once.

        A `nudge` moves their inputs by a rounding error. A run in `asked` gets those labels, and asks for none.
        """
        asked = asked or {}
        equal: dict[Hashable, list[RunSpec]] = {}
        for spec in runs:
            equal.setdefault((contexts[spec.context].work_of(spec), asked.get(spec)), []).append(spec)
        copies = {first: others for first, *others in equal.values()}
        for spec, result, rows in self._train(list(copies), contexts, nudge, asked):
            yield self._record(contexts[spec.context], spec, result, rows)
            for copy in copies[spec]:
                yield self._record(contexts[copy.context], copy, replace(result, cpu_seconds=0.0), rows)

    def next_round(
        self, spec: RunSpec, prepared: Prepared, asked: Asked, nudge: int | None = None
    ) -> tuple[int, ...] | None:
        """The rows that a run asks for after the rounds `asked`. None if the round fails."""
        inquiry = Inquiry(spec, self._recipe(spec.cell), prepared.resolved, Handout(prepared, nudge), asked)
        one_round(self.pool, [inquiry])
        if inquiry.failure:
            return None
        return inquiry.asked[-1] if inquiry.asked != asked else ()

    def _train(
        self,
        runs: Sequence[RunSpec],
        contexts: Mapping[str, Prepared],
        nudge: int | None,
        asked: Mapping[RunSpec, Asked],
    ) -> Iterator[tuple[RunSpec, Result, Asked]]:
        active = {cell for cell in _by_cell(runs) if self._recipe(cell).active}
        drawn = [spec for spec in runs if spec.cell not in active]
        for job, results in run_jobs(self.pool, self._jobs(drawn, contexts, nudge)):
            for spec, result in zip(job.runs, results, strict=True):
                yield spec, result, ()
        for context in dict.fromkeys(spec.context for spec in runs if spec.cell in active):
            handout, resolved = Handout(contexts[context], nudge), contexts[context].resolved
            inquiries = [
                Inquiry(spec, self._recipe(spec.cell), resolved, handout, asked.get(spec, ()), stopped=spec in asked)
                for spec in runs
                if spec.cell in active and spec.context == context
            ]
            for inquiry, result in to_the_end(self.pool, inquiries):
                yield inquiry.spec, result, inquiry.asked

    def _recipe(self, cell: Cell) -> Recipe:
        entry = self.study.entries(self.study.context(cell.context))[cell.method]
        learner, settings = self.learners[entry.learner], self.study.settings_of(entry)
        return Recipe(
            learner, settings, entry.candidates(), self.environment, self.time_limit, entry.regime == "active"
        )

    def _stack_size(self, cell: Cell) -> Future[int]:
        """How many seeds the cell's method trains at once. A worker finds out, once for each learner and settings."""
        recipe = self._recipe(cell)
        key = json_digest([recipe.learner.digest, recipe.learner.target, recipe.all_settings(), recipe.active])
        if key not in self._stack_sizes:
            self._stack_sizes[key] = self.pool.submit(remote.stack_size, recipe)
        return self._stack_sizes[key]

    def _jobs(self, runs: Sequence[RunSpec], contexts: Mapping[str, Prepared], nudge: int | None) -> Iterator[Job]:
        # Large stacks cost least for each seed, but not if they leave a worker idle.
        stackable = sum(len(specs) for cell, specs in _by_cell(runs).items() if self._stack_size(cell).result() > 1)
        share = max(math.ceil(stackable / self.pool.workers()), 2)
        for context in dict.fromkeys(spec.context for spec in runs):
            prepared, cells = contexts[context], _by_cell(spec for spec in runs if spec.context == context)
            handout = Handout(prepared, nudge)
            for cell in sorted(cells, key=self._place_in_line):
                for stack in _stacks(cells[cell], min(self._stack_size(cell).result(), share)):
                    yield Job(
                        self._recipe(cell), handout.facts(stack[0]), handout.stack(stack), handout.scored(stack[0])
                    )

    def _place_in_line(self, cell: Cell) -> tuple[float, int]:
        """First what an answer rests on, by rising budget. Then long stacks, so that short jobs fill in at the end."""
        advice = self.study.advice
        is_way = advice and cell.method in (*advice.with_sources, *advice.without_sources)
        return (cell.labels or 0) if is_way else math.inf, -self._stack_size(cell).result()

    def _record(self, prepared: Prepared, spec: RunSpec, result: Result, asked: Asked) -> Finished | Unfinished:
        if result.unfinished:
            return Unfinished(spec, result.unfinished)
        resolved, scoring, recipe = prepared.resolved, prepared.scoring, self._recipe(spec.cell)
        entry, inputs = resolved.entry(spec), resolved.inputs(spec, asked)
        record = RunRecord(
            spec=spec,
            learner=entry.learner,
            regime=entry.regime,
            role=entry.role,
            settings=result.settings,
            classes=resolved.target.spec.classes,
            inputs={name: tuple(rows.record for rows in parts) for name, parts in inputs.items()},
            scored=resolved.scored_in(spec).record,
            support=resolved.support(spec),
            asked=asked,
            outcome=None,
            error=result.error,
            provenance=Provenance(
                study=self.study_digest,
                context=prepared.digest,
                learner=recipe.learner.digest,
                learner_version=recipe.learner.version,
                environment=recipe.environment,
                hardware=result.hardware,
                cpu_seconds=round(result.cpu_seconds, 3),
                confinement=result.confinement,
            ),
        )
        if not result.predictions:
            return Finished(record)
        stored, tally = dump_predictions(result.predictions), scoring.tally(spec, result.predictions, asked)
        outcome = Outcome(
            predictions=sha256(stored),
            metrics=tally.metrics(),
            validation=result.validation,
            batch_gap=result.batch_gap,
            steps=result.steps,
            notes=result.notes,
            trials=result.trials,
        )
        failures = failures_of(StoredPredictions(str(spec), result.predictions, scoring.predicted_vectors))
        record = record.model_copy(update={"outcome": outcome})
        return Finished(record, stored, scoring.score(spec, outcome, tally), tuple(failures))


def _by_cell(runs: Iterable[RunSpec]) -> dict[Cell, list[RunSpec]]:
    cells: dict[Cell, list[RunSpec]] = {}
    for spec in runs:
        cells.setdefault(spec.cell, []).append(spec)
    return cells


def _stacks(runs: list[RunSpec], size: int) -> list[list[RunSpec]]:
    """A cell's runs in stacks of about equal size."""
    stacks = np.array_split(range(len(runs)), math.ceil(len(runs) / size))
    return [[runs[position] for position in stack] for stack in stacks]
