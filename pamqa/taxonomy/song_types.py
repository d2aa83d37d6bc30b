"""What species sound like. Both tables are model-labelled: starting values, not checked by listening."""

from collections import defaultdict
from functools import cache

from pamqa.taxonomy.tables import own_table
from pamqa.taxonomy.world import world_list

# After Pieplow (2017), with polyphonic and noisy sounds as one tone.


@cache
def _song_types() -> dict[str, tuple[str, str]]:
    return {row["scientific_name"]: (row["tone"], row["pattern"]) for row in own_table("song_types")}


@cache
def _confusables() -> dict[str, list[str]]:
    alike: dict[str, list[str]] = defaultdict(list)
    for row in own_table("confusables"):
        group = row["species"].split("|")
        for name in group:
            alike[name].extend(other for other in group if other != name)
    return {name: list(dict.fromkeys(others)) for name, others in alike.items()}


def _listed_name(scientific_name: str) -> str:
    taxon = world_list().find(scientific_name) if scientific_name else None
    return taxon.scientific_name if taxon else scientific_name


def song_type(scientific_name: str) -> tuple[str, str] | None:
    """Return the tone and pattern of a species' song, or of its main call if it has no song."""
    return _song_types().get(_listed_name(scientific_name))


def confusables(scientific_name: str) -> list[str]:
    """Return the scientific names of the species that this one is often taken for."""
    return list(_confusables().get(_listed_name(scientific_name), ()))
