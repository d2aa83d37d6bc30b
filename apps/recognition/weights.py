"""Where this installation's BirdNET weights are."""

import shutil
import tempfile
from pathlib import Path

from django.conf import settings

from pamqa.birdnet.files import ModelFiles, find_model
from pamqa.errors import Refusal


def installed_model() -> ModelFiles | None:
    try:
        return find_model(settings.PAMQA_BIRDNET_DIR)
    except Refusal:
        return None


def model_install(*, folder: Path) -> None:
    """Copy the weights from a folder, so that every project and worker has them."""
    files = find_model(folder)
    target = settings.PAMQA_BIRDNET_DIR
    (target / "labels").mkdir(parents=True, exist_ok=True)
    # The acoustic model goes last, because its presence is what says that the weights are installed.
    names = {
        "labels/en_us.txt": files.labels,
        "meta-model.tflite": files.range_model,
        "audio-model.tflite": files.acoustic,
    }
    with tempfile.TemporaryDirectory(dir=target) as scratch:
        for name, path in names.items():
            if path:
                Path(shutil.copyfile(path, Path(scratch, "copy"))).replace(target / name)
