import pytest


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Save text or bytes as a file. Module-wide, so that property tests can use it."""
    folder = tmp_path_factory.mktemp("tables")

    def save(content, name="table.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save
