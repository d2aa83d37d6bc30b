"""BirdNET's two mel spectrograms, as one matrix product each.

The stock graph keeps the real part of its Fourier transform, not the magnitude. So taper, transform and mel bank are
all linear, and multiply out into a single kernel. That kernel is symmetric but for rounding, so a frame can be folded
in half first. The rounding matters only where there is no sound, as above 11 kHz in a 22 kHz file or in padding: the
small exponent magnifies it enough to move a confidence by 0.01. Those parts are worked out again as the stock graph
does.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]

SAMPLE_RATE = 48_000
WINDOW_SAMPLES = 3 * SAMPLE_RATE
MELS = 96
FRAMES = 511
HOPS = (278, 280)
_EMPTY_LOG_POWER = 2 * math.log(5e-5)  # Some fifty times the rounding error.


@dataclass(frozen=True)
class Band:
    """The constants of one spectrogram. They come from the user's model file."""

    taper: Floats
    waves: NDArray[np.float64]  # [sample of a frame, mel]
    exponent: float
    scale: float
    offset: float


def mel_waves(mel_bank: Floats) -> NDArray[np.float64]:
    """Return what to multiply a tapered frame by, with the highest mel first."""
    length = 2 * (mel_bank.shape[1] - 1)
    return np.ascontiguousarray(np.fft.fft(mel_bank[::-1].T.astype(np.float64), length, axis=0).real)


class FrontEnd:
    """Owns its working memory, so each thread needs its own."""

    def __init__(self, bands: list[Band]) -> None:
        self._forward = np.empty(WINDOW_SAMPLES, np.float32)
        self._backward = np.empty(WINDOW_SAMPLES, np.float32)
        self._spectrograms = [
            _Spectrogram(band, hop, self._forward, self._backward) for band, hop in zip(bands, HOPS, strict=True)
        ]

    def transform(self, window: Floats, out: Floats) -> None:
        """Write the [mel, frame, band] features of a 3 s window."""
        signal = self._forward
        np.subtract(window, window.min(), out=signal)
        signal /= signal.max() + np.float32(1e-6)
        signal -= 0.5
        signal *= 2
        self._backward[:] = signal[::-1]
        for index, spectrogram in enumerate(self._spectrograms):
            out[:, :, index] = spectrogram.compute().T


class _Spectrogram:
    """Holds views of a signal, forward and backward, and transforms what is in them at the time."""

    def __init__(self, band: Band, hop: int, forward: Floats, backward: Floats) -> None:
        length = len(band.taper)
        half = length // 2
        self._band = band
        self._frames = sliding_window_view(forward, length)[::hop][:FRAMES]
        # Sample n is added to sample N - n. The taper is 0 at sample 0, and the middle sample is added to itself.
        self._first_halves = self._frames[:, 1 : half + 1]
        self._second_halves = sliding_window_view(backward, half)[WINDOW_SAMPLES - length :: -hop][:FRAMES]
        self._folded_kernel = (band.taper[:, None] * band.waves)[1 : half + 1].astype(np.float32)
        self._folded_kernel[-1] /= 2
        self._folded = np.empty((FRAMES, half), np.float32)
        self._doubles = np.empty((FRAMES, length), np.float64)
        self._mel = np.empty((FRAMES, MELS), np.float32)

    def compute(self) -> Floats:
        np.add(self._first_halves, self._second_halves, out=self._folded)
        mel = _log_power(np.matmul(self._folded, self._folded_kernel, out=self._mel))
        silent = mel.mean(axis=1) < _EMPTY_LOG_POWER
        if not silent.all() and (empty := mel[~silent].mean(axis=0) < _EMPTY_LOG_POWER).any():
            mel[:, empty] = self._precisely(self._frames, self._band.waves[:, empty])
        if silent.any():
            mel[silent] = self._precisely(self._frames[silent], self._band.waves)
        mel *= self._band.exponent
        np.exp(mel, out=mel)
        mel *= self._band.scale
        mel += self._band.offset
        return mel

    def _precisely(self, frames: Floats, waves: NDArray[np.float64]) -> Floats:
        tapered = np.multiply(frames, self._band.taper, out=self._doubles[: len(frames)], dtype=np.float32)
        return _log_power((tapered @ waves).astype(np.float32))


def _log_power(mel: Floats) -> Floats:
    np.square(mel, out=mel)
    mel += np.finfo(np.float32).tiny  # A sum can cancel to exactly 0 by chance.
    return np.log(mel, out=mel)
