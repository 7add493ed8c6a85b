"""The real T1 to T4 study, cold and with every gate on, beside the plain baseline on the same arrays."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

import numpy as np

import hda_audit
from benchmarks.arrays import baseline_arrays
from benchmarks.measure import HDA_AUDIT, timed
from hda_audit.evidence.bundle import Bundle
from hda_audit.methods.coral import recolouring
from hda_audit.runner.prepare import Preparation
from hda_audit.runner.tables import StudyTables
from hda_audit.schemas.records import RunSpec

CONTEXTS = ("T1", "T2", "T3", "T4")
CORES = 2


def baseline_runs(baseline: Path, data: Path, scratch: Path, seeds: int = 2) -> dict[RunSpec, dict[str, float]]:
    """What the baseline prints for each run of the first seeds. It pays for no reading, splitting or start-up."""
    request = hda_audit.dry_run("paper", contexts=CONTEXTS, seeds=seeds)
    preparation = Preparation(request.study, StudyTables(request.study, data))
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
    replay = timed(HDA_AUDIT, "verify", out, "--data", data, "--replay", "--jobs", CORES)
    print(f"{'verify --replay':<28}{replay}: {cold.wall / replay.wall:.2f} times faster than the study")
    with Bundle(out) as bundle:
        records = [bundle.run(spec) for spec in bundle.plan().runs]
    for method in dict.fromkeys(spec.method for spec in plain):
        ours = [record for record in records if record.spec.method == method]
        theirs = [line for spec, line in plain.items() if spec.method == method]
        shared = [record for record in ours if record.spec in plain]
        if "steps" in theirs[0]:  # a network, whose time includes that of stopped seeds in its stack
            unit, work = "ms a step", (sum(r.outcome.steps for r in ours) / 1e3, sum(t["steps"] for t in theirs) / 1e3)
        else:  # the same seeds grow the same trees
            unit, work, ours = "s a run", (len(shared), len(theirs)), shared
        cost = sum(r.provenance.cpu_seconds for r in ours) / work[0], sum(t["cpu_s"] for t in theirs) / work[1]
        scores = fmean(r.outcome.metrics.macro_f1 for r in shared), fmean(t["macro_f1"] for t in theirs)
        print(
            f"{method:<12}{cost[0]:6.2f} against {cost[1]:5.2f} CPU {unit}: {cost[1] / cost[0]:.2f} times faster; "
            f"macro-F1 {scores[0]:.4f} against {scores[1]:.4f}"
        )
    estimate = sum(line["cpu_s"] for line in plain.values()) * len(records) / len(plain) / CORES
    print(
        f"baseline on {CORES} cores, from two seeds: {estimate:.0f} s; ours is {estimate / cold.wall:.2f} times faster"
    )
    # An upper bound for the gates, hashing and signing: it also has the reading, the imports and the transfers.
    training = sum(record.provenance.cpu_seconds for record in records)
    print(f"CPU outside fit and predict: {1 - training / cold.cpu:.1%}")
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    print(f"evidence: {size / len(records) / 1e6:.3f} MB a run")
