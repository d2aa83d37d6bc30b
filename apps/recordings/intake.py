"""Reading the files of a folder on someone's behalf: only those that they may have."""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from apps.accounts.models import User
from apps.projects.models import Project
from apps.recordings.folders import may_read, upload_root
from apps.recordings.models import Recording
from pamqa.audio.discover import walk_audio
from pamqa.audio.errors import AudioError
from pamqa.audio.patterns import PatternParts
from pamqa.audio.probe import AudioInfo, probe
from pamqa.errors import Refusal
from pamqa.progress import Progress

MAX_PATH_BYTES = 2000  # PostgreSQL cannot index much more.


class Intake:
    def __init__(self, project: Project, folder: Path, user: User | None, progress: Progress) -> None:
        self.folder, self.progress, self.failed = folder, progress, 0
        # Whoever uploaded a file has it already.
        is_free = user is None or user.is_superuser or folder.is_relative_to(upload_root(project))
        self.restricted_user = None if is_free else user
        if not may_read(self.restricted_user, folder.resolve()):
            raise Refusal("That is outside the folders that this server's operator allows.")

    def paths(self) -> Iterator[Path]:
        found = walk_audio(self.folder, self._pass_over)
        if self.restricted_user and settings.PAMQA_HOME.is_relative_to(self.folder):
            # Not even the names of other projects' uploads are told.
            return (path for path in found if not path.is_relative_to(settings.PAMQA_HOME))
        return found

    def check(self, path: Path) -> None:
        """Raise AudioError unless this path may be stored."""
        try:
            length = len(str(path).encode())
        except UnicodeEncodeError:
            raise AudioError("Its name is not valid Unicode. Rename it.") from None
        if length > MAX_PATH_BYTES:
            raise AudioError(f"Its path is longer than {MAX_PATH_BYTES:,} bytes. Move it to a shorter one.")
        if self.restricted_user and path.is_symlink() and not may_read(self.restricted_user, _target(path)):
            raise AudioError("It links to a place outside the folders that the operator allows.")

    def read(self, paths: dict[Path, PatternParts | None]) -> dict[Path, AudioInfo]:
        """Describe the files that can be used, and report each of the others."""
        files = {}
        for path, by_pattern in paths.items():
            try:
                self.check(path)
                files[path] = probe(path, by_pattern)
            except AudioError as error:
                self._fail(path, str(error))
        for path in self._foreign(files):
            self._fail(path, "It belongs to a project that you are not a member of.")
            del files[path]
        return files

    def _foreign(self, files: dict[Path, AudioInfo]) -> list[Path]:
        if not self.restricted_user:
            return []
        same_audio = Recording.objects.filter(fingerprint__in={info.fingerprint for info in files.values()})
        mine = same_audio.filter(project__memberships__user=self.restricted_user)
        theirs = same_audio.exclude(project__memberships__user=self.restricted_user)
        if not (prints := set(theirs.values_list("fingerprint", flat=True).distinct())):
            return []
        prints -= set(mine.values_list("fingerprint", flat=True).distinct())
        # Every silent file of one size has the same fingerprint, so for those only the place tells.
        places = {path: str(_target(path)) for path, info in files.items() if info.is_featureless}
        taken = set(theirs.filter(path__in=places.values()).values_list("path", flat=True))
        taken -= set(mine.filter(path__in=taken).values_list("path", flat=True))
        return [
            path
            for path, info in files.items()
            if (places[path] in taken if info.is_featureless else info.fingerprint in prints)
        ]

    def _fail(self, path: Path, reason: str) -> None:
        self.failed += 1
        self.progress.problem(shown(path, self.folder), reason)

    def _pass_over(self, folder: Path, reason: str) -> None:
        self.progress.problem(f"{shown(folder, self.folder)}/", reason)


def shown(path: Path, folder: Path) -> str:
    name = path.name if path == folder else path.relative_to(folder).as_posix()
    return name.encode(errors="replace").decode()


def _target(path: Path) -> Path:
    try:
        return path.resolve()
    except RuntimeError:  # A link that leads back to itself, which reading it will report.
        return path
