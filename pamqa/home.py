"""The folder where an installation keeps its database, secret key, models and exports."""

import os
import secrets
from pathlib import Path

from platformdirs import user_data_path


def home_folder() -> Path:
    folder = Path(os.environ.get("PAMQA_HOME") or user_data_path("pamqa", appauthor=False)).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SystemExit(f"Cannot keep data in {folder}: {error.strerror}. Set PAMQA_HOME to another folder.") from None
    return folder


def secret_key(home: Path) -> str:
    """The installation's own key, made on first use and readable by its owner alone."""
    path = home / "secret-key"
    if not path.exists() or not path.stat().st_size:
        from filelock import FileLock

        with FileLock(home / "setup.lock"):
            path.touch(mode=0o600)
            if not path.read_text():
                path.write_text(secrets.token_urlsafe(50))
    return path.read_text().strip()
