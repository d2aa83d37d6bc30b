"""The world list: eBird's 2024 birds, other often-tagged animals, and codes for unknown sounds and noise."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property

from rapidfuzz import fuzz

from pamqa.taxonomy.checklists import Names, current_names, former_names, same_epithet
from pamqa.taxonomy.taxon import Taxon, name_key, name_words

__all__ = ["Taxon", "WorldList", "name_key", "world_list"]

# Where species went that were moved before the oldest checklist at hand.
_MOVED_TO = {
    "ammodramus": "ammospiza centronyx",
    "anas": "mareca spatula",
    "bufo": "anaxyrus",
    "caprimulgus": "antrostomus",
    "carduelis": "acanthis chloris linaria spinus",
    "carpodacus": "haemorhous",
    "chen": "anser",
    "dendroica": "setophaga",
    "grus": "antigone",
    "hyla": "dryophytes pseudacris",
    "hyliola": "pseudacris",
    "larus": "chroicocephalus leucophaeus",
    "oporornis": "geothlypis",
    "oreothlypis": "leiothlypis",
    "parula": "setophaga",
    "parus": "baeolophus cyanistes lophophanes periparus poecile",
    "phalacrocorax": "nannopterum urile",
    "picoides": "dryobates",
    "rana": "lithobates",
    "regulus": "corthylio",
    "seiurus": "parkesia",
    "sylvia": "curruca",
    "vermivora": "leiothlypis",
    "wilsonia": "cardellina setophaga",
}
_LATIN = re.compile(r"[a-z]{2,}( (?!(spp?|species|hybrid|family|order)\b)[a-z][a-z-]+){1,2}")
_UNIDENTIFIED = re.compile(r"\s*(unidentified|unknown)\b", re.IGNORECASE)


class WorldList:
    """Finds the taxon that a name means. `taxa` holds the ones that a search offers."""

    def __init__(self) -> None:
        self._current = current_names()
        self.taxa: tuple[Taxon, ...] = tuple(self._current.taxa)

    @cached_property
    def _former(self) -> Names:
        # Six more checklists, so they wait for the first name that is not current.
        return former_names(self._current)

    @cached_property
    def _genera(self) -> dict[str, list[Taxon]]:
        genera = defaultdict(list)
        for taxon in self.taxa:
            genera[_genus(taxon)].append(taxon)
        return dict(genera)

    def find(self, name: str) -> Taxon | None:
        """Return the taxon of a scientific or common name, alpha code, eBird code or BirdNET label.

        None means that the name is unknown or ambiguous.
        """
        key = name_key(name)
        for names in (self._current.scientific, self._current.common, self._current.codes):
            if key in names:
                return names[key]
        if taxon := self._by_scientific(name) or self._by_common(name) or self._by_code(name):
            return taxon
        scientific, label, common = name.partition("_")
        taxon = self.resolve(scientific=scientific, common=common) if label else None
        # Any two words before an underscore look like a binomial. Believe it only in a genus that is known.
        return taxon if taxon and (taxon.taxon_class or taxon.kind == "noise") else None

    def resolve(self, *, scientific: str = "", common: str = "", code: str = "") -> Taxon | None:
        """Return the taxon of a row that has several names. The scientific name counts most, and the code least."""
        scientific, common, code = (" ".join(name.split()) for name in (scientific, common, code))
        if _UNIDENTIFIED.match(common):
            listed = self._by_common(_UNIDENTIFIED.sub("Unidentified", common, count=1)) or self._by_code(code)
            if listed and listed.kind == "unknown":
                return listed
            return Taxon(common_name=common, code=code.upper(), kind="unknown")

        named = self._by_common(common) or self._by_common(scientific)
        if taxon := self._by_scientific(scientific):
            # Circus cyaneus, Northern Harrier, NOHA: the scientific name is from before a split, and is outvoted.
            if named and len(code) == 4 and named == self._by_code(code) and named.family == taxon.family != "":
                return named
            return taxon
        if _LATIN.fullmatch(scientific.lower()):
            # The Red Squirrel of a row that says Sciurus vulgaris is not the list's Red Squirrel.
            if named and (named.kind == "noise" or same_epithet(scientific, named) or named == self._by_code(code)):
                return named
            return self._unlisted(scientific.capitalize(), common, code.upper())
        if taxon := named or self._by_scientific(common):
            return taxon

        coded = self._by_code(code)
        # Alpha codes clash between lists, so one must fit the name beside it. eBird's codes do not clash.
        if coded and common and len(code) <= 4 and name_key(common) != name_key(code):
            words = (" ".join(name_words(name)) for name in (common, coded.common_name))
            return coded if fuzz.token_set_ratio(*words) >= 85 else None
        return coded

    def has(self, taxon: Taxon) -> bool:
        """Say whether a taxon from `resolve` is one of the lists', or at least a plain "unidentified"."""
        return taxon.kind != "species" or self._by_scientific(taxon.scientific_name) is not None

    def claimants(self, code: str) -> list[Taxon]:
        """Return the taxa that a code is given to. There may be several, or one for a code that `find` refuses."""
        return [taxon for taxon in self.taxa if taxon.code and taxon.code == code.strip().upper()]

    def _by_scientific(self, name: str) -> Taxon | None:
        key = name_key(name)
        if not key:
            return None
        if taxon := self._current.scientific.get(key) or self._former.scientific.get(key):
            return taxon
        if not _LATIN.fullmatch(" ".join(name.lower().split())):
            return None
        genus, epithet, *subspecies = name.lower().split()
        if subspecies:
            return self._by_scientific(f"{genus} {epithet}")
        moved = (taxon for new in _MOVED_TO.get(genus, "").split() for taxon in self._genera[new])
        return _only(taxon for taxon in moved if same_epithet(name, taxon, slips=False))

    def _by_common(self, name: str) -> Taxon | None:
        key = name_key(name)
        return (self._current.common.get(key) or self._former.common.get(key)) if key else None

    def _by_code(self, code: str) -> Taxon | None:
        key = name_key(code)
        if not key or key in self._current.codes:
            return self._current.codes.get(key)
        return self._former.codes.get(key)

    def _unlisted(self, scientific: str, common: str, code: str) -> Taxon | None:
        genus, _, *subspecies = scientific.lower().split()
        relative = self._current.genera.get(genus) or next(iter(self._genera.get(genus, ())), None)
        if relative is None and name_key(common) == name_key(scientific):
            return None  # Tables repeat a label such as "Heavy Equipment" in both columns.
        return replace(
            relative or Taxon(kingdom="Animalia"),
            scientific_name=scientific,
            common_name=common,
            code=code,
            rank="subspecies" if subspecies else "species",
        )


def _genus(taxon: Taxon) -> str:
    return taxon.scientific_name.partition(" ")[0].lower()


def _only(taxa: Iterable[Taxon]) -> Taxon | None:
    found = list(taxa)
    return found[0] if len(found) == 1 else None


@cache
def world_list() -> WorldList:
    return WorldList()
