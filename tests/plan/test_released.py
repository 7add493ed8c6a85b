"""Bundles are checked against the shipped study that they name, so a released one must never change."""

import shutil
from pathlib import Path

import pytest

import hda_audit
from hda_audit.data.manifests import shipped_dataset
from hda_audit.manifests import DATASETS, STUDIES
from hda_audit.studies import load_study

ROOT = Path(__file__).parents[2]
# To change one of these, ship a new version of it. A version is added here when it is released.
RELEASED_STUDIES = {
    "demo-v1": "c649e7098621e10f",
    "jstn-paper-v1": "6de5b58b0592e899",
    "paper-v1": "b8d37ce1e2dff94a",
    "ton-iot-v1": "6d820d20b30a0893",
    "demo-v2": "2e6cb6d2a76a8e13",
    "jstn-paper-v2": "1e185120462838bb",
    "office-caltech-v1": "b1da7cc93d1e66f9",
    "paper-v2": "05fc0b8cc8e60f2f",
    "ton-iot-v2": "a7d0751c65f6c381",
}
RELEASED_DATASETS = {
    "bot-iot-v1": "83992fc046ff22e6",
    "cicids2017-v1": "0948461c4fee1f83",
    "cicids2017-corrected-v1": "2c2bb3739fdc811e",
    "edge-iiotset-v1": "323aec138db76362",
    "nsl-kdd-v1": "cb577da1608a36b5",
    "ton-iot-v1": "f9724f7dae9648c3",
    "ton-iot-fridge-v1": "ef97b9d01d088727",
    "ton-iot-gps-v1": "376f6c18f7f7e924",
    "ton-iot-modbus-v1": "44ce48537540bf2d",
    "ton-iot-weather-v1": "93fbf9220a194a03",
    "unsw-nb15-v1": "3439571fd7eaa9c4",
    "zeek-conn-v1": "b52b1ed947d1e4e1",
    "amazon-surf-v1": "e1c0aac651d388b3",
    "argus-v1": "8fbd988d980d4185",
    "caltech-surf-v1": "1ec719a00c1a44e0",
    "cicflowmeter-v1": "dff1aa2b2afc5bfc",
    "cicids2017-corrected-v2": "94b8b67bb858be56",
    "cicids2017-v2": "eb0bc95c73484d5a",
    "edge-iiotset-v2": "5a62c2f2591f0937",
    "netflow-v1": "64bc4ec0ffa6942b",
    "nsl-kdd-v2": "27e246426d5c91f1",
    "suricata-v1": "712199b1edc08828",
    "ton-iot-v2": "9ad1e5d18c3f54f3",
    "unsw-nb15-v2": "9ecfa0960d3de71c",
    "webcam-decaf-v1": "061446662f884280",
    "zeek-conn-v2": "262550643cc2a52d",
}


@pytest.mark.parametrize("name", RELEASED_STUDIES)
def test_a_released_study_is_as_it_was_released(name):
    assert load_study(name).content_digest()[:16] == RELEASED_STUDIES[name]


@pytest.mark.parametrize("name", RELEASED_DATASETS)
def test_a_released_manifest_is_as_it_was_released(name):
    assert shipped_dataset(name).content_digest()[:16] == RELEASED_DATASETS[name]


def test_a_new_version_of_every_manifest_changes_no_shipped_study(tmp_path, monkeypatch):
    names = [path.stem for path in STUDIES.folder.glob("*.toml")]
    before = [load_study(name) for name in names]
    folder = shutil.copytree(DATASETS.folder, tmp_path / "datasets")
    for name in DATASETS.versions():
        shutil.copy(DATASETS.find(name), folder / f"{name}-v99.toml")
    monkeypatch.setattr(DATASETS, "folder", folder)
    assert shipped_dataset("ton-iot").version == 99
    assert [load_study(name) for name in names] == before


def test_study_file_of_the_first_format_still_means_the_same_study():
    verification = hda_audit.verify(ROOT / "evidence/reference-v1.zip", study=ROOT / "tests/reference-v1.toml")
    assert not verification.failures
