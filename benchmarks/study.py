"""The real T1 to T4 study, cold and with every gate on, beside the plain baseline on the same arrays."""

import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import audit
from audit.evidence.bundle import Bundle
from audit.runner.prepare import Preparation
from benchmarks.arrays import baseline_arrays
from benchmarks.measure import HDA_AUDIT, timed
from methods.coral import recolouring
from schemas.records import RunSpec

CONTEXTS = ("T1", "T2", "T3", "T4")
CORES = 2


def baseline_runs(baseline: Path, data: Path, scratch: Path, seeds: int = 2) -> dict[RunSpec, dict[str, float]]:
    """What the baseline prints for each run of the first seeds. It pays for no reading, splitting or start-up."""
    request = audit.dry_run("paper", contexts=CONTEXTS, seeds=seeds)
    preparation = Preparation(request.study, data)
    contexts = {name: preparation.context(request.study.context(name)) for name in CONTEXTS}

    def one(spec: RunSpec) -> dict[str, float]:
        arrays, archive = baseline_arrays(contexts[spec.context], spec), scratch / f"{spec.content_digest()}.npz"
        if spec.method == "coral":  # the script has only the learner, so it gets the aligned rows for free
            matrix = recolouring(arrays["labelled_x"], arrays["unlabelled_x"])
            arrays |= {name: (arrays[name] @ matrix).astype(np.float32) for name in ("labelled_x", "validation_x")}
        np.savez(archive, **arrays)
        learner = spec.method if spec.method in ("gga", "jstn") else "lightgbm"
        printed = subprocess.check_output([sys.executable, baseline, learner, archive, "--seeds", str(spec.seed)])
        archive.unlink()
        return json.loads(printed)

    with ThreadPoolExecutor(CORES) as threads:
        return dict(zip(request.runs, threads.map(one, request.runs), strict=True))


def compare_study(baseline: Path, data: Path, scratch: Path, out: Path) -> None:
    plain = baseline_runs(baseline, data, scratch)
    os.environ["HDA_AUDIT_CACHE"] = str(scratch / "cold")
    command = [HDA_AUDIT, "run", "paper", "--data", data, "--out", out, "--jobs", CORES]
    command += [f"--context={name}" for name in CONTEXTS]
    cold = timed(*command)
    print(f"{'400 runs, cold':<28}{cold}\n{'the same again':<28}{timed(*command)}")
    with Bundle(out) as bundle:
        records = [bundle.run(spec) for spec in bundle.plan().runs]
    ours, theirs = defaultdict(Counter), defaultdict(Counter)
    for record in records:
        ours[record.spec.method].update(runs=1, cpu=record.provenance.cpu_seconds, steps=record.outcome.steps)
    for spec, line in plain.items():
        theirs[spec.method].update(runs=1, cpu=line["cpu_s"], steps=line.get("steps") or line["trees"])
    print(f"{'':<12}{'CPU s a run':>22}{'steps or trees':>22}{'times faster':>22}")
    print(f"{'':<12}{'ours':>11}{'baseline':>11}{'ours':>11}{'baseline':>11}{'a run':>11}{'a step':>11}")
    for method in ours:
        cpu, steps = ([side[method][key] / side[method]["runs"] for side in (ours, theirs)] for key in ("cpu", "steps"))
        ratio = cpu[1] / cpu[0]
        figures = f"{cpu[0]:11.2f}{cpu[1]:11.2f}{steps[0]:11.0f}{steps[1]:11.0f}"
        print(f"{method:<12}{figures}{ratio:11.2f}{ratio * steps[0] / steps[1]:11.2f}")
    scores = {record.spec: record.outcome.metrics.macro_f1 for record in records}
    for method in ours:
        both = [(scores[spec], line["macro_f1"]) for spec, line in plain.items() if spec.method == method]
        print(f"{method:<12}macro-F1 on the baseline's seeds, ours and its: {np.mean(both, axis=0).round(4)}")
    estimate = sum(line["cpu_s"] for line in plain.values()) * len(records) / len(plain) / CORES
    print(
        f"baseline on {CORES} cores, from two seeds: {estimate:.0f} s; ours is {estimate / cold.wall:.2f} times faster"
    )
    # An upper bound for the gates, hashing and signing: it also has the reading, the imports and the transfers.
    training = sum(side["cpu"] for side in ours.values())
    print(f"CPU outside fit and predict: {1 - training / cold.cpu:.1%}")
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    print(f"evidence: {size / len(records) / 1e6:.3f} MB a run")
