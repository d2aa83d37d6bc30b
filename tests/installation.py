"""A real installation in a folder of its own: the `pamqa` command, its server and its worker, as processes."""

import csv
import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(0.05)
    return result


class Installation:
    def __init__(self, home, program=(sys.executable, str(CHECKOUT / "manage.py")), **environment):
        self.home, self.program, self.port = Path(home), list(program), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        inherited = {k: v for k, v in os.environ.items() if k not in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL")}
        self.environment = inherited | {"PAMQA_HOME": str(home)} | environment
        self.home.mkdir(parents=True, exist_ok=True)
        self.log, self.server = self.home / "server.log", None

    def spawn(self, *arguments, **options):
        command = [*self.program, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, cwd=self.home, text=True, **options)

    def __call__(self, *arguments):
        """Run a command, and return its JSON."""
        process = self.spawn(*arguments, "--json", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        return json.loads(output)

    def table(self, slug, export_format):
        path = self.home / f"{export_format}.csv"
        self("export", slug, "--format", export_format, "--output", path)
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def start(self, *options, demo=True):
        """Start the server, and return what it printed."""
        if not demo:
            (self.home / "demo-added").touch()
        with self.log.open("w") as log:
            self.server = self.spawn("serve", "--port", self.port, *options, stdout=log, stderr=subprocess.STDOUT)
        wait_until(lambda: "Ctrl+C" in self.log.read_text() or self.server.poll() is not None, 120)
        assert self.server.poll() is None, self.log.read_text()
        return self.log.read_text()

    def stop(self):
        if self.server:
            self.server.kill()
            self.server.wait()

    def link(self, name, *options):
        """A sign-in link for that person, who is added if new."""
        return re.sub(r"^https?://[^/]+", self.url, self("user", "add", name, *options)["link"])

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
