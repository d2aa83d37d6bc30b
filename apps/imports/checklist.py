"""A project's own list of taxa, with the codes and names that its tables use for them."""

from dataclasses import replace
from typing import Any

from apps.imports import journal
from apps.imports.answers import name_answer
from apps.imports.upload import Upload
from apps.taxonomy.models import Species
from apps.taxonomy.names import SpeciesIndex, taxon_key
from pamqa.errors import Refusal
from pamqa.formats.checklist import read_checklist
from pamqa.taxonomy.taxon import Taxon
from pamqa.taxonomy.world import world_list


def checklist_import(upload: Upload) -> dict[str, Any]:
    project, rows = upload.project, upload.read(read_checklist)
    with upload.storing("checklist") as record:
        checklist = Checklist(upload)
        for number, part in enumerate(rows.iter_slices(2000)):
            upload.progress.update(number * 2000, rows.height)
            with journal.noting(record, edits=[project.species.all()], additions=[project.name_answers]):
                for row in part.iter_rows(named=True):
                    checklist.add(row)
        added = len(journal.added_ids(record, Species))
    summary = upload.summary(added, "name", {"for species that are listed already": rows.height - added})
    return upload.finish({"summary": summary, "added": added, "known": rows.height - added})


class Checklist:
    def __init__(self, upload: Upload) -> None:
        self.upload, self.index = upload, SpeciesIndex(upload.project)
        names = upload.project.tags.values_list("verbatim_name", flat=True).distinct()
        self.tagged = {taxon_key(Taxon(name)) for name in names}

    def add(self, row: dict[str, Any]) -> None:
        species = _species(self.index, row)
        binomial = row["scientific_name"] if " " in row["scientific_name"] else ""
        for name in filter(None, (row["name"], binomial, row["common_name"], row["code"])):
            meant, is_listed = self.index.find(name), world_list().find(name) is not None
            if meant == species:
                continue
            if meant and meant.is_unconfirmed:
                try:
                    name_answer(asked=meant, species=species)
                except Refusal as refusal:
                    self.upload.remark(row, str(refusal))
                self.index = SpeciesIndex(self.upload.project)
            elif meant and (not is_listed or taxon_key(Taxon(name)) in self.tagged):
                self.upload.remark(row, f"“{name}” means {meant} here already, and still does.")
            # A project's code may replace the world's. A name may not: tables and verdicts rely on those.
            elif not is_listed or (name == row["code"] and name not in (binomial, row["common_name"])):
                self.index.teach(name, species)


def _species(index: SpeciesIndex, row: dict[str, Any]) -> Species:
    """The listed species of a row, or else one of the project's own: a checklist's names are not asked about."""
    names = {"scientific": row["scientific_name"], "common": row["common_name"], "code": row["code"]}
    species = index.meaning(name=row["name"], **names)
    if species.is_unconfirmed:
        taxon = index.own_taxon(species)
        ranks = {rank: getattr(taxon, rank) or row[rank].capitalize() for rank in ("taxon_class", "order", "family")}
        is_unknown = not taxon.scientific_name and bool(row["scientific_name"])  # As "Myotis sp." is.
        taxon = replace(taxon, **ranks, kind="unknown" if is_unknown else taxon.kind)
        species.common_name = row["common_name"][:200] or species.common_name
        index.confirm(species, replace(taxon, common_name=species.common_name))
    return index.keep(species)
