import atexit
import os
import shutil
import tempfile

home = tempfile.mkdtemp(prefix="pamqa-tests-")
atexit.register(shutil.rmtree, home, ignore_errors=True)
for name in ("DATABASE_URL", "REDIS_URL", "PAMQA_URL", "PAMQA_AUDIO_ROOTS", "PAMQA_BIRDNET_DIR", "PAMQA_DEBUG"):
    os.environ.pop(name, None)
os.environ["PAMQA_HOME"] = home
if database := os.environ.get("PAMQA_TEST_DATABASE_URL"):
    os.environ["DATABASE_URL"] = database

from pamqa.settings import *  # noqa: E402, F403

CELERY_TASK_ALWAYS_EAGER = True
CELERY_BROKER_URL = "memory://"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
if not database:
    # In a file, so that the live server's threads each have a connection, as they do in a real installation.
    DATABASES["default"]["TEST"] = {"NAME": f"{home}/test.sqlite3"}  # noqa: F405
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # noqa: F405
DATABASES["default"]["CONN_MAX_AGE"] = 0  # noqa: F405
