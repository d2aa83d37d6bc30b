import pytest


@pytest.fixture
def imported(project, pamqa, tmp_path):
    """Import a path, or text saved under `name`, by the command."""

    def run(source, *options, kind="tags", name="table.csv", into="birds"):
        if isinstance(source, str):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(source, encoding="utf-8")
            source = tmp_path / name
        return pamqa("import", kind, into, source, *options)

    return run


@pytest.fixture
def exported(pamqa, tmp_path):
    def run(export_format, *options, slug="birds"):
        path = tmp_path / f"{slug}-{export_format}.csv"
        pamqa("export", slug, "--format", export_format, "--output", path, *options)
        return path

    return run
