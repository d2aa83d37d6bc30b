import io
import json
import os
from pathlib import Path

import pytest
from django.core.management import call_command
from django.test import Client
from hypothesis import settings as hypothesis_settings

from tests import build

hypothesis_settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
hypothesis_settings.load_profile("quick")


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


@pytest.fixture
def project(db):
    """An empty project, "birds", whose manager is "manager"."""
    return build.project("birds")


@pytest.fixture
def as_role(project):
    """A signed-in client for the member of that name, who is added if new. Its `member` is their membership."""

    def sign_in(role, name=None):
        client = Client()
        client.member = build.member(project, role, name)
        client.force_login(client.member.user)
        return client

    return sign_in


@pytest.fixture
def manager(as_role):
    return as_role("manager")


@pytest.fixture
def verifier(as_role):
    return as_role("verifier")


@pytest.fixture
def run_jobs(django_capture_on_commit_callbacks):
    """Jobs started inside `with run_jobs():` run when the block ends."""
    return lambda: django_capture_on_commit_callbacks(execute=True)


@pytest.fixture
def pamqa(db):
    """Run a command in this process, and return its JSON."""

    def run(*arguments):
        output = io.StringIO()
        call_command(*map(str, arguments), "--json", stdout=output, stderr=io.StringIO())
        return json.loads(output.getvalue())

    return run
