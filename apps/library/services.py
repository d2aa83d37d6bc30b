import uuid
from pathlib import Path

from django.conf import settings
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import UploadedFile

from apps.library.models import ReferenceClip
from apps.taxonomy.models import Species
from pamqa.audio.probe import probe
from pamqa.errors import Refusal

LONGEST_CLIP_S = 600


def clip_add(*, species: Species, file: UploadedFile, credit: str = "") -> ReferenceClip:
    """Keep a copy of an uploaded clip. The same clip again adds nothing."""
    name = Path(file.name or "clip")
    storage = FileSystemStorage(settings.PAMQA_HOME / "library" / str(species.project.uid))
    # The end of the name stays, because it can state a time expansion.
    path = Path(storage.path(storage.save(f"{uuid.uuid4().hex}-{name.name[-40:]}", file)))
    is_new = False
    try:
        info = probe(path)
        if info.duration_s > LONGEST_CLIP_S:
            raise Refusal(f"A reference clip lasts at most {LONGEST_CLIP_S // 60} minutes.")
        measured = {
            field: getattr(info, field) for field in ("duration_s", "sample_rate", "channels", "time_expansion")
        }
        clip, is_new = species.reference_clips.get_or_create(
            fingerprint=info.fingerprint,
            defaults={"project": species.project, "name": name.name, "credit": credit, "path": str(path), **measured},
        )
        return clip
    finally:
        if not is_new:
            path.unlink()


def clip_remove(*, clip: ReferenceClip) -> None:
    clip.delete()
    Path(clip.path).unlink(missing_ok=True)
