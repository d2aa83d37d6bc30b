"""An index of an MP3's frames.

libsndfile guesses the length of an MP3 that has no Xing header, and stops reading at its guess. It also seeks by
passing over every earlier frame. With an index the length is exact, and only the frames that are wanted get decoded.
"""

from array import array
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO

_RATES = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}  # MPEG 1, 2 and 2.5.
_KBITS_MPEG1 = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_KBITS_MPEG2 = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_DECODER_DELAY = 529
_SEARCH_BYTES = 1 << 18
# A frame overlaps the sound of those before it, and may keep its data in their last 511 bytes.
_RUN_UP_FRAMES = 3
_RUN_UP_BYTES = 1500


@dataclass(frozen=True)
class Mp3Layout:
    rate: int
    channels: int
    offsets: array
    delay: int  # Samples that the codec put before the sound.
    samples: int
    stated_samples: int | None
    tag: bytes

    def excerpt(self, file: BinaryIO, first: int, count: int) -> tuple[bytes, int]:
        """Return a stream that holds these samples, and how many decoded samples come before them."""
        per_frame = _samples_per_frame(self.rate)
        first += self.delay
        settled = max(0, first // per_frame - _RUN_UP_FRAMES)
        start = bisect_left(self.offsets, self.offsets[settled] - _RUN_UP_BYTES)
        frames = []
        for offset in self.offsets[start : (first + count) // per_frame + 2]:
            file.seek(offset)
            header = file.read(3)
            frames.append(bytearray(header + file.read(_headers()[header][0] - 3)))
        if start:
            self._silence_run_up(frames)
        # The padding is never decoded. It keeps libsndfile's guess, made from the first frame, from falling short.
        stream = b"".join(frames).ljust((len(frames) + 2) * (len(frames[0]) + 1), b"\0")
        return stream, first - start * per_frame

    def _silence_run_up(self, frames: list[bytearray]) -> None:
        """Blank the frames whose data may lie before the excerpt, or the decoder complains on standard error."""
        side_bytes = _side_bytes(self.rate, self.channels)
        pointer_bits = 9 if self.rate >= 32000 else 8
        carried = 0
        for frame in frames:
            if carried >= 2**pointer_bits - 1:
                return
            side = 4 if frame[1] & 1 else 6  # After the checksum, if there is one.
            frame[side : side + side_bytes] = (carried << (8 * side_bytes - pointer_bits)).to_bytes(side_bytes)
            carried += len(frame) - side - side_bytes


def read_layout(file: BinaryIO, file_bytes: int) -> Mp3Layout | None:
    """Index the file, or return None if it is not MPEG layer III."""
    file.seek(0)
    head = file.read(10)
    tag_bytes = 10 + sum(byte << 7 * i for i, byte in enumerate(head[:5:-1])) if head.startswith(b"ID3") else 0
    tag = file.read(min(tag_bytes, 1 << 16))
    position = _next_frame(file, tag_bytes, file_bytes)
    if position is None:
        return None
    file.seek(position)
    opening = file.read(200)
    rate = _headers()[opening[:3]][1]
    channels = 1 if opening[3] >> 6 == 3 else 2

    sizes = {header: size for header, (size, its_rate) in _headers().items() if its_rate == rate}
    offsets = array("q")
    while position is not None and position < file_bytes:
        file.seek(position)
        size = sizes.get(file.read(3))
        if size and position + size <= file_bytes:
            offsets.append(position)
            position += size
        else:
            position = _next_frame(file, position + 1, file_bytes)

    per_frame = _samples_per_frame(rate)
    xing = opening[4 + _side_bytes(rate, channels) :]
    if not xing.startswith((b"Xing", b"Info")):
        return Mp3Layout(rate, channels, offsets, 0, len(offsets) * per_frame, None, tag)
    del offsets[0]  # The Xing header fills a frame of its own.
    stated_frames, delay, padding = _read_xing(xing)
    trimmed = max(padding, _DECODER_DELAY) if len(offsets) >= stated_frames else _DECODER_DELAY
    samples = max(0, len(offsets) * per_frame - delay - trimmed)
    stated = stated_frames * per_frame - delay - padding if len(offsets) < stated_frames else None
    return Mp3Layout(rate, channels, offsets, delay + _DECODER_DELAY, samples, stated, tag)


def _read_xing(xing: bytes) -> tuple[int, int, int]:
    """Return the number of frames, and the samples that the encoder added before and after the sound."""
    flags = int.from_bytes(xing[4:8])
    frames = int.from_bytes(xing[8:12]) if flags & 1 else 0
    encoder = xing[8 + sum(size for bit, size in ((1, 4), (2, 4), (4, 100), (8, 4)) if flags & bit) :]
    delay, padding = divmod(int.from_bytes(encoder[21:24]), 4096) if any(encoder[:1]) else (0, 0)
    return frames, delay, padding


def _next_frame(file: BinaryIO, position: int, file_bytes: int) -> int | None:
    """Find the next run of frames. One header alone turns up by chance in any bytes."""
    file.seek(position)
    block = file.read(_SEARCH_BYTES)
    candidate = block.find(b"\xff")
    while candidate >= 0:
        following = candidate
        for _ in range(4):
            header = _headers().get(block[following : following + 3])
            if header is None:
                break
            following += header[0]
            if position + following == file_bytes:
                return position + candidate
        else:
            return position + candidate
        candidate = block.find(b"\xff", candidate + 1)
    return None


def _samples_per_frame(rate: int) -> int:
    return 1152 if rate >= 32000 else 576


def _side_bytes(rate: int, channels: int) -> int:
    return ((17, 32) if rate >= 32000 else (9, 17))[channels - 1]


@cache
def _headers() -> dict[bytes, tuple[int, int]]:
    """Map the first three bytes of every valid header to the frame's size and sample rate."""
    headers = {}
    for version, rates in _RATES.items():
        for rate_index, rate in enumerate(rates):
            for kbit_index, kbits in enumerate(_KBITS_MPEG1 if version == 3 else _KBITS_MPEG2, start=1):
                size = _samples_per_frame(rate) * kbits * 125 // rate
                for unchecked in (0, 1):
                    for low_bits in range(4):  # A pad byte, and a private bit.
                        header = (0xFF, 0xE2 | version << 3 | unchecked, kbit_index << 4 | rate_index << 2 | low_bits)
                        headers[bytes(header)] = (size + (low_bits >> 1), rate)
    return headers
