"""Finding and fetching BirdNET's files. They are under the makers' licence, so pamqa ships none of them."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pamqa.birdnet.species_list import read_species_list
from pamqa.errors import Refusal

__all__ = [
    "LICENCE_NAME",
    "LICENCE_URL",
    "SOURCE_URL",
    "ModelFiles",
    "download",
    "find_model",
    "read_labels",
    "read_model",
    "read_species_list",
]

LICENCE_NAME = "CC BY-NC-SA 4.0"
LICENCE_URL = "https://creativecommons.org/licenses/by-nc-sa/4.0/"
SOURCE_URL = "https://zenodo.org/records/15050749"
LABEL_COUNT = 6522

# As named in the makers' zip, in BirdNET-Analyzer, and in the data folder of the makers' Python package.
_ACOUSTIC = ("audio-model.tflite", "BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite", "model-fp32.tflite")
_LABELS = ("labels/en_us.txt", "BirdNET_GLOBAL_6K_V2.4_Labels.txt")
_RANGE = ("meta-model.tflite", "BirdNET_GLOBAL_6K_V2.4_MData_Model_V2_FP16.tflite")
_SEARCH_DEPTH = 3
# Each archive's size in bytes, and what is taken from it.
_ARCHIVES = {
    "BirdNET_v2.4_tflite.zip": (76_822_925, (_ACOUSTIC[0], _LABELS[0])),
    "BirdNET_v2.4_tflite_int8.zip": (45_948_867, (_RANGE[0],)),
}
_LARGEST_FILE_BYTES = 300_000_000
_TIMEOUT_S = 30


@dataclass(frozen=True)
class ModelFiles:
    acoustic: Path
    labels: Path
    range_model: Path | None


def find_model(folder: Path) -> ModelFiles:
    """Find the model in a folder or a little below it, as the makers' zip or BirdNET-Analyzer lays it out."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        problem = "is a file. Unzip it if need be, and give the folder" if folder.exists() else "does not exist"
        raise Refusal(f"The BirdNET folder {folder} {problem}.")
    acoustic = _find(folder, _ACOUSTIC, _SEARCH_DEPTH)
    if acoustic is None:
        raise Refusal(f"{folder} has no BirdNET v2.4 model: it needs {_ACOUSTIC[0]} or {_ACOUSTIC[1]}.")
    labels = _find(acoustic.parent, _LABELS, 0)
    if labels is None:
        raise Refusal(f"{acoustic.parent} has BirdNET's model but not its labels: it needs {' or '.join(_LABELS)}.")
    return ModelFiles(acoustic, labels, _find(acoustic.parent, _RANGE, 0) or _find(folder, _RANGE, _SEARCH_DEPTH))


def read_labels(files: ModelFiles) -> list[str]:
    """Return the `Scientific name_Common name` of each of the model's outputs, in order."""
    try:
        text = files.labels.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise Refusal(f"BirdNET's labels in {files.labels} cannot be read. Fetch the model again.") from error
    labels = [line.strip() for line in text.splitlines() if line.strip()]
    if len(labels) != LABEL_COUNT:
        raise Refusal(f"{files.labels} has {len(labels):,} labels, but BirdNET v2.4 has {LABEL_COUNT:,}.")
    return labels


def read_model(path: Path) -> bytes:
    """Return a model's bytes. LiteRT is given these, because on Windows it cannot open a path that is not ASCII."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from error
    if content[4:8] != b"TFL3":
        raise Refusal(f"{path.name} is not a TensorFlow Lite model. Fetch BirdNET again.")
    return content


def download(
    folder: Path, *, base_url: str = SOURCE_URL, progress: Callable[[int, int], None] | None = None
) -> ModelFiles:
    """Fetch the model, its labels and the range model into a folder, whole or not at all.

    `progress` is told the bytes done and the bytes in all, and may raise to stop the download.
    """
    folder = Path(folder)
    total = sum(size for size, _ in _ARCHIVES.values())
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done = min(done + count, total)
        if progress:
            progress(done, total)

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=folder) as temporary:
            staging = Path(temporary)
            for name, (_, members) in _ARCHIVES.items():
                _fetch(f"{base_url.rstrip('/')}/files/{name}", staging / name, advance)
                _unpack(staging / name, members, staging)
            read_labels(find_model(staging))
            read_model(staging / _ACOUSTIC[0])
            read_model(staging / _RANGE[0])
            advance(total - done)
            # The audio model goes last: until it is there, the folder is not taken for a model.
            for name in (_LABELS[0], _RANGE[0], _ACOUSTIC[0]):
                (folder / name).parent.mkdir(exist_ok=True)
                (staging / name).replace(folder / name)
    except OSError as error:
        raise Refusal(f"BirdNET could not be saved in {folder}: {error.strerror}.") from error
    return find_model(folder)


def _find(folder: Path, names: Sequence[str], depth: int) -> Path | None:
    for parent, folders, _ in os.walk(folder):
        deep = len(Path(parent).relative_to(folder).parts) >= depth
        folders[:] = [] if deep else sorted(name for name in folders if not name.startswith("."))
        for name in names:
            if os.path.isfile(path := Path(parent, name)):  # noqa: PTH113 - Path.is_file raises in a locked folder.
                return path
    return None


def _fetch(url: str, target: Path, advance: Callable[[int], None]) -> None:
    import requests

    advice = f"Try again, or get the files from {SOURCE_URL} on another computer and choose their folder."
    try:
        with requests.get(url, stream=True, timeout=_TIMEOUT_S) as response, target.open("wb") as file:
            if not response.ok:
                raise Refusal(f"BirdNET's server answered with error {response.status_code}. {advice}")
            for block in response.iter_content(1 << 19):
                file.write(block)
                if file.tell() > _LARGEST_FILE_BYTES:
                    raise Refusal(f"The download is far larger than BirdNET. {advice}")
                advance(len(block))
    except requests.RequestException as error:
        raise Refusal(f"BirdNET could not be downloaded: there is no connection, or it broke off. {advice}") from error


def _unpack(archive: Path, members: Sequence[str], folder: Path) -> None:
    import zipfile
    import zlib

    damaged = f"What arrived as {archive.name} is damaged or is not BirdNET. Try again."
    try:
        with zipfile.ZipFile(archive) as contents:
            for member in members:
                if contents.getinfo(member).file_size > _LARGEST_FILE_BYTES:
                    raise Refusal(damaged)
                contents.extract(member, folder)
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise Refusal(damaged) from error
