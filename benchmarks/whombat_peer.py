"""A Whombat 0.9 server on loopback, for the benchmarks that run beside it.

Install it apart (`python3.12 -m venv DIR && DIR/bin/pip install "whombat==0.9.*"`), and pass DIR/bin/python.
"""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import requests

PATIENCE_S = 300


class Whombat:
    """Signed in as the first user. Paths are below /api/v1."""

    def __init__(self, url: str) -> None:
        self.url, self.session = url, requests.Session()
        account = {"username": "benchmark", "password": "benchmark", "email": "user@example.org", "name": "benchmark"}
        self.post("/users/first/", json=account)
        self.cookies = self.post("/auth/login", data=account).cookies.get_dict()
        self.session.cookies.update(self.cookies)

    def get(self, path: str, **options: Any) -> requests.Response:
        return self._checked(self.session.get(f"{self.url}/api/v1{path}", timeout=PATIENCE_S, **options))

    def post(self, path: str, **options: Any) -> requests.Response:
        return self._checked(self.session.post(f"{self.url}/api/v1{path}", timeout=PATIENCE_S, **options))

    def register(self, folder: Path) -> dict[str, Any]:
        """Make a dataset of a folder below the server's audio folder."""
        return self.post("/datasets/", json={"name": folder.name, "audio_dir": str(folder)}).json()

    def recordings(self) -> dict[str, str]:
        """Each recording's UUID, by its file's name."""
        found = self.get("/recordings/", params={"limit": -1}).json()["items"]
        return {Path(recording["path"]).name: recording["uuid"] for recording in found}

    @staticmethod
    def _checked(response: requests.Response) -> requests.Response:
        if not response.ok:
            raise RuntimeError(f"Whombat answered {response.status_code}: {response.text[:500]}")
        return response


@contextmanager
def whombat(python: str, audio_folder: Path) -> Iterator[Whombat]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"AUDIO_DIR": audio_folder, "HOST": "127.0.0.1", "DOMAIN": "127.0.0.1", "PORT": port}
    settings |= {"OPEN_ON_STARTUP": "false", "LOG_TO_FILE": "false", "LOG_LEVEL": "error"}
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {f"WHOMBAT_{name}": str(value) for name, value in settings.items()}
        environment |= {"WHOMBAT_DATA_DIR": home, "HOME": home}
        server = subprocess.Popen(
            [python, "-m", "whombat"], env=environment, cwd=home, stdout=subprocess.DEVNULL, start_new_session=True
        )
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield Whombat(f"http://127.0.0.1:{port}")
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # It has a pool of processes of its own.
            server.wait()
