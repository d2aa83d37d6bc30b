"""Simulated recorders with the usual faults, so that the calendar of effort has something to show."""

from datetime import datetime, timedelta

import numpy as np
import soundfile
from django.conf import settings

from apps.projects.models import Project
from apps.recordings.deployments import deployments_import
from apps.recordings.registration import recordings_register
from pamqa.progress import Unwatched

RATE = 8000
SECONDS = 10
FIRST_MORNING = datetime(2026, 6, 1, 5)
DEPLOYMENTS = """\
recorder,site,from,to,clock_zone,latitude,longitude
SIMREC1,SIM-FLAT-BATTERY,2026-06-01,2026-06-20,UTC-6,54.13,-106.1
SIMREC2,SIM-DEAD-MICROPHONE,2026-06-01,2026-06-10,UTC-6,54.15,-106.07
SIMREC2,SIM-WINDY-RIDGE,2026-06-11,2026-06-20,UTC-6,54.17,-106.1
SIMREC3,SIM-RESET-CLOCK,,,UTC-6,54.19,-106.07
"""


def add_to_demo(project: Project) -> None:
    # Beside the season's folder and not in it, or registering that one again would take these for its own.
    folder, rng = settings.PAMQA_HOME / f"{project.slug}-recorders", np.random.default_rng(6)
    folder.mkdir(parents=True, exist_ok=True)

    def record(recorder: str, day: int, loudness: float = 0.004, first: datetime = FIRST_MORNING) -> None:
        name = f"{recorder}_{first + timedelta(days=day):%Y%m%d_%H%M%S}.wav"
        soundfile.write(folder / name, rng.normal(0, loudness, SECONDS * RATE).clip(-1, 1), RATE, subtype="PCM_16")

    for day in range(20):
        if not 7 <= day < 13:
            record("SIMREC1", day)
        record("SIMREC2", day, loudness=0 if 6 <= day < 10 else 0.8 if day in (14, 15) else 0.004)
    for day in range(3):
        record("SIMREC3", day)
        record("SIMREC3", day, first=datetime(1970, 1, 1, 5))

    table = folder / "simulated-deployments.csv"
    table.write_text(DEPLOYMENTS)
    deployments_import(project=project, path=table, progress=Unwatched())
    recordings_register(project=project, folder=folder, progress=Unwatched())
