"""Join the checklists into indexes from a name's key to its taxon."""

import re
from dataclasses import dataclass, field, replace
from typing import cast

from rapidfuzz.distance import OSA

from pamqa.taxonomy.tables import checklist, own_table
from pamqa.taxonomy.taxon import Kind, Taxon, name_key

Index = dict[str, Taxon | None]  # None marks a name that two taxa share.

# The Institute for Bird Populations and WildTrax give each of these to a different bird.
_DISPUTED_CODES = ("btah", "cofl", "hocr", "rnaw", "rwan", "stts", "ycpa")
_ENDING = re.compile(r"(us|um|a|is|e|ii|i)$")


@dataclass
class Names:
    taxa: list[Taxon] = field(default_factory=list)
    scientific: Index = field(default_factory=dict)
    common: Index = field(default_factory=dict)
    codes: Index = field(default_factory=dict)
    genera: dict[str, Taxon] = field(default_factory=dict)

    def add(self, taxon: Taxon, *other_names: str) -> None:
        self.taxa.append(taxon)
        _enter(self.scientific, taxon.scientific_name, taxon)
        _enter(self.common, taxon.common_name, taxon)
        _enter(self.codes, taxon.code, taxon)
        for name in other_names:
            _enter(self.codes if name.isupper() else self.common, name, taxon)


def _enter(index: Index, name: str, taxon: Taxon) -> None:
    if name and index.setdefault(key := name_key(name), taxon) is not taxon:
        index[key] = None


def same_epithet(scientific_name: str, taxon: Taxon, *, slips: bool = True) -> bool:
    """Say whether a name could be the taxon's in another genus, where its ending follows the genus's gender."""
    names = [name.lower().split() for name in (scientific_name, taxon.scientific_name)]
    if min(map(len, names)) < 2:
        return False
    return OSA.distance(*(_ENDING.sub("", words[1]) for words in names)) <= slips


def _bird(scientific: str, common: str, order: str, family: str, code: str = "") -> Taxon:
    return Taxon(scientific, common, code, "species", "species", "Animalia", "Aves", order, family)


def _ebird(year: int) -> list[tuple[str, ...]]:
    return checklist("ebird", year, "common_name", "ebird_code", "order", "family")


def current_names() -> Names:
    names = Names()
    for row in own_table("genera"):
        relative = Taxon("", "", "", "species", "species", "Animalia", row["taxon_class"], row["order"], row["family"])
        names.genera.update(dict.fromkeys(row["genera"].lower().split(), relative))
    for row in own_table("signals"):
        kingdom = "Animalia" if row["taxon_class"] else ""
        signal = Taxon("", row["common_name"], row["code"], cast(Kind, row["kind"]), "", kingdom, row["taxon_class"])
        names.add(signal, *row["other_names"].split("|"))

    own = {row["scientific_name"]: row for row in own_table("species")}
    banding = checklist("ibp", 2024, "common_name", "alpha", "alpha6")
    alpha_codes = {name: code for scientific, common, code, _ in banding for name in (scientific, common)}
    for scientific, common, ebird_code, order, family in _ebird(2024):
        taxon = _bird(scientific, common, order, family, alpha_codes.get(common) or alpha_codes.get(scientific, ""))
        if scientific in own:
            taxon = _add_own(names, taxon, own.pop(scientific))
        else:
            names.add(taxon)
        names.codes[ebird_code] = taxon
    for scientific, row in own.items():
        genus = scientific.split()[0]
        relative = names.genera.get(genus.lower()) or next(t for t in names.taxa if t.scientific_name.startswith(genus))
        _add_own(names, replace(relative, scientific_name=scientific, common_name="", code=""), row)

    for scientific, common, code, long_code in banding:
        _add_banding_name(names, scientific, common, code, long_code)
    names.codes.update(dict.fromkeys(_DISPUTED_CODES))
    return names


def _add_own(names: Names, listed: Taxon, row: dict[str, str]) -> Taxon:
    taxon = replace(listed, code=row["code"] or listed.code, common_name=row["common_name"] or listed.common_name)
    other_names = row["other_names"].split("|")
    names.add(taxon, listed.code, listed.common_name, *other_names)
    for name in other_names:
        if re.fullmatch(r"[A-Z][a-z]+( [a-z]+)+", name):
            _enter(names.scientific, name, taxon)
    return taxon


def _add_banding_name(names: Names, scientific: str, common: str, *codes: str) -> None:
    """Lead a subspecies' or morph's codes to its species, and add the hybrids and the groups of species."""
    taxon = names.codes.get(codes[0].lower()) or names.common.get(name_key(common))
    if taxon is None and re.search(r"[/(.]|hybrid$", scientific):
        taxon = Taxon("", common, codes[0], "unknown", "", "Animalia", "Aves")
        names.add(taxon)
    elif taxon is None:
        words = scientific.split()
        taxon = names.scientific.get(name_key("".join(words[:2])))
        if taxon and words[2:3] == ["x"]:
            taxon = replace(taxon, scientific_name=scientific, common_name=common, code=codes[0], rank="hybrid")
            names.add(taxon)
    if taxon:
        names.common.setdefault(name_key(common), taxon)
        for code in filter(None, codes):
            names.codes.setdefault(code.lower(), taxon)


def former_names(current: Names) -> Names:
    """Return the names of earlier eBird lists, BirdNET's among them, and of other authorities."""
    former = Names()

    def species(scientific: str, common: str, code: str = "") -> Taxon | None:
        key = name_key(scientific)
        if taxon := current.scientific.get(key) or former.scientific.get(key):
            return taxon
        # A code or common name that passed to another species in a split does not make the two names synonyms.
        for taxon in (current.codes.get(code), current.common.get(name_key(common))):
            if taxon and same_epithet(scientific, taxon):
                return taxon
        named = current.common.get(name_key(common))
        return named if named and named is current.codes.get(code) else None

    for scientific, common, code, order, family in dict.fromkeys(r for y in (2023, 2022, 2021) for r in _ebird(y)):
        # The lists do not say where a lumped species went, so it stays itself.
        taxon = species(scientific, common, code) or _bird(scientific, common, order, family)
        former.scientific.setdefault(name_key(scientific), taxon)
        former.common.setdefault(name_key(common), taxon)
        former.codes.setdefault(code, taxon)

    others = Names()
    ranked = checklist("avilist", 2025, "common_name", "taxon_rank")
    world = [row[:2] for row in ranked if row[2] == "species"] + checklist("birdlife", 2024, "common_name")
    for scientific, common in dict.fromkeys(world + checklist("ibp", 2024, "common_name")):
        if len(scientific.split()) == 2 and "/" not in scientific and (found := species(scientific, common)):
            _enter(others.scientific, scientific, found)
            _enter(others.common, common, found)
    for scientific, common, code, french in checklist("bbl", 2025, "common_name", "alpha", "french_name"):
        if found := current.common.get(name_key(common)) or species(scientific, common):
            _enter(others.codes, code, found)
            _enter(others.common, french, found)
    return Names(
        scientific=others.scientific | former.scientific,
        common=others.common | former.common,
        codes=others.codes | former.codes,
    )
