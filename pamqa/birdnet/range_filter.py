"""Which species BirdNET's range model expects at a place and time of year."""

import threading
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

from pamqa.birdnet.files import LABEL_COUNT, ModelFiles, read_model
from pamqa.errors import Refusal

_ALL_YEAR = -1
_interpreter_in_use = threading.Lock()


def species_in_range(
    files: ModelFiles, latitude: float, longitude: float, when: date | None, threshold: float = 0.03
) -> list[int]:
    """Return the indexes of the labels that score at least `threshold`, in that week or, without a date, all year."""
    if files.range_model is None:
        raise Refusal("The BirdNET folder has no range model (meta-model.tflite). Add it, or use a species list.")
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        raise Refusal(f"{latitude}, {longitude} is not a latitude and a longitude.")
    week = birdnet_week(when) if when else _ALL_YEAR
    return (_scores(files.range_model, latitude, longitude, week) >= threshold).nonzero()[0].tolist()


def birdnet_week(when: date) -> int:
    """BirdNET's year has four weeks a month, of which the last takes the days left over."""
    return (when.month - 1) * 4 + min((when.day - 1) // 7, 3) + 1


@lru_cache(maxsize=256)
def _scores(path: Path, latitude: float, longitude: float, week: int) -> Any:
    import numpy as np

    with _interpreter_in_use:
        interpreter = _interpreter(path)
        place = np.array([[latitude, longitude, week]], np.float32)
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], place)
        interpreter.invoke()
        return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]


@lru_cache(maxsize=1)
def _interpreter(path: Path) -> Any:
    from ai_edge_litert.interpreter import Interpreter

    content = read_model(path)
    unknown = f"{path} is damaged, or is not the range model of BirdNET v2.4. Fetch the model again."
    try:
        interpreter = Interpreter(model_content=content, num_threads=1)
        interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise Refusal(unknown) from error
    ends = (interpreter.get_input_details()[0], interpreter.get_output_details()[0])
    if [end["shape"][-1] for end in ends] != [3, LABEL_COUNT]:
        raise Refusal(unknown)
    return interpreter
