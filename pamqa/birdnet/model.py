"""BirdNET's network behind our own front end: logits and embeddings for 3 s windows."""

import hashlib
import struct
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from pamqa.birdnet.files import LABEL_COUNT, ModelFiles, read_model
from pamqa.birdnet.frontend import FRAMES, MELS, SAMPLE_RATE, WINDOW_SAMPLES, Band, Floats, FrontEnd
from pamqa.errors import Refusal

BATCH = 4
_CACHE_VERSION = 1
_LOGIT_TOLERANCE = 0.02  # The sigmoid's slope is at most 1/4, so confidences are then within 0.005.


class Scores(NamedTuple):
    logits: Floats  # One for each label.
    embedding: Floats


class Model:
    """The cut model, checked against the stock one the first time that a file is seen. Threads can share it."""

    def __init__(self, files: ModelFiles, cache_dir: Path) -> None:
        stock = read_model(files.acoustic)
        cached = Path(cache_dir) / f"birdnet-{_CACHE_VERSION}-{hashlib.sha256(stock).hexdigest()[:32]}.npz"
        try:
            self.network, self.bands = _load(cached)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            self._cut_and_check(stock, files.acoustic)
            with suppress(OSError):  # With nowhere to keep it, the next start only takes longer.
                _save(cached, self.network, self.bands)

    def _cut_and_check(self, stock: bytes, path: Path) -> None:
        from pamqa.birdnet.cut import cut_model

        unknown = f"{path} is damaged, or is not the 32-bit model of BirdNET v2.4. Fetch the model again."
        signal = _test_signal()
        try:
            expected = stock_logits(stock, [signal])[0]
            self.network, self.bands = cut_model(stock)
            (scores,) = Scorer(self).score([signal])
        except (ValueError, IndexError, TypeError, RuntimeError, struct.error) as error:
            raise Refusal(unknown) from error
        if expected.shape != (LABEL_COUNT,) or not np.allclose(scores.logits, expected, rtol=0, atol=_LOGIT_TOLERANCE):
            raise Refusal(unknown)


class Scorer:
    """Runs the model on one core. Each thread needs its own."""

    def __init__(self, model: Model) -> None:
        self._front_end = FrontEnd(model.bands)
        self._interpreter = Interpreter(model_content=model.network, num_threads=1)
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._features = np.zeros((BATCH, MELS, FRAMES, len(model.bands)), np.float32)
        self._interpreter.resize_tensor_input(self._input, self._features.shape)
        self._interpreter.allocate_tensors()

    def score(self, windows: Iterable[Floats]) -> Iterator[Scores]:
        """Yield the scores of each window of 144,000 samples at 48 kHz."""
        filled = 0
        for window in windows:
            self._front_end.transform(window, self._features[filled])
            filled += 1
            if filled == BATCH:
                yield from self._run()
                filled = 0
        if filled:  # Running a part-filled batch costs less than resizing the interpreter.
            yield from self._run()[:filled]

    def _run(self) -> list[Scores]:
        self._interpreter.set_tensor(self._input, self._features)
        self._interpreter.invoke()
        logits, embeddings = map(self._interpreter.get_tensor, self._outputs)
        return list(map(Scores, logits, embeddings))


def stock_logits(stock: bytes, windows: Iterable[Floats]) -> Floats:
    """Run the model as its makers ship it."""
    interpreter = Interpreter(model_content=stock, num_threads=1)
    interpreter.allocate_tensors()
    logits = []
    for window in windows:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], window[None])
        interpreter.invoke()
        logits.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0])
    return np.array(logits)


def _test_signal() -> Floats:
    """A warble over noise, which puts sound in every band."""
    time_s = np.arange(WINDOW_SAMPLES) / SAMPLE_RATE
    warble = np.sin(2 * np.pi * 3000 * time_s + 300 * np.sin(2 * np.pi * 5 * time_s)) * np.sin(np.pi * time_s) ** 2
    return (0.3 * warble + np.random.default_rng(0).normal(0, 0.03, WINDOW_SAMPLES)).astype(np.float32)


def _load(path: Path) -> tuple[bytes, list[Band]]:
    with path.open("rb") as file, np.load(file) as saved:
        numbers = saved["numbers"].tolist()
        bands = [Band(saved[f"taper{i}"], saved[f"waves{i}"], *numbers[i]) for i in range(len(numbers))]
        return saved["network"].tobytes(), bands


def _save(path: Path, network: bytes, bands: list[Band]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.npz")  # Another worker may be saving the same model.
    arrays: dict[str, Any] = {"numbers": [(band.exponent, band.scale, band.offset) for band in bands]}
    for i, band in enumerate(bands):
        arrays |= {f"taper{i}": band.taper, f"waves{i}": band.waves}
    try:
        np.savez(partial, network=np.frombuffer(network, np.uint8), **arrays)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
