import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

Kind = Literal["species", "unknown", "noise"]
TONES = ("whistle", "hoot", "click", "buzzy", "polynoise", "nasal")
PATTERNS = ("phrase", "series", "warble", "trill")


@dataclass(frozen=True, slots=True)
class Taxon:
    """What a tag can name. Unknown and noise codes have no scientific name."""

    scientific_name: str = ""
    common_name: str = ""
    code: str = ""
    kind: Kind = "species"
    rank: str = ""
    kingdom: str = ""
    taxon_class: str = ""
    order: str = ""
    family: str = ""


_APOSTROPHES = "'`´ʻʼ‘’′"
_BREAK = re.compile(r"[\W_]+")


def name_words(text: str) -> list[str]:
    """Return a name's words without letter case, accents, apostrophes or British spellings."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", "".join(char for char in text if char not in _APOSTROPHES))
        text = "".join(char for char in letters if unicodedata.category(char) not in {"Mn", "Cf"})
    text = text.casefold().replace("'", "").replace("`", "").replace("grey", "gray").replace("colour", "color")
    return _BREAK.sub(" ", text).split()


def name_key(text: str) -> str:
    """Return the form in which names are compared.

    >>> name_key("Le Conte’s  Sparrow") == name_key("LECONTES SPARROW")
    True
    """
    return "".join(name_words(text))
