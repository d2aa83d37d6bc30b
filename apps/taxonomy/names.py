"""From a name as someone wrote it to one of the project's species."""

from dataclasses import asdict

from apps.projects.models import Project
from apps.taxonomy.models import Kind, Species
from pamqa.errors import Refusal
from pamqa.taxonomy.search import search
from pamqa.taxonomy.song_types import song_type
from pamqa.taxonomy.taxon import Taxon, name_key
from pamqa.taxonomy.world import world_list
from pamqa.text import tidy

UNKNOWN_CODE = "UNKN"
#: In a search, a species that the project already has beats one that matches this much better.
HOME_ADVANTAGE = 15


def taxon_key(taxon: Taxon) -> str:
    name = taxon.scientific_name or taxon.code or taxon.common_name
    return (name_key(name) or name.strip())[:200]


class SpeciesIndex:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.by_key: dict[str, Species] = {}
        self.by_other_name: dict[str, set[Species]] = {}
        for species in project.species.all():
            self._remember(species)

    def find(self, name: str) -> Species | None:
        """The project's species of that name, if it has one."""
        key = taxon_key(Taxon(name))
        if key in self.by_key:
            return self.by_key[key]
        if len(namesakes := self.by_other_name.get(key, set())) == 1:
            return next(iter(namesakes))
        taxon = world_list().find(name)
        return self.by_key.get(taxon_key(taxon)) if taxon else None

    def require(self, name: str) -> Species:
        """The species of a name that must be in the project's list or the world's."""
        if species := self.find(name):
            return species
        if taxon := world_list().find(name):
            return self.add(taxon)
        close = ", ".join(taxon.common_name for taxon in species_search(self.project, name, limit=3))
        raise Refusal(f"No species is called “{name}”." + (f" Close names: {close}." if close else ""))

    def ensure(self, *, name: str = "", scientific: str = "", common: str = "", code: str = "") -> Species:
        """The species of a table's row. A name that nobody knows is kept as written."""
        if species := self.find(name) if name else self.by_key.get(name_key(scientific)):
            return species
        world = world_list()
        taxon = world.find(name) if name else None
        taxon = taxon or world.resolve(scientific=scientific or (name if common else ""), common=common, code=code)
        if taxon:
            return self.add(taxon)
        written = name or common or scientific or code
        return self.find(written) or self.add(Taxon(common_name=tidy(written), code=code), kind=Kind.UNRESOLVED)

    def add(self, taxon: Taxon, kind: str = "") -> Species:
        key = taxon_key(taxon)
        if key not in self.by_key:
            fields = {field: text[:200] for field, text in asdict(taxon).items()} | {"kind": kind or taxon.kind}
            if song := song_type(taxon.scientific_name):
                fields |= {"tone": song[0], "pattern": song[1], "song_is_model_labelled": True}
            self._remember(self.project.species.get_or_create(key=key, defaults=fields)[0])
        return self.by_key[key]

    def _remember(self, species: Species) -> None:
        self.by_key[species.key] = species
        for name in filter(None, (species.scientific_name, species.common_name, species.code)):
            self.by_other_name.setdefault(name_key(name), set()).add(species)


def species_search(project: Project, query: str, *, limit: int = 9) -> list[Taxon]:
    """The best matches in the project's list and the world's. A whole code or name always comes first."""
    own = [species.as_taxon() for species in project.species.all()]
    ranked = [(score + HOME_ADVANTAGE, score, taxon) for taxon, score in search(query, own, limit)]
    ranked += [(score, score, taxon) for taxon, score in search(query, world_list().taxa, limit)]
    ranked.sort(key=lambda match: (match[1] < 100, -match[0]))
    distinct: dict[str, Taxon] = {}
    for *_, taxon in ranked:
        distinct.setdefault(taxon_key(taxon), taxon)
    return list(distinct.values())[:limit]
