"""Reading a list of the species that a run may report."""

import re
from collections.abc import Sequence
from functools import cached_property

from pamqa.errors import Refusal
from pamqa.taxonomy.taxon import Taxon, name_key

_SEPARATORS = re.compile(r"[_,;|\t()]| [-–] ")
_HEADING = re.compile(r"(species|scientific|common|english|latin|name|label|list|code|alpha|birdnet)+s?")
_NUMBERING = re.compile(r"^\s*\d+[.)]\s")
_NAMED_LINES = 5


def read_species_list(text: str, labels: Sequence[str]) -> list[int]:
    """Return the sorted indexes of the labels that a list names, one species a line.

    A line is a BirdNET label in any language, a scientific or common name, a code, or several of these for one species.
    """
    index = _LabelIndex(labels)
    chosen: set[int] = set()
    unknown: list[str] = []
    for number, line in enumerate(text.splitlines(), start=1):
        line = _NUMBERING.sub("", line.partition("#")[0]).strip("\ufeff \t")
        names = [name.strip("\"' ") for name in _SEPARATORS.split(line) if any(map(str.isalpha, name))]
        if not names or line.startswith("sep="):
            continue
        if found := index.find(line, names):
            chosen |= found
        elif not chosen and _is_header(names, index):
            unknown.clear()  # What stands above a header is a title.
        else:
            unknown.append(f"line {number} “{line[:60]}”")
    if unknown:
        more = f" and {len(unknown) - _NAMED_LINES} more" if len(unknown) > _NAMED_LINES else ""
        raise Refusal(
            f"The species list has lines that do not name one species that BirdNET knows: "
            f"{', '.join(unknown[:_NAMED_LINES])}{more}. Correct or remove them."
        )
    if not chosen:
        raise Refusal("The species list names no species. Write one on each line.")
    return sorted(chosen)


def _is_header(names: list[str], index: "_LabelIndex") -> bool:
    headings = [name for name in names if _HEADING.fullmatch(name_key(name))]
    return bool(headings) and not any(index.find(name, [name]) for name in names if name not in headings)


class _LabelIndex:
    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._scientific = {name_key(label.partition("_")[0]): {i} for i, label in enumerate(labels)}
        self._common = {name_key(label.partition("_")[2]): {i} for i, label in enumerate(labels)}

    def find(self, line: str, names: list[str]) -> set[int]:
        if whole := self._as_spelled(line):
            return whole
        scientific = [found for name in names if (found := self._scientific.get(name_key(name)))]
        if scientific:
            # Beside a scientific name, an unknown one is a translation or a remark.
            meanings = [*scientific, *filter(None, map(self._as_spelled, names))]
        else:
            meanings = [self._as_spelled(name) or self._as_synonym(name) for name in names]
        return set.intersection(*meanings) or (set() if scientific else self._as_synonym(line))

    def _as_spelled(self, name: str) -> set[int]:
        key = name_key(name)
        return self._scientific.get(key) or self._common.get(key) or set()

    def _as_synonym(self, name: str) -> set[int]:
        """Species that have been lumped since BirdNET was trained have several labels."""
        from pamqa.taxonomy.world import world_list

        taxon = world_list().find(name)
        return self._by_taxon.get(taxon, set()) if taxon else set()

    @cached_property
    def _by_taxon(self) -> dict[Taxon | None, set[int]]:
        from pamqa.taxonomy.world import world_list

        by_taxon: dict[Taxon | None, set[int]] = {}
        for i, label in enumerate(self._labels):
            by_taxon.setdefault(world_list().find(label), set()).add(i)
        return by_taxon
