"""File names read by a pattern that the user gives, such as {site}_%d%m%y_%H%M."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePath

from pamqa.errors import Refusal

#: As strftime has them. A single digit is accepted where a separator shows the number's end.
_CODES = {
    "%Y": r"\d{4}",
    "%y": r"\d\d",
    "%m": r"\d\d",
    "%b": r"[a-z]{3}",
    "%d": r"\d\d",
    "%j": r"\d{3}",
    "%H": r"\d\d",
    "%I": r"\d\d",
    "%p": r"[ap]m",
    "%M": r"\d\d",
    "%S": r"\d\d",
    "%z": r"Z|[+-]\d\d:?\d\d",
}
_MAY_BE_SHORT = ("%m", "%d", "%H", "%I")
_WILDCARDS = {"{site}": r"(?P<site>[^/]+?)", "{recorder}": r"(?P<recorder>[^/]+?)", "*": r"[^/]*?"}
_MAX_WILDCARDS = 3  # Each multiplies the time that a name which does not fit can take.
_TOKEN = re.compile(r"(%.?|\{\w*\}|\*)")
_SUFFIX = re.compile(r"\.(wav|flac|mp3|og[ga]|opus|aiff?)$", re.IGNORECASE)


@dataclass(frozen=True)
class PatternParts:
    started: datetime | None = None
    site: str = ""
    recorder: str = ""


class NamePattern:
    """Fits the start of a name. With slashes, it also fits the folders just above the file."""

    def __init__(self, text: str) -> None:
        text = _SUFFIX.sub("", unicodedata.normalize("NFC", text.strip()).replace("\\", "/")).strip("/")
        pieces = [piece for piece in _TOKEN.split(text) if piece]
        _check([piece for piece in pieces if _TOKEN.fullmatch(piece)])
        self._codes = [piece for piece in pieces if piece in _CODES]
        self._depth = text.count("/") + 1
        neighbours = zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False)
        ending = "$" if pieces[-1] in _WILDCARDS else r"(?!\d)" if pieces[-1] in _CODES else ""
        self._regex = re.compile("".join(_expression(*three) for three in neighbours) + ending, re.IGNORECASE)

    def read(self, path: PurePath) -> PatternParts | None:
        """Return None if the name does not fit."""
        name = _SUFFIX.sub("", unicodedata.normalize("NFC", "/".join(path.parts[-self._depth :])))
        if match := self._regex.match(name):
            found = match.groupdict()
            with suppress(ValueError):
                written = " ".join(found[code[1]] for code in self._codes).upper()
                started = datetime.strptime(written, " ".join(self._codes)) if self._codes else None
                if started is None or 1900 < started.year < 2200:
                    return PatternParts(started, found.get("site", "").strip("-_ ."), found.get("recorder", ""))
        return None


def _expression(before: str, piece: str, after: str) -> str:
    if piece not in _CODES:
        return _WILDCARDS.get(piece) or re.escape(piece)
    stands_alone = piece in _MAY_BE_SHORT and not any(_TOKEN.fullmatch(other) for other in (before, after))
    digits = r"\d\d?" if stands_alone else _CODES[piece]
    return f"(?P<{piece[1]}>{digits})"


def _check(tokens: list[str]) -> None:
    known = " ".join([*_CODES, *_WILDCARDS])
    for token in tokens:
        if token not in _CODES and token not in _WILDCARDS:
            raise Refusal(f"A pattern cannot have “{token}”. It can have: {known}")
        if token != "*" and tokens.count(token) > 1:
            raise Refusal(f"The pattern has {token} twice. The month is %m, and the minute %M.")
    if sum(token in _WILDCARDS for token in tokens) > _MAX_WILDCARDS:
        raise Refusal(f"A pattern can have at most {_MAX_WILDCARDS} of {{site}}, {{recorder}} and *.")
    has = set(tokens)
    if not has - {"*"}:
        raise Refusal("The pattern reads nothing. For POND_120624_0530.wav, write {site}_%d%m%y_%H%M")
    has_date = has & {"%Y", "%y"} and ("%j" in has or ("%d" in has and has & {"%m", "%b"}))
    has_hour = "%H" in has or {"%I", "%p"} <= has
    if has & _CODES.keys() and not (has_date and has_hour):
        raise Refusal("A pattern with a time needs the year, month, day and hour, as in %Y%m%d_%H%M%S.")
