import pytest
from django.utils import timezone

from tests.exams import papers


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    settings.PAMQA_HOME = tmp_path / "home"
    return settings.PAMQA_HOME


@pytest.fixture
def exam(project, tmp_path):
    """An open exam of five species. As many verified tags again are left over."""
    papers.verified_tags(project, tmp_path, papers.CODES * 2)
    return papers.opened(project)


@pytest.fixture
def candidate(as_role):
    return as_role("transcriber")


@pytest.fixture
def wait(monkeypatch):
    """Move the server's clock on."""

    def move(span):
        later = timezone.now() + span
        monkeypatch.setattr(timezone, "now", lambda: later)

    return move
