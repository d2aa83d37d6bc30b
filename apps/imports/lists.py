"""The short tables: sites, exam scores and species' traits."""

from typing import Any

from django.db import transaction

from apps.exams.services import exam_score_record
from apps.imports.upload import Upload
from apps.projects.models import Site
from apps.projects.services import people_ensure, project_lock
from apps.projects.sites import SiteIndex, site_save
from apps.taxonomy.names import SpeciesIndex
from pamqa.errors import Refusal
from pamqa.formats.exam_scores import read_exam_scores
from pamqa.formats.sites import read_sites
from pamqa.formats.traits import read_traits

SITE_FIELDS = ("latitude", "longitude", "uncertainty_m", "timezone")


def sites_import(upload: Upload) -> dict[str, Any]:
    """Add sites, and bring known ones up to date. An empty cell changes nothing."""
    table = read_sites(upload.path)
    upload.refuse_rows(table.refused)
    added = 0
    with transaction.atomic():
        project_lock(upload.project.pk)
        sites = SiteIndex(upload.project)
        for row in table.frame.iter_rows(named=True):
            site = sites.find(row["site"]) or Site(project=upload.project, name=row["site"])
            added += site.pk is None
            if row["latitude"] is not None and (row["latitude"], row["longitude"]) != (site.latitude, site.longitude):
                site.timezone = ""
            for field in SITE_FIELDS:
                if row[field] not in (None, ""):
                    setattr(site, field, row[field])
            site.is_hidden = site.is_hidden if row["hidden"] is None else row["hidden"]
            sites.by_key[site_save(site=site).key] = site
    return _result(upload, added, "site", {"for known sites": table.frame.height - added})


@transaction.atomic
def exam_scores_import(upload: Upload) -> dict[str, Any]:
    table = read_exam_scores(upload.path)
    upload.refuse_rows(table.refused)
    people = people_ensure(project=upload.project, names=table.frame["name"])
    added = sum(
        exam_score_record(person=people[row["name"]], percent=row["score"], taken_on=row["date"])
        for row in table.frame.iter_rows(named=True)
    )
    return _result(upload, added, "exam score", {"already here": table.frame.height - added})


@transaction.atomic
def traits_import(upload: Upload) -> dict[str, Any]:
    table = read_traits(upload.path)
    upload.refuse_rows(table.refused)
    index, stored = SpeciesIndex(upload.project), 0
    for row in table.frame.iter_rows(named=True):
        try:
            species = index.require(row["species"])
        except Refusal as refusal:
            upload.refuse(row["line"], str(refusal))
            continue
        for field in ("tone", "pattern", "max_frequency_hz", "of_concern"):
            if row[field] not in (None, ""):
                setattr(species, field, row[field])
        species.song_is_model_labelled &= not (row["tone"] and row["pattern"])
        species.save()
        stored += 1
    return _result(upload, stored, "species' row", {})


def _result(upload: Upload, added: int, noun: str, other_rows: dict[str, int]) -> dict[str, Any]:
    return {"summary": upload.summary(added, noun, other_rows), "added": added, "refused": upload.refused}
