"""Finding the recordings in a folder."""

import os
from pathlib import Path

from pamqa.errors import Refusal

AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg")
SYSTEM_FOLDERS = {
    "__macosx",
    "$recycle.bin",
    "recycler",
    "recycled",
    "#recycle",
    "@recycle",
    "@eadir",
    "lost+found",
    "system volume information",
}


def find_audio(folder: Path) -> list[Path]:
    """Return the audio files in and below a folder, sorted. Links to other folders are not followed."""
    if folder.is_file():
        return [folder] if _is_audio(folder.name) else []
    if not folder.is_dir():
        raise Refusal(f"There is no folder or file {folder}.")
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=_refuse_folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name.lower() not in SYSTEM_FOLDERS]
        found.extend(Path(parent, name) for name in names if _is_audio(name))
    return sorted(found)


def _is_audio(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES) and not name.startswith(".")


def _refuse_folder(error: OSError) -> None:
    # Passing over it would leave out a whole site with nothing to show for it.
    raise Refusal(f"The folder {error.filename} cannot be read: {error.strerror}.") from error
