import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


def folder_from(variable, holding):
    folder = os.environ.get(variable)
    if not folder or not Path(folder).is_dir():
        pytest.skip(f"Set {variable} to a folder that holds {holding}.")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def reference():
    return folder_from("PAMQA_REFERENCE_DATA", "data/, oracles/ and papers/")


@pytest.fixture(scope="session")
def birdnet_folder():
    return folder_from("PAMQA_TEST_BIRDNET", "the BirdNET v2.4 weights")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip under CI. {report.longrepr[-1]}"
    return report
