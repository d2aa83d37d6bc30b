"""The commands of docker-compose.yml, against real PostgreSQL and Redis that the test starts on loopback."""

import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests

from tests import build
from tests.installation import Installation, free_port, wait_until


@pytest.fixture
def services():
    initdb = shutil.which("initdb") or next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)
    if not initdb or not shutil.which("redis-server"):
        pytest.skip("PostgreSQL and Redis are not both installed.")
    tools, database_port, redis_port = Path(initdb).resolve().parent, free_port(), free_port()
    # PostgreSQL will not run as root.
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        if owner:
            shutil.chown(folder, "postgres")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
        subprocess.run([initdb, "-D", folder, "-U", "pamqa", "-E", "UTF8", "--no-sync"], check=True, **owner, **quiet)
        database = [tools / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", str(database_port), "-k", folder, "-F"]
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(redis_port), "--save", ""]
        for process in (subprocess.Popen(database, **owner, **quiet), subprocess.Popen(redis, **quiet)):
            stack.enter_context(process)
            stack.callback(process.terminate)
        ready = [tools / "pg_isready", "-h", "127.0.0.1", "-p", str(database_port)]
        wait_until(lambda: subprocess.run(ready, check=False, **quiet).returncode == 0)
        yield {
            "DATABASE_URL": f"postgres://pamqa@127.0.0.1:{database_port}/postgres",
            "REDIS_URL": f"redis://127.0.0.1:{redis_port}/0",
        }


def test_four_verifiers_share_a_queue_and_a_separate_worker_refits(services, tmp_path):
    rows = [{"recording": f"R{n % 9}.wav", "start_s": n, "species": ["OVEN", "CHSP"][n % 2]} for n in range(120)]
    with Installation(tmp_path / "home", **services) as pamqa, ExitStack() as stack:
        pamqa("project", "create", "birds")
        pamqa("import", "tags", "birds", build.table(tmp_path / "tags.csv", rows))
        queue = pamqa("queue", "create", "birds", "All", "--strategy", "species")["id"]
        tokens = [pamqa("user", "add", f"expert{n}", "--project", "birds", "--token")["token"] for n in range(4)]
        link = re.search(r"http://\S+/login/\S+", pamqa.start("--no-worker"))[0]
        stack.callback(stack.enter_context(pamqa.spawn("worker")).kill)

        def verify(token):
            url, headers, served = f"{pamqa.url}/api/v1/queues/{queue}", {"Authorization": f"Token {token}"}, []
            while batch := requests.get(f"{url}/next/?count=3", headers=headers).json():
                for row in batch:
                    body = {"tag": row["tag"], "verdict": "agree" if row["start_s"] % 10 else "disagree"}
                    assert requests.post(f"{url}/reviews/", json=body, headers=headers).status_code == 201
                    served.append(row["tag"])
            return served

        with ThreadPoolExecutor(4) as pool:
            served = [tag for tags in pool.map(verify, tokens) for tag in tags]
        assert len(set(served)) == len(served) == len(pamqa.table("birds", "reviews")) == 120
        rates = requests.get(
            f"{pamqa.url}/api/v1/projects/birds/error-rate/", headers={"Authorization": f"Token {tokens[0]}"}
        )
        assert rates.json()["original"]["estimate"] == pytest.approx(0.1)

        owner = requests.Session()
        owner.get(link)
        owner.post(link, headers={"X-CSRFToken": owner.cookies["csrftoken"]})
        wait_until(lambda: "Fitted to" in owner.get(f"{pamqa.url}/p/birds/model/").text, 120)
        assert pamqa("export", "birds", "--format", "dwca", "--output", tmp_path / "birds.zip")["records"] == 108
