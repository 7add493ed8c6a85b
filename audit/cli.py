"""Arguments in, one library call, result out."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import audit
from schemas.errors import AuditError

EXIT_CODES = """exit codes: 0 accepted; 1 rejected or inconsistent; 2 bad usage or input;
3 nothing wrong found, but the signer is unknown or planned runs are unfinished"""
Output = tuple[str, int]


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    from audit.report.terminal import printable

    stream = sys.stderr
    command: Callable[..., Output] = options.pop("command")
    try:
        text, code = command(**options)
        stream = sys.stdout
    except AuditError as error:
        text, code = f"hda-audit: {error}", 2
    except OSError as error:
        text, code = f"hda-audit: {f'{error.filename}: {error.strerror}' if error.filename else error}", 2
    except KeyboardInterrupt:
        text, code = "hda-audit: interrupted; finished runs are kept, and the same command resumes", 3
    try:
        encoding = stream.encoding or "utf-8"
        print(printable(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return code


def _data(folder: Path, as_json: bool) -> Output:
    from audit.report.inventory import show_inventory

    found = audit.inventory(folder)
    return _json(found.model_dump(mode="json")) if as_json else show_inventory(found), found.exit_code


def _run(study: str, dry_run: bool, **options: Any) -> Output:
    from audit.report.terminal import progress_bar, show_plan, show_run

    if dry_run:
        narrowing = {key: options[key] for key in ("contexts", "methods", "ratios", "seeds")}
        return show_plan(audit.dry_run(study, **narrowing)), 0
    with progress_bar() as progress:
        summary = audit.run(study, progress=progress, **options)
    return show_run(summary), summary.exit_code


def _reproduce(**options: Any) -> Output:
    from audit.report.summary import show_tables
    from audit.report.terminal import progress_bar, show_run, show_verification

    with progress_bar() as progress:
        done = audit.reproduce(progress=progress, **options)
    verification = done.verification
    tables = [show_tables(verification.scores)] if verification.scores else []
    parts = [show_run(done.summary), show_verification(verification), *tables, f"Report: {done.report}"]
    return "\n\n".join(parts), verification.exit_code


def _verify(as_json: bool, **options: Any) -> Output:
    from audit.report.terminal import show_verification

    verification = audit.verify(**options)
    return _json(verification.as_json()) if as_json else show_verification(verification), verification.exit_code


def _report(bundle: Path, out: Path, trust: list[Path]) -> Output:
    from audit.report.terminal import show_verification

    verification = audit.verify(bundle, trust)
    page = audit.write_report(verification, out)
    return f"{show_verification(verification)}\n\nReport: {page}", verification.exit_code


def _paper(tables: Path | None, as_json: bool) -> Output:
    from audit.report.paper import show_paper

    result = audit.check_paper(tables)
    return _json(result.model_dump(mode="json")) if as_json else show_paper(result), result.exit_code


def _init(**options: Any) -> Output:
    from audit.report.inventory import show_init

    return show_init(audit.init_study(**options)), 0


def _json(value: object) -> str:
    return json.dumps(value, indent=1)


def _replay_count(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hda-audit", description=(audit.__doc__ or "").split(".")[0], epilog=EXIT_CODES
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Any, summary: str, as_json: bool = False) -> Any:
        sub = commands.add_parser(function.__name__.lstrip("_"), help=summary, description=summary, epilog=EXIT_CODES)
        sub.set_defaults(command=function)
        if as_json:
            sub.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")
        return sub.add_argument

    add = command(_data, "say which data sets a folder holds, and what is missing", as_json=True)
    add("folder", type=Path, metavar="DIR")

    add = command(_run, "run a study into a signed bundle, or resume it")
    add("study", metavar="STUDY", help="demo, paper, ton-iot, jstn-paper or a TOML file")
    _add_run_options(add)
    add("--dry-run", action="store_true", help="list the runs and their count; needs no data")

    add = command(_verify, "accept or reject a bundle", as_json=True)
    _add_bundle_options(add)
    add("--data", type=Path, metavar="DIR", help="also rebuild splits, labels and encoders from your own files")
    add("--replay", type=_replay_count, metavar="N|all", help="also train this many randomly picked runs again")
    add("--study", metavar="STUDY", help="the study that the bundle must be; permits evaluating its manifests")
    add("--method", dest="methods", action="append", default=[], metavar="M", help="code that --replay may execute")
    add("--jobs", type=int, metavar="N", help="worker processes for --replay")

    add = command(_report, "verify a bundle, and write its tables, figures and index.html")
    _add_bundle_options(add)
    add("--out", type=Path, required=True, metavar="DIR")

    add = command(_paper, "check whether printed tables can be true", as_json=True)
    add("--tables", type=Path, metavar="DIR", help="another manuscript's tables (default: the benchmark paper's)")

    add = command(_init, "write a study for your own tables")
    add("--target", type=Path, required=True, metavar="FILE", help="your labelled data")
    add("--source", dest="sources", type=Path, required=True, action="extend", nargs="+", metavar="FILE")
    add("--label", required=True, metavar="COLUMN")
    add("--source-label", metavar="COLUMN", help="if the sources call it something else")
    add("--unlabelled", type=Path, metavar="FILE", help="target rows that have no label")
    add("--out", type=Path, required=True, metavar="STUDY.toml")

    add = command(_reproduce, "run, verify and report in one go")
    add("study", nargs="?", metavar="STUDY", help="default: paper with --data, else demo")
    _add_run_options(add)
    return parser


def _add_run_options(add: Any) -> None:
    add("--data", type=Path, metavar="DIR", help="the folder that holds the data sets, at any depth")
    add("--out", type=Path, metavar="BUNDLE", help="default: a folder under evidence/")
    add("--context", dest="contexts", action="append", default=[], metavar="C", help="run only these contexts")
    add("--method", dest="methods", action="append", default=[], metavar="M", help="only these; also file.py:Class")
    add("--ratio", dest="ratios", action="append", default=[], metavar="1:10", help="only these ratios or label counts")
    add("--seeds", type=int, metavar="N", help="only the first N seeds")
    add("--jobs", type=int, metavar="N", help="worker processes (default: one a core)")
    add("--key", type=Path, metavar="FILE", help="an Ed25519 private key (default: your own, made on first use)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="where the stacked networks train")


def _add_bundle_options(add: Any) -> None:
    add("bundle", type=Path, metavar="BUNDLE", help="a folder or a zip")
    add("--trust", type=Path, action="append", default=[], metavar="PUBLIC_KEY", help="a file of signers that you know")
