"""An import to look at and undo, and two names to answer."""

from django.conf import settings

from apps.imports.tags import tags_import
from apps.imports.upload import Upload
from apps.projects.models import Project
from pamqa.progress import Unwatched

HEADER = (
    "Selection\tView\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tBegin File\tFile Offset (s)\tSpecies"
)


def add_to_demo(project: Project) -> None:
    """A simulated second opinion on two songs, typed carelessly into Raven, and a row that is refused."""
    tags = list(
        project.tags.filter(score=None).exclude(end_s=None).select_related("recording", "species").order_by("pk")[:2]
    )
    lines = [HEADER]
    for number, tag in enumerate(tags, 1):
        name = str(tag.species)
        written = f"{name[:-2]}{name[-1]}{name[-2]}" if number == 1 else f"{tag.species.code} (far)"
        box = (tag.start_s, tag.end_s, tag.low_hz or "", tag.high_hz or "")
        lines.append("\t".join(map(str, (number, "Spectrogram 1", *box, tag.recording.name, tag.start_s, written))))
    lines.append("3\tSpectrogram 1\tabout 4\t6")
    path = settings.PAMQA_HOME / project.slug / "simulated.selections.txt"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines), encoding="utf-8")
    tags_import(Upload(project, path, Unwatched(), author="Simulated volunteer"))
