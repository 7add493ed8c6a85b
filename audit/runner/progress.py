"""How far a study is, and how long the rest may take."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from schemas.records import RunRecord, RunSpec


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    seconds_left: float | None


class Tracker:
    """Methods differ a hundredfold in cost, so each one's remaining runs are priced at its own mean so far."""

    def __init__(self, runs: Sequence[RunSpec], workers: int, report: Callable[[Progress], None] | None) -> None:
        self._planned = Counter(spec.method for spec in runs)
        self._seconds: dict[str, list[float]] = {}
        self._report, self._workers = report or (lambda _: None), workers
        if runs:
            self._report(Progress(0, len(runs), None))

    def advance(self, record: RunRecord) -> None:
        self._seconds.setdefault(record.spec.method, []).append(record.provenance.cpu_seconds)
        means = {method: sum(seconds) / len(seconds) for method, seconds in self._seconds.items()}
        # A method with no finished run is most likely a slow one.
        left = sum(
            (count - len(self._seconds.get(method, ()))) * means.get(method, max(means.values()))
            for method, count in self._planned.items()
        )
        done = sum(map(len, self._seconds.values()))
        self._report(Progress(done, self._planned.total(), left / self._workers))
