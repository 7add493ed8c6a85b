import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--bundle", type=Path, help="re-derive the tables of this bundle instead of the reference bundle")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep the user's own cache and signing key out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HDA_AUDIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HDA_AUDIT_CONFIG", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("HDA_AUDIT_DATA")):
        pytest.skip("needs the real data sets: set HDA_AUDIT_DATA to their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def real_samples(real_data):
    if not (folder := real_data.parent / "samples").is_dir():
        pytest.skip("needs a folder of real samples beside HDA_AUDIT_DATA")
    return folder
