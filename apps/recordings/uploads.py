"""Recordings sent from a browser in pieces, so that an upload goes on from where it stopped.

A file grows under `partial/`, and moves into its sender's open batch when it is whole. Registering closes the batch.
"""

import hashlib
import os
import re
import secrets
import shutil
import unicodedata
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.projects.models import Membership
from apps.projects.services import project_lock
from apps.recordings.folders import upload_root
from apps.recordings.models import Recording, UploadedFile
from pamqa.audio.discover import is_litter, is_recording
from pamqa.errors import Refusal

State = UploadedFile.State

# docs/recordings.md states the same figures.
MAX_FILE_BYTES = 20 * 10**9
MAX_PENDING_FILES = 50_000
PIECE_BYTES = 8 * 2**20
SPARE_DISK_BYTES = 10**9
MAX_FOLDER_DEPTH = 16
MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 700
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))', re.IGNORECASE)


def pending(member: Membership) -> QuerySet[UploadedFile]:
    return UploadedFile.objects.filter(
        project=member.project, user=member.user, state__in=[State.PARTIAL, State.ARRIVED]
    )


def open_batch(member: Membership) -> Path | None:
    """The folder of the files that this person has sent and not yet registered."""
    paths = pending(member).filter(state=State.ARRIVED).values_list("path", flat=True)[:1]
    return next((upload_root(member.project) / PurePosixPath(path).parts[0] for path in paths), None)


def received_bytes(file: UploadedFile) -> int:
    if file.state != State.PARTIAL:
        return file.size
    return _partial(file).stat().st_size if _partial(file).exists() else 0


def upload_begin(*, member: Membership, name: str, size: int, mark: str) -> UploadedFile:
    """Announce a file, or find it again. `mark` tells apart two files of one name and size."""
    name = str(_safe_name(name))
    if size > MAX_FILE_BYTES:
        raise Refusal(f"It is over {MAX_FILE_BYTES / 1e9:.0f} GB. Put it in a folder on the server instead.")
    key = hashlib.sha256(f"{name}\0{size}\0{mark}".encode()).hexdigest()
    file = member.project.uploaded_files.filter(key=key).first()
    if file and file.state != State.PARTIAL and (upload_root(member.project) / file.path).exists():
        return file
    if file is None and pending(member).count() >= MAX_PENDING_FILES:
        raise Refusal(f"An upload has at most {MAX_PENDING_FILES:,} files. Register these, and then send the rest.")
    _check_room(member, size - (received_bytes(file) if file and file.state == State.PARTIAL else 0))
    fields = {"user": member.user, "name": name, "size": size, "state": State.PARTIAL, "path": ""}
    file, _ = member.project.uploaded_files.update_or_create(key=key, defaults=fields)
    _partial(file).parent.mkdir(parents=True, exist_ok=True)
    _partial(file).touch()
    return _finish_if_whole(member, file)


def upload_append(*, member: Membership, file: UploadedFile, offset: int, piece: bytes) -> UploadedFile:
    """Add a piece if it starts where the file now ends. Either way, the sender goes on from `received_bytes`."""
    if offset + len(piece) > file.size:
        raise Refusal("That is more than the size that was announced for the file.")
    if file.state != State.PARTIAL:
        return file
    _check_room(member, len(piece))
    with transaction.atomic():
        # One writer at a time, so that a late repeat can never write to a file that has become a recording.
        file = member.project.uploaded_files.select_for_update().filter(pk=file.pk).first() or _discarded()
        if file.state == State.PARTIAL and offset == received_bytes(file):
            with _partial(file).open("ab") as partial:
                partial.write(piece)
    return _finish_if_whole(member, file)


@transaction.atomic
def batch_close(*, member: Membership) -> Path:
    """Hand over the open batch for registering. Files that arrive later start the next."""
    project_lock(member.project.pk)
    if not (folder := open_batch(member)):
        raise Refusal("No uploaded file is waiting to be registered.")
    pending(member).filter(state=State.ARRIVED).update(state=State.REGISTERED)
    return folder


@transaction.atomic
def upload_discard(*, member: Membership) -> None:
    """Drop the copies that this person sent and never registered. A file that a recording uses is never deleted."""
    project_lock(member.project.pk)
    root = upload_root(member.project)
    folder = open_batch(member)
    in_use = set(
        Recording.objects.filter(path__startswith=str(folder)).values_list("path", flat=True) if folder else ()
    )
    for file in pending(member):
        path = _partial(file) if file.state == State.PARTIAL else root / file.path
        if str(path) not in in_use:
            path.unlink(missing_ok=True)
    pending(member).delete()
    for parent, _, _ in os.walk(folder, topdown=False) if folder else ():
        with suppress(OSError):
            Path(parent).rmdir()


def _discarded() -> UploadedFile:
    raise Refusal("This upload was discarded. Choose the file again.")


def _partial(file: UploadedFile) -> Path:
    return upload_root(file.project) / "partial" / file.key


def _check_room(member: Membership, needed: int) -> None:
    root = upload_root(member.project)
    root.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(root).free < needed + SPARE_DISK_BYTES:
        raise Refusal("The server's disk has no room for it. Ask its operator for more.")


def _safe_name(name: str) -> PurePosixPath:
    """A relative path that cannot leave the folder that it is put in."""
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
        raise Refusal("Its name has a character that no file's name can have.")
    if any(not part.strip(". ") for part in parts) or re.fullmatch(r"[A-Za-z]:", parts[0]):
        raise Refusal("Its name must be a plain path below the chosen folder.")
    if not is_recording(parts[-1]) or any(map(is_litter, parts)):
        raise Refusal("It is not a WAV, FLAC, MP3 or Ogg file.")
    lengths = [len(part.encode()) for part in parts]
    if len(parts) > MAX_FOLDER_DEPTH + 1 or max(lengths) > MAX_NAME_BYTES or sum(lengths) > MAX_PATH_BYTES:
        raise Refusal(f"Its name is too long, or it lies more than {MAX_FOLDER_DEPTH} folders deep.")
    return PurePosixPath(*(_NOT_ON_WINDOWS.sub("_", part) if os.name == "nt" else part for part in parts))


def _finish_if_whole(member: Membership, file: UploadedFile) -> UploadedFile:
    if file.state != State.PARTIAL or received_bytes(file) < file.size:
        return file
    with suppress(FileNotFoundError), _partial(file).open("r+b") as partial:
        os.fsync(partial.fileno())  # The sender may wipe the card once told that the file is here.
    with transaction.atomic():
        project_lock(member.project.pk)
        file = member.project.uploaded_files.select_for_update().filter(pk=file.pk).first() or _discarded()
        if file.state != State.PARTIAL:
            return file
        root, name = upload_root(member.project), PurePosixPath(file.name)
        batch = open_batch(member) or root / f"{timezone.now():%Y%m%d-%H%M%S}-{secrets.randbelow(10**6):06}"
        # Another file of the same name keeps its name, which holds its time, in a folder of its own.
        places = (batch / name.parent / (f"({number})" if number > 1 else "") / name.name for number in count(1))
        target = next(place for place in places if not place.exists())
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            _partial(file).rename(target)
        except OSError as error:
            raise Refusal(f"It cannot be kept under that name: {error.strerror}.") from error
        file.user, file.state, file.path = member.user, State.ARRIVED, target.relative_to(root).as_posix()
        file.save()
    return file
