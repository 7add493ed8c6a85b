"""Changes by someone without the key, and bundles built to harm their reader."""

import base64
import json
import os
import shutil
import stat
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hda_audit import verify
from hda_audit.evidence import attestation
from hda_audit.evidence.documents import sha256
from hda_audit.evidence.keys import signing_key
from hda_audit.schemas.errors import BundleError
from tests.forger import reseal

RUN = "runs/C2/gga/500/11"


def places(verification):
    return {(finding.check, finding.where, finding.found) for finding in verification.failures}


def zipped(folder):
    return shutil.make_archive(folder.with_name("submission"), "zip", folder.parent, folder.name)


@pytest.mark.parametrize(
    "name", ["plan.json", f"{RUN}/run.json", f"{RUN}/predictions.parquet", "contexts/C2/context.json"]
)
def test_changed_file_is_named(copy, name):
    with (copy / name).open("ab") as file:
        file.write(b" ")
    assert places(verify(copy)) == {("integrity", name, "changed")}


def test_missing_run_is_named(copy):
    shutil.rmtree(copy / RUN)
    verification = verify(copy)
    assert ("completeness", "C2 / gga / 1:10 / seed 11", "in the seal, but missing") in places(verification)
    assert verification.scores.withheld["C2", "gga", 500] == "seed 11 is missing"


def test_added_file_is_named(copy):
    (copy / "runs/notes.txt").write_text("trust me")
    assert places(verify(copy)) == {("integrity", "runs/notes.txt", "added")}


def test_litter_is_no_failure(copy):
    for name in (".DS_Store", "runs/Thumbs.db", "runs/C2/._gga", "__MACOSX/x/._plan.json"):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(b"\0")
    assert verify(copy).verdict == verify(zipped(copy)).verdict == "accepted"


def test_wrong_payload_type_is_named(copy):
    payload = base64.b64decode(json.loads((copy / "seal.json").read_text())["payload"])
    (copy / "seal.json").write_bytes(attestation.sign(signing_key(), payload, "text/plain"))
    assert places(verify(copy)) == {("signature", "seal.json", "payload type text/plain")}


def test_attestation_of_a_run_is_no_seal(copy):
    shutil.copy(copy / RUN / "run.json", copy / "seal.json")
    assert places(verify(copy)) == {("signature", "seal.json", "predicate type urn:hda-audit:run")}


def test_bundle_without_its_seal_is_unfinished_and_still_checked(copy):
    (copy / "seal.json").unlink()
    assert (verify(copy).verdict, verify(copy).exit_code) == ("unfinished", 3)
    shutil.copy(copy / "runs/C2/gga/500/17/predictions.parquet", copy / RUN)
    assert places(verify(copy)) == {("integrity", f"{RUN}/predictions.parquet", "changed")}


def test_empty_folder_never_passes(cli, tmp_path):
    assert cli("verify", tmp_path) == (2, f"hda-audit: {tmp_path}: not a bundle: it has no plan.json\n")


@settings(max_examples=120)
@given(data=st.data())
def test_damage_to_any_one_file_is_rejected(good, data):
    files = sorted(path for path in good.rglob("*") if path.is_file() and path.name != ".lock")
    kind = data.draw(st.sampled_from(sorted({path.name for path in files})))
    path = data.draw(st.sampled_from([path for path in files if path.name == kind]))
    original = path.read_bytes()
    at, extra = data.draw(st.integers(0, len(original) - 1)), data.draw(st.binary(min_size=1, max_size=8))
    flipped = bytes([original[at] ^ data.draw(st.integers(1, 255))])
    damages = [original[:at], original[:at] + extra + original[at:], original[:at] + flipped + original[at + 1 :]]
    # Without its seal, a bundle is merely unfinished.
    damaged = data.draw(st.sampled_from(damages + [None] * (kind != "seal.json")))
    try:
        path.unlink() if damaged is None else path.write_bytes(damaged)
        assert verify(good).verdict == "rejected"
    finally:
        path.write_bytes(original)


def test_link_is_refused(copy, tmp_path):
    (copy / RUN / "run.json").rename(tmp_path / "elsewhere")
    (copy / RUN / "run.json").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(BundleError, match=r"run\.json is a link"):
        verify(copy)


def test_pipe_is_refused(copy):
    os.mkfifo(copy / "pipe")
    with pytest.raises(BundleError, match="pipe is a link or a special file"):
        verify(copy)


@pytest.mark.parametrize(
    ("name", "mode", "size", "cause"),
    [
        ("../outside", stat.S_IFREG, 1, "leaves the bundle"),
        ("/outside", stat.S_IFREG, 1, "leaves the bundle"),
        ("copy\\..\\..\\outside", stat.S_IFREG, 1, "leaves the bundle"),
        ("copy/link", stat.S_IFLNK, 1, "is a link"),
        ("copy/big.parquet", stat.S_IFREG, 2**27, "expands to more than 20 times"),
    ],
)
def test_hostile_zip_is_refused(copy, name, mode, size, cause):
    with zipfile.ZipFile(path := zipped(copy), "a") as archive:
        member = zipfile.ZipInfo(name)
        member.external_attr = mode << 16
        archive.writestr(member, bytes(size), zipfile.ZIP_DEFLATED, 1)
    with pytest.raises(BundleError, match=cause):
        verify(path)


def test_parquet_that_expands_beyond_the_limit_is_refused(copy):
    table = copy / "contexts/C2/vectors.parquet"
    before, schema = sha256(table.read_bytes()), pq.read_schema(table)
    with pq.ParquetWriter(table, schema, compression="zstd") as writer:
        for _ in range(33):
            writer.write_table(pa.table([np.zeros(2**22, np.int32)], schema=schema))
    context = copy / "contexts/C2/context.json"
    context.write_text(context.read_text().replace(before, sha256(table.read_bytes())))
    with pytest.raises(BundleError, match="expands to more than 512 MiB"):
        verify(reseal(copy))


def test_deep_json_is_refused(copy):
    (copy / "seal.json").write_text("[" * 100_000)
    with pytest.raises(BundleError, match="nested more than 200 levels"):
        verify(copy)


def test_newer_format_is_refused(copy):
    (copy / "plan.json").write_text((copy / "plan.json").read_text().replace('"format": 2', '"format": 3', 1))
    with pytest.raises(BundleError, match="format version 3 is newer than version 2; upgrade"):
        verify(reseal(copy))


def test_text_of_a_bundle_cannot_steer_the_terminal(forger, cli):
    forger.edit(forger.spec("gga"), "learner", "x\x1b[2J\u202e\nACCEPTED  forged")
    code, printed = cli("verify", forger.sign_again())
    assert code == 1
    assert r"x\x1b[2J\u202e ACCEPTED forged" in printed
    assert not any(line.startswith("ACCEPTED") for line in printed.splitlines())
