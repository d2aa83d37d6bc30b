"""A few simulated stereo recordings, drawn and waiting to be tagged."""

from datetime import datetime, timedelta

import numpy as np
import soundfile
from django.conf import settings

from apps.demo.songs import RATE, SONGS, background, sing
from apps.exams.qualification import qualified_transcribers
from apps.projects.models import Project
from apps.projects.sites import SiteIndex
from apps.recordings.registration import recordings_register
from apps.transcription.assigning import tasks_assign
from apps.transcription.drawing import draw_create, draw_propose
from apps.transcription.models import Method
from pamqa.progress import Unwatched
from pamqa.stats.survey_design import DAWN, Design
from pamqa.zones import parse_zone

SITE = ("SIM-STEREO", 54.14, -106.1)
RECORDING_S = 130
BIRDS = 6
SEED = 5
DESIGN = Design(DAWN, length_s=60, long_count=1, long_s=120)


def add_to_demo(project: Project) -> None:
    """One site for two mornings, which leaves a recording in reserve for each of its three tasks."""
    rng, folder = np.random.default_rng(SEED), settings.PAMQA_HOME / f"{project.slug}-to-tag"
    folder.mkdir(parents=True, exist_ok=True)
    site, hiss = SiteIndex(project).ensure(*SITE), background(RECORDING_S, rng)
    assert site is not None
    for day in range(2):
        for minutes in (0, 90, 210):
            start = datetime(2026, 6, 8, 4, 40) + timedelta(days=day, minutes=minutes)
            soundfile.write(folder / f"{site}_{start:%Y%m%d_%H%M%S}.wav", _chorus(hiss, rng), RATE, subtype="PCM_16")
    recordings_register(project=project, folder=folder, clock_zone=parse_zone("UTC-6"), progress=Unwatched())
    proposal = draw_propose(project=project, design=DESIGN, seed=SEED, sites=[site])
    draw = draw_create(proposal=proposal, method=Method.PER_TASK, name="Dawn chorus (simulated)")
    if members := [member for member in qualified_transcribers(project) if member.is_manager]:
        tasks_assign(draw=draw, members=members)


def _chorus(hiss: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each bird keeps its pitch, its distance and its side, and sings again every few seconds."""
    sound = np.column_stack([np.roll(hiss, rng.integers(len(hiss))) for _ in range(2)])
    for _ in range(BIRDS):
        side = rng.uniform(0.1, 0.9)
        voice = np.outer(sing(SONGS[rng.integers(9)], rng.uniform(0.95, 1.05)), [side, 1 - side])
        voice *= 10 ** rng.uniform(-1.6, -0.7)
        for start_s in rng.uniform(0, 15) + np.cumsum([0, *rng.uniform(9, 20, RECORDING_S // 9)]):
            if (at := round(start_s * RATE)) + len(voice) < len(sound):
                sound[at : at + len(voice)] += voice
    return sound
