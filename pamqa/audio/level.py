"""How loud the sound inside a box is."""

import math
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pamqa.audio.read import Sound, check_span

_WINDOW = 1024
_BLOCK = 256 * _WINDOW


def band_level_db(
    path: Path,
    *,
    start_s: float,
    end_s: float,
    low_hz: float,
    high_hz: float,
    channel: int | None = None,
    time_expansion: float = 1.0,
) -> float | None:
    """Return the mean power in a box, in dB relative to full scale, where a full-scale sine is −3 dB.

    Without a `channel`, it is the loudest one's. Digital silence has no level.
    """
    check_span(start_s, end_s)
    sound = Sound(path, time_expansion)
    first, stop = round(start_s * sound.rate), round(end_s * sound.rate)
    window = min(_WINDOW, max(16, stop - first))
    taper = np.hanning(window + 2)[1:-1].astype(np.float32)
    # The share of each bin that lies in the band.
    bin_hz = sound.rate / window
    centres = np.fft.rfftfreq(window, 1 / sound.rate)
    shares = (
        np.clip(np.minimum(centres + bin_hz / 2, high_hz) - np.maximum(centres - bin_hz / 2, low_hz), 0, None) / bin_hz
    )

    power, frames = np.zeros(sound.channels), 0
    for start in range(first, max(first + 1, stop - window + 1), _BLOCK):
        block = sound.read(start, max(window, min(_BLOCK + window - 1, stop - start)))
        spectra = np.fft.rfft(sliding_window_view(block, window, axis=0)[:: window // 4] * taper)
        power += (np.abs(spectra) ** 2 @ shares).sum(axis=0)
        frames += len(spectra)
    mean = (power.max() if channel is None else power[channel]) * 2 / (frames * window * float(taper @ taper))
    return round(10 * math.log10(mean), 1) if mean > 0 else None
