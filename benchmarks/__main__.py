"""nox -s bench -- BASELINE.py --data DIR [--part PART]..."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import hda_audit
from benchmarks.arrays import baseline_arrays
from benchmarks.commands import on_large_inputs, on_the_demo
from benchmarks.learners import compare_networks
from benchmarks.study import compare_study
from benchmarks.verification import verify_large
from hda_audit.runner.environment import hardware
from hda_audit.runner.prepare import Preparation
from hda_audit.runner.tables import StudyTables


def networks(options: argparse.Namespace, scratch: Path) -> None:
    request = hda_audit.dry_run("paper", contexts=["T3"], methods=["jstn"], seeds=1)
    prepared = Preparation(request.study, StudyTables(request.study, options.data)).context(request.study.context("T3"))
    np.savez(scratch / "arrays.npz", **baseline_arrays(prepared, request.runs[0]))
    for name, figures in compare_networks(options.baseline, scratch / "arrays.npz").items():
        print(f"{name:<6}" + "".join(f"{key} {value:<8.2f}" for key, value in figures.items()))


PARTS = {
    "networks": networks,
    "commands": lambda options, scratch: on_the_demo(options.data, scratch),
    "sizes": lambda options, scratch: on_large_inputs(scratch),
    "reading": lambda options, scratch: subprocess.run([sys.executable, "-m", "benchmarks.reading"], check=True),
    "verification": lambda options, scratch: verify_large(scratch),
    "study": lambda options, scratch: compare_study(
        options.baseline, options.data, scratch, options.keep or scratch / "study"
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s bench --")
    parser.add_argument("baseline", type=Path, help="the plain script to compare with")
    parser.add_argument("--data", type=Path, default=os.environ.get("HDA_AUDIT_DATA"), help="default: HDA_AUDIT_DATA")
    parser.add_argument("--part", action="append", choices=PARTS, help="default: all")
    parser.add_argument("--keep", type=Path, metavar="BUNDLE", help="a new folder in which to keep the study's bundle")
    options = parser.parse_args()
    parts = options.part or list(PARTS)
    if not options.baseline.is_file():
        parser.error(f"{options.baseline}: no such file")
    if not options.data and set(parts) - {"reading", "sizes", "verification"}:
        parser.error("give the folder of the real data sets with --data")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists, so the study would not be cold")
    print(f"{hardware()}, {os.cpu_count()} cores")
    for part in parts:
        print(f"\n{part}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["HDA_AUDIT_CACHE"] = str(Path(scratch, "cache"))
            PARTS[part](options, Path(scratch))


if __name__ == "__main__":
    main()
