"""Runs and verdicts as plain text."""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from schemas.findings import GATES, Finding

if TYPE_CHECKING:
    from audit.runner.progress import Progress
    from audit.runner.request import Request
    from audit.runner.run import RunSummary
    from schemas.scores import Verification

SHOWN = 5  # places of one cause
LOG_SECONDS = 20


def show_plan(request: Request) -> str:
    runs, study = request.runs, request.study
    anchors = sum(study.entries(study.context(run.context))[run.method].role == "anchor" for run in runs)
    title = _title(study.name, request.narrowed, study.stand_in is not None)
    return "\n".join(
        [*map(str, runs), title, f"{len(runs) - anchors} of methods, {anchors} of anchors: {len(runs)} runs"]
    )


def show_run(summary: RunSummary) -> str:
    state = "INADMISSIBLE" if summary.failures else "UNFINISHED" if summary.unfinished else "SEALED"
    planned, done = len(summary.planned), len(summary.planned) - summary.unfinished
    lines = [
        f"{state}  {summary.bundle}   {_title(summary.study.name, summary.narrowed, summary.synthetic)}",
        f"{done} of {planned} planned runs present: {summary.trained} made now, {len(summary.errors)} failed",
    ]
    if summary.unfinished:
        lines.append("A worker died, or an earlier command planned more: run that command again to resume.")
    lines += [f"\nNot run: {', '.join(contexts)}\n  {message}" for message, contexts in summary.missing.items()]
    methods, matched = {run.method for run in summary.planned}, summary.study.anchors.matched
    if matched not in methods and any(
        c.method in methods and c.reference == matched for c in summary.study.comparisons
    ):
        lines.append(f"\nNothing to compare with yet: run again with --method {matched} added.")
    by_error = defaultdict(list)
    for spec, error in summary.errors.items():
        by_error[error].append(str(spec))
    lines += [f"\nFAILED {_some(places)}\n{error.rstrip()}" for error, places in list(by_error.items())[:SHOWN]]
    return "\n".join([*lines, *_failures(summary.failures)])


def show_verification(verification: Verification) -> str:
    """The verdict, then the counts, then failures grouped by cause."""
    scores, runs = verification.scores, verification.runs
    lines = [f"{verification.verdict.upper()}  {_line(verification.bundle)}"]
    if scores:
        lines[0] += f"   {_title(scores.study.name, scores.narrowed, scores.synthetic)}"
        counts = f"{runs.admissible} admissible, {runs.inadmissible} inadmissible, {runs.failed} failed"
        lines.append(f"{runs.present} of {runs.planned} planned runs present: {counts}")
    rows = defaultdict(list)
    for finding in verification.findings:
        rows["admissibility" if finding.check in GATES else finding.check].append(finding)
    lines.append("")
    for check, findings in rows.items():
        failed = [finding for finding in findings if finding.status == "fail"]
        status, detail = ("FAIL", _some(f.where for f in failed)) if failed else (findings[0].status, findings[0].found)
        if check == "admissibility" and not failed and scores:
            detail = f"{len(GATES)} gates {detail}"
        lines.append(f"  {check.capitalize():<15}{status:<13}{_line(detail)}")
    lines += _failures(verification.failures)
    if scores and scores.withheld:
        lines.append(f"\n{len(scores.withheld)} cell(s) withheld")
        for cell, reason in list(scores.withheld.items())[:SHOWN]:
            budget = f" / {cell.labels} labels" if cell.labels else ""
            lines.append(f"  {cell.context} / {cell.method}{budget}: {_line(reason)}")
    return "\n".join(lines)


def printable(text: str) -> str:
    """Without escape sequences or direction marks: a file's text must not steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """On standard error: a bar in a terminal, and elsewhere a line now and then."""
    from rich import progress as rich
    from rich.console import Console

    columns = rich.BarColumn(), rich.TimeElapsedColumn(), rich.TextColumn("{task.description}")
    bar = rich.Progress(*columns, console=Console(stderr=True), disable=not sys.stderr.isatty(), transient=True)
    task, logged = bar.add_task("preparing the data", total=None), time.monotonic()

    def update(progress: Progress) -> None:
        nonlocal logged
        text = f"{progress.done} of {progress.total} runs"
        if progress.seconds_left is not None:
            text += f", about {timedelta(seconds=round(progress.seconds_left))} left"
        bar.update(task, completed=progress.done, total=progress.total, description=text)
        if bar.disable and time.monotonic() - logged > LOG_SECONDS:
            logged = time.monotonic()
            print(text, file=sys.stderr, flush=True)

    with bar:
        yield update


def _title(study: str, narrowed: str, synthetic: bool) -> str:
    return ", ".join(filter(None, (f"study {study}", "synthetic data" if synthetic else "", _line(narrowed))))


def _failures(failures: Iterable[Finding]) -> list[str]:
    causes = defaultdict(list)
    for finding in failures:
        causes[finding.check, finding.expected, finding.found, finding.remedy].append(finding.where)
    lines = []
    for (check, expected, found, remedy), places in list(causes.items())[: 4 * SHOWN]:
        lines += [f"\nFAIL {check}   {_some(places)}", f"  expected  {_line(expected)}", f"  found     {_line(found)}"]
        lines += [f"  to do     {remedy}"] if remedy else []
    if len(causes) > 4 * SHOWN:
        lines.append(f"\n{len(causes) - 4 * SHOWN} more causes; verify --json lists all")
    return lines


def _some(places: Iterable[str]) -> str:
    names = list(dict.fromkeys(places))
    return _line("; ".join(names[:SHOWN])) + (f"; and {len(names) - SHOWN} more" if len(names) > SHOWN else "")


def _line(text: str) -> str:
    """A bundle's text must not start a line of its own, where it could pass for a verdict."""
    return " ".join(text.split())[:600]
