"""Recordings and tasks for tests."""

import uuid
from datetime import datetime, timedelta

from apps.projects.sites import SiteIndex
from apps.recordings.models import Recording
from apps.transcription.assigning import tasks_assign
from apps.transcription.drawing import draw_create, draw_propose
from pamqa.stats.survey_design import PRESETS
from pamqa.zones import parse_zone
from tests import build

#: Sunrise there is near 04:35 in June, at UTC-6.
BOREAL = (54.0, -106.1)


def deploy(project, site="Pond", position=BOREAL, first="2024-06-10", days=4, hours=range(24), zone="UTC-6", **fields):
    """Recordings on the hour, whose files are never opened."""
    place, rows = SiteIndex(project).ensure(site, *position), []
    for day in range(days):
        for hour in hours:
            start = datetime.fromisoformat(first).replace(tzinfo=parse_zone(zone)) + timedelta(days=day, hours=hour)
            name = f"{site}_{start:%Y%m%d_%H%M%S}.wav"
            usual = {"path": f"/absent/{name}", "duration_s": 600, "sample_rate": 44_100, "channels": 2}
            rows.append(Recording(project=project, site=place, name=name, stem=name[:-4].lower(), **usual | fields))
            rows[-1].set_start(start, "name")
    return Recording.objects.bulk_create(rows)


def draw(project, design=PRESETS["dawn"], method="1SPT", seed=1, to=(), **options):
    made = draw_create(proposal=draw_propose(project=project, design=design, seed=seed), method=method)
    if to:
        tasks_assign(draw=made, members=to, **options)
    return made


def task(project, folder, member, method="1SPT", **sound):
    """One task, on a real file."""
    build.wav(folder / build.RECORDING, **{"seconds": 130, "rate": 16_000} | sound)
    build.register(project, folder)
    return draw(project, PRESETS["all"], method, to=[member]).assignments.get()


def put(client, task, key=None, **said):
    box = {"species": "OVEN", "start_s": 1, "end_s": 2, "low_hz": 2000, "high_hz": 5000} | said
    return client.put(f"/api/v1/tasks/{task.pk}/tags/{key or uuid.uuid4()}/", box, "application/json")


def post(client, task, action, **body):
    return client.post(f"/api/v1/tasks/{task.pk}/{action}/", body, "application/json")
