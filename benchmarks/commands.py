"""Each command as a user types it: on the demo, and on synthetic inputs of a usual size and of ten times that."""

from pathlib import Path

import numpy as np

from benchmarks.answers import clusters
from benchmarks.measure import HDA_AUDIT, timed

USUAL_ROWS, USUAL_TABLES = 200_000, 10
LABELLED_ROWS = 5000


def show(name: str, *arguments: object, code: int = 0) -> None:
    print(f"{name:<36}{timed(HDA_AUDIT, *arguments, code=code)}", flush=True)


def manuscript(tables: int, random: np.random.Generator) -> str:
    """LaTeX with twelve true rows of precision, recall and F1 in each table, and a page of text between tables."""
    lines = [r"\documentclass{article}", r"\begin{document}"]
    for table in range(tables):
        lines += ["Words stand between the tables. " * 100, rf"\begin{{table}}\caption{{Task {table}}}"]
        lines += [r"\begin{tabular}{lrrr}", r"Method & Precision & Recall & F1 \\"]
        for row, (precision, recall) in enumerate(random.uniform(60, 99, (12, 2))):
            f1 = 2 * precision * recall / (precision + recall)
            lines.append(rf"M{row} & {precision:.2f} & {recall:.2f} & {f1:.2f} \\")
        lines.append(r"\end{tabular}\end{table}")
    return "\n".join([*lines, r"\end{document}"])


def on_the_demo(data: Path, scratch: Path) -> None:
    bundle = scratch / "demo"
    show("--help", "--help")
    show("run paper --dry-run", "run", "paper", "--dry-run")
    show("paper", "paper", code=1)
    for when in ("first time", "again"):
        show(f"data, {when}", "data", data)
        show(f"run demo, {when}", "run", "demo", "--out", bundle)
    show("run demo --reuse", "run", "demo", "--out", scratch / "second", "--reuse", bundle)
    show("verify demo", "verify", bundle)
    show("report demo", "report", bundle, "--out", scratch / "report")
    show("pack demo", "pack", bundle, "--out", scratch / "demo.zip")


def on_large_inputs(scratch: Path) -> None:
    random = np.random.default_rng(0)
    centres = random.normal(size=(32, 16))
    source, labelled, rows, tex = (scratch / name for name in ("source.csv", "labelled.csv", "rows.csv", "paper.tex"))
    for path in (source, labelled):
        clusters(LABELLED_ROWS, centres, random).write_csv(path, float_precision=4)
    init, study = ["init", "--source", source, "--label", "kind"], scratch / "study.toml"
    show(f"init, {LABELLED_ROWS:,} rows", *init, "--target", labelled, "--out", study)
    for times in (1, 10):
        count, tables = USUAL_ROWS * times, USUAL_TABLES * times
        table = clusters(count, centres, random)
        table.write_csv(rows, float_precision=4)
        show(f"init, {count:,} rows", *init, "--target", rows, "--out", scratch / f"{times}.toml")
        table.drop("kind").write_csv(rows, float_precision=4)
        apply = ["apply", study, "--method", "ensemble", "--rows", rows, "--choose", 100]
        show(f"apply --choose, {count:,} rows", *apply, "--out", scratch / f"{times}.csv")
        tex.write_text(manuscript(tables, random))
        show(f"paper, {tables} tables", "paper", tex)
