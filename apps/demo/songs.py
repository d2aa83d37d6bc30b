"""Made-up songs. Each has a shape of its own in a spectrogram, loosely after the bird whose name it borrows."""

from dataclasses import dataclass

import numpy as np

RATE = 22_050
#: A note is (start s, length s, first kHz, last kHz, buzz kHz).
Note = tuple[float, float, float, float, float]


@dataclass(frozen=True)
class Song:
    code: str
    commonness: float
    #: How often a tag of this bird names one of its sound-alikes instead.
    error_rate: float
    sound_alike: str
    notes: list[Note]

    @property
    def length_s(self) -> float:
        return max(start + length for start, length, *_ in self.notes)

    @property
    def band_hz(self) -> tuple[float, float]:
        edges = [
            pitch + side * buzz for *_, first, last, buzz in self.notes for pitch in (first, last) for side in (-1, 1)
        ]
        return min(edges) * 1000, max(edges) * 1000


def _series(
    count: int, step_s: float, length_s: float, *pitch: float, start_s: float = 0, rise: float = 0
) -> list[Note]:
    first, last, buzz = (*pitch, 0)[:3]
    return [(start_s + n * step_s, length_s, first + n * rise, last + n * rise, buzz) for n in range(count)]


SONGS = [
    Song("WTSP", 9, 0.02, "BCCH", [(0, 0.6, 3.3, 3.3, 0), *_series(6, 0.27, 0.2, 4.2, 4.2, start_s=0.75)]),
    Song("SWTH", 6, 0.04, "HETH", _series(6, 0.25, 0.22, 1.8, 2.8, 0.15, rise=0.5)),
    Song(
        "HETH", 5, 0.08, "SWTH", [(0, 0.4, 2.4, 2.4, 0), *_series(5, 0.17, 0.13, 4.6, 3.6, 0.2, start_s=0.5, rise=-0.2)]
    ),
    Song("OVEN", 4, 0.03, "COYE", _series(8, 0.26, 0.08, 6.5, 3.5) + _series(8, 0.26, 0.09, 3, 4.6, start_s=0.11)),
    Song("CHSP", 5, 0.17, "DEJU", _series(30, 0.06, 0.035, 7.4, 3.8)),
    Song("DEJU", 4, 0.22, "PAWA", _series(13, 0.12, 0.08, 3.6, 5.6)),
    Song("TEWA", 4, 0.08, "NAWA", _series(5, 0.16, 0.06, 8.6, 7) + _series(12, 0.08, 0.04, 6, 3.8, start_s=0.9)),
    Song("REVI", 4, 0.2, "PHVI", [(0, 0.15, 2.6, 4.6, 0), (0.2, 0.18, 4.8, 3, 0), (1.1, 0.25, 3, 5, 0)]),
    Song("ALFL", 3, 0.1, "LEFL", [(0, 0.15, 3, 3.4, 0.5), (0.22, 0.3, 3.6, 5, 0.8), (0.55, 0.1, 4, 3, 0)]),
    Song("COYE", 2, 0.05, "OVEN", _series(4, 0.45, 0.16, 3.4, 6.4) + _series(4, 0.45, 0.18, 5, 3, start_s=0.2)),
    Song("BCCH", 1.5, 0.08, "WTSP", [(0, 0.4, 4.1, 3.9, 0), (0.5, 0.45, 3.4, 3.4, 0)]),
    Song("NAWA", 1.2, 0.25, "TEWA", _series(5, 0.22, 0.14, 5.5, 8.2) + _series(6, 0.1, 0.06, 3.6, 5, start_s=1.2)),
    Song("PAWA", 0.8, 0.3, "CHSP", _series(11, 0.14, 0.1, 5, 5.8, 0.7)),
    Song("PHVI", 0.6, 0.4, "REVI", [(0, 0.2, 6, 3.8, 0), (0.28, 0.12, 4, 6.2, 0), (1.5, 0.2, 5.8, 4, 0)]),
    Song("LEFL", 1, 0.15, "ALFL", _series(3, 0.6, 0.05, 6.6, 4, 0.4) + _series(3, 0.6, 0.05, 4, 6.4, start_s=0.11)),
]


def sing(song: Song, pitch: float) -> np.ndarray:
    sound = np.zeros(round(song.length_s * RATE) + 2, dtype=np.float32)
    for start_s, length_s, first, last, buzz in song.notes:
        along = np.linspace(0, 1, round(length_s * RATE))
        khz = first + (last - first) * along**1.5 + buzz * np.sin(2 * np.pi * 70 * length_s * along)
        note = np.sin(2 * np.pi * np.cumsum(khz * 1000 * pitch) / RATE) * np.sin(np.pi * along).clip(0) ** 0.5
        at = round(start_s * RATE)
        sound[at : at + len(note)] += note
    return sound


def background(seconds: int, rng: np.random.Generator) -> np.ndarray:
    """Hiss that is louder towards the bottom, as wind and distant traffic are."""
    spectrum = np.fft.rfft(rng.standard_normal(seconds * RATE))
    return (0.006 * np.fft.irfft(spectrum / np.sqrt(np.linspace(0.02, 2, len(spectrum))))).astype(np.float32)
