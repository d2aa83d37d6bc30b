"""Search taxa as a verifier types."""

import heapq
import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from pamqa.taxonomy.taxon import Taxon, name_key, name_words
from pamqa.taxonomy.world import world_list

_LONGEST_QUERY = 100


class _Index:
    """Two names a taxon, common then scientific, as lines of one text that a regular expression scans at once."""

    def __init__(self, taxa: tuple[Taxon, ...]) -> None:
        self.taxa = taxa
        self.codes = [taxon.code.lower() for taxon in taxa]
        words = [name_words(name) for taxon in taxa for name in (taxon.common_name, taxon.scientific_name)]
        self.keys = ["".join(name) for name in words]
        self.lines = [f" {' '.join(name)}\n" for name in words]
        self.text = "".join(self.lines)
        self.ends = list(accumulate(map(len, self.lines)))
        self.vocabulary = sorted({word for name in words for word in name})

    def names_with(self, beginnings: list[str]) -> Iterator[tuple[int, bool]]:
        """Yield the names that have words with all these beginnings, and whether the name opens with the first."""
        first, *others = (re.compile(f" {beginning}") for beginning in beginnings)
        longest = max((first, *others), key=lambda pattern: len(pattern.pattern.partition("|")[0]))
        for name in {bisect_right(self.ends, match.start()) for match in longest.finditer(self.text)}:
            line = self.lines[name]
            for pattern in (first, *others):
                line, found = pattern.subn("-", line, count=1)  # Each typed word needs a word of its own.
                if not found:
                    break
            else:
                yield name, bool(first.match(self.lines[name]))

    def with_slips(self, word: str) -> str:
        slips = (len(word) >= 4) + (len(word) >= 8)
        near = process.extract(word, self.vocabulary, scorer=OSA.distance, score_cutoff=slips, limit=8) if slips else []
        return f"(?:{'|'.join([word, *(match[0] for match in near)])})"


# A project's list and the world's are searched in turn, again and again.
_recent: deque[_Index] = deque(maxlen=8)


def _index(taxa: tuple[Taxon, ...]) -> _Index:
    for index in tuple(_recent):  # A copy, as other threads may add to it.
        if index.taxa == taxa:
            return index
    _recent.append(index := _Index(taxa))
    return index


def search(query: str, taxa: Sequence[Taxon], limit: int = 10) -> list[tuple[Taxon, float]]:
    """Return the best matches by code, common or scientific name, each with a score up to 100.

    A whole code or name scores 100, a former name 95, the beginnings of a code or of words about 70 to 95, and a
    match with typing slips less. Equal scores keep the order of `taxa`.
    """
    words = name_words(query[:_LONGEST_QUERY])
    if not words:
        return []
    index, key = _index(tuple(taxa)), "".join(words)
    scores: dict[int, float] = {}

    def offer(place: int, score: float) -> None:
        if score > scores.get(place, 0):
            scores[place] = score

    for place, code in enumerate(index.codes):
        if code.startswith(key):
            offer(place, 100 if code == key else 70 + 20 * len(key) / len(code))
    for name, opens in index.names_with(words):
        offer(name // 2, 70 + 5 * opens + 20 * len(key) / len(index.keys[name]) - 2 * (name % 2))
    for _, likeness, name in process.extract(key, index.keys, scorer=fuzz.ratio, score_cutoff=80, limit=limit):
        offer(name // 2, 100 if likeness == 100 else 0.69 * likeness)
    if len(scores) < limit:
        for name, text in enumerate(index.keys):
            if text.startswith(key):  # Words run together, as in "yellowrump".
                offer(name // 2, 70 + 20 * len(key) / len(text) - 2 * (name % 2))
        renamed = world_list().find(" ".join(words))
        if renamed and (present := name_key(renamed.scientific_name or renamed.common_name)) in index.keys:
            offer(index.keys.index(present) // 2, 95)
        for name, opens in index.names_with([index.with_slips(word) for word in words]):
            offer(name // 2, 45 + 3 * opens + 0.2 * fuzz.ratio(key, index.keys[name]))
        if len(key) >= 4:
            for _, _, place in process.extract(key, index.codes, scorer=OSA.distance, score_cutoff=1, limit=None):
                offer(place, 60 if sorted(key) == sorted(index.codes[place]) else 40)

    best = heapq.nsmallest(limit, scores, key=lambda place: (-scores[place], place))
    return [(index.taxa[place], round(float(scores[place]), 1)) for place in best]
