"""The demo's exam, with simulated candidates who have sat it, and a practice set."""

from random import Random

from apps.accounts.models import User
from apps.accounts.services import user_create
from apps.demo.songs import SONGS
from apps.exams.building import exam_open
from apps.exams.drawing import items_draw
from apps.exams.marking import attempt_finish
from apps.exams.models import Exam
from apps.exams.names import name_require
from apps.exams.sitting import answer_give, attempt_start
from apps.projects.models import Project, Role
from apps.projects.services import member_set
from apps.taxonomy.names import SpeciesIndex

SEED = 11
#: How many of the exam's 30 items each candidate gets wrong.
MISTAKES = {
    "simulated-candidate-1": 1,
    "simulated-candidate-2": 3,
    "simulated-candidate-3": 5,
    "simulated-candidate-4": 9,
}


def add_to_demo(project: Project) -> None:
    """Call this once the project has verified tags."""
    rng, index = Random(SEED), SpeciesIndex(project)
    exam = Exam.objects.create(project=project, name="Boreal songs (simulated)", time_limit_min=30)
    practice = Exam.objects.create(project=project, name="Warm-up (simulated)", is_practice=True)
    for built, size in ((exam, 30), (practice, 15)):
        items_draw(exam=built, size=size, rng=rng)
        exam_open(exam=built, is_open=True)

    songs = {name_require(index, song.code).key: song for song in SONGS}
    for name, mistakes in MISTAKES.items():
        user = User.objects.filter(username=name).first() or user_create(name=name)
        attempt = attempt_start(exam=exam, member=member_set(project=project, user=user, role=Role.TRANSCRIBER))
        answers = list(attempt.answers.select_related("item").order_by("item"))
        answers.sort(key=lambda answer: -rng.random() * songs[answer.item.species_key].error_rate)
        for rank, answer in enumerate(answers):
            song = songs[answer.item.species_key]
            answer_give(answer=answer, species=name_require(index, song.sound_alike if rank < mistakes else song.code))
        attempt_finish(attempt=attempt)
