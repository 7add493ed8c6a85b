"""A bundle of the paper's full size, on a synthetic stand-in, verified and reported."""

from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.measure import HDA_AUDIT, timed
from hda_audit.data.synthetic.stand_in import write_stand_in
from hda_audit.studies import load_study

NOISE = f"{Path(__file__).with_name('noise_method.py')}:Noise"
ROWS = {"ton-iot": 345_000, "cicids2017": 200_000, "unsw-nb15": 200_000, "nsl-kdd": 150_000}


def verify_large(scratch: Path) -> None:
    """8 contexts of 200,000 test rows, with 5 methods, 2 budgets and 25 seeds: 2,000 runs.

    The target is the flow stand-in, whose rows nearly all differ. Packets repeat, and would make this too easy.
    """
    write_stand_in(scratch / "data", ROWS, seed=5)
    contexts = [c for c in load_study("paper").contexts if c.target == "edge-iiotset"]
    text = f'extends = "paper"\nseeds = {list(range(25))}\ngroups = []\n'
    text += "splits.ton-iot = { test = 200_000, unlabelled = 100_000, reserve = 40_000 }\n"
    for c in contexts:
        text += f'[[contexts]]\nid = "{c.id}"\nsources = {list(c.sources)}\ntarget = "ton-iot"\n'
        text += 'contract = "intersection"\nbudgets = ["1:50", "1:10"]\n'
    for name, role in {"target-only": "anchor", "a": "primary", "b": "control", "c": "control", "d": "control"}.items():
        text += f'[[methods]]\nid = "{name}"\nlearner = \'{NOISE}\'\nregime = "target-only"\nrole = "{role}"\n'
        text += 'partitions = ["labelled", "validation"]\n'
    text += '[[comparisons]]\nmethod = "a"\nreference = "target-only"\nfamily = "all"\n'
    (scratch / "large.toml").write_text(text)
    for name, seeds in (("240 runs", 3), ("2,000 runs", 25)):
        bundle = scratch / "large"
        timed(HDA_AUDIT, "run", scratch / "large.toml", "--data", scratch / "data", "--out", bundle, "--seeds", seeds)
        print(f"{f'verify, {name}':<28}{timed(HDA_AUDIT, 'verify', bundle)}")
        print(f"{f'report, {name}':<28}{timed(HDA_AUDIT, 'report', bundle, '--out', scratch / 'report')}", flush=True)
        print(f"{f'pack, {name}':<28}{timed(HDA_AUDIT, 'pack', bundle, '--out', scratch / f'{seeds}.zip')}")
    vectors = pq.read_metadata(next(bundle.rglob("predictions.parquet"))).num_rows
    print(f"a run predicts {vectors:,} distinct vectors")
