"""Whatever a key holder writes into a record, the reviewer gets a verdict or a refusal, never a traceback."""

import json
from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from hda_audit import verify
from hda_audit.schemas.errors import AuditError
from tests.forger import Forger, failed_checks

ODD = [None, "", "x", "../x", -1, 0, 1, 3, 2**31, 2**35, 10**30, 0.999, 1e-9, True, [], {}, [0], ["x"], "1:1", "test"]


def small(good, folder):
    """One run of a study that goes by its own name, so that no edit is stopped by the shipped study."""
    forger = Forger(good, folder / "nonsense")
    spec = forger.spec("gga")
    forger.runs = {spec: forger.runs[spec]}
    forger.code = {}
    selection = forger.plan.selections[0].model_copy(update={"methods": ("gga",), "seeds": 1})
    for path, value in {"study.name": "own", "runs": (spec,), "selections": (selection,), "code": {}}.items():
        forger.edit("plan", path, value)
    return forger


def spoil(document, data):
    """Replace one value, at any depth."""
    parent = document
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        if not parent[key] or not isinstance(parent[key], dict | list) or data.draw(st.integers(0, 9)) == 9:
            parent[key] = data.draw(st.sampled_from(ODD))
            return document
        parent = parent[key]


def test_unspoilt_bundle_is_accepted(good, tmp_path):
    assert verify(small(good, tmp_path).sign_again()).verdict == "accepted"


@settings(max_examples=150)
@given(data=st.data())
def test_any_value_in_any_record(good, tmp_path_factory, data):
    forger = small(good, tmp_path_factory.getbasetemp())
    holders = [(vars(forger), "plan"), (vars(forger), "context"), (forger.runs, forger.spec("gga"))]
    holder, key = data.draw(st.sampled_from([*holders, (forger.domain_records, 0), (forger.domain_records, 1)]))
    with suppress(ValidationError):
        holder[key] = type(holder[key]).model_validate(spoil(json.loads(holder[key].model_dump_json()), data))
    with suppress(AuditError):
        verification = verify(forger.sign_again())
        assert (verification.verdict == "rejected") == bool(verification.failures)


@settings(max_examples=30)
@given(data=st.data())
def test_impossible_value_in_the_rows(good, tmp_path_factory, data):
    forger = small(good, tmp_path_factory.getbasetemp())
    arrays = {name: getattr(forger.target, name).copy() for name in ("ids", "labels", "times", "membership")}
    forger.vectors = forger.vectors.copy()
    name = data.draw(st.sampled_from(["labels", "membership", "vectors"]))
    array = arrays.get(name, forger.vectors)
    limits, too_large = np.iinfo(array.dtype), len(array) if name == "vectors" else 5
    outside = st.integers(limits.min, -1) | st.integers(too_large, limits.max)
    array[data.draw(st.integers(0, len(array) - 1))] = data.draw(outside)
    forger.domains[0] = type(forger.target)(forger.target.spec, **arrays)
    assert failed_checks(verify(forger.sign_again())) & {"label-contract", "split", "test-identity", "record"}
