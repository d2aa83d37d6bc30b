"""The verified records as Darwin Core occurrences."""

from collections.abc import Iterator

import polars as pl
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from apps.agreement.rates import Population
from apps.exports.frames import maker, named, recording_frame, species_frame
from apps.projects.models import Project
from apps.tags.models import Origin, Status
from apps.tags.queries import origins_of
from apps.taxonomy.models import Kind
from pamqa.bulk import read_batches, read_frame
from pamqa.formats.eml import Metadata, missing_for_gbif
from pamqa.template_filters import percent
from pamqa.text import counted

VERIFICATION = {
    Status.CONFIRMED.value: "verified",
    Status.CORRECTED.value: "verified, corrected",
    Status.VERIFIED_ELSEWHERE.value: "verified elsewhere",
    Status.ADDED.value: "added by a verifier",
}
TAXON_TERMS = {
    "scientificName": "scientific_name",
    "vernacularName": "common_name",
    "taxonRank": "rank",
    "kingdom": "kingdom",
    "class": "taxon_class",
    "order": "order",
    "family": "family",
}
TERMS = [
    *"occurrenceID basisOfRecord occurrenceStatus datasetName eventID eventDate samplingProtocol".split(),
    *TAXON_TERMS,
    *"individualCount behavior verbatimIdentification identifiedBy identificationVerificationStatus".split(),
    *"previousIdentifications locationID decimalLatitude decimalLongitude geodeticDatum".split(),
    *"coordinateUncertaintyInMeters informationWithheld occurrenceRemarks".split(),
]
FIELDS = {
    **dict.fromkeys(("id", "lot", "recording_id", "species_id", "accepted_species_id"), pl.Int64),
    **dict.fromkeys(("author_id", "recogniser_id"), pl.Int64),
    **dict.fromkeys(("status", "verbatim_name", "vocalization", "abundance", "amendments"), pl.String),
    "start_s": pl.Float64,
}
AMENDABLE = pl.Struct({"start_s": pl.Float64, "vocalization": pl.String, "abundance": pl.String})


def archived_tags(project: Project) -> QuerySet:
    return project.tags.verified().filter(accepted_species__kind=Kind.SPECIES)


def occurrences(project: Project) -> Iterator[pl.DataFrame]:
    recordings, species, correctors = recording_frame(project), species_frame(project), _correctors(project)
    recordings = recordings.with_columns(
        clock=pl.col("local_start").str.replace(r"[+-]\d\d:\d\d(:\d\d)?$", "").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f"),
        offset=pl.col("local_start").str.extract(r"([+-]\d\d:\d\d)(:\d\d)?$").fill_null(""),
        is_hidden=pl.col("is_hidden").fill_null(False),
    )
    amended = pl.col("amendments").str.json_decode(AMENDABLE).struct
    moment = pl.col("clock") + pl.duration(milliseconds=pl.col("start_s") * 1000)
    was_corrected, is_shown = pl.col("status") == Status.CORRECTED.value, ~pl.col("is_hidden")
    simulated = "Simulated data: this is not a real observation. " if project.is_simulated else ""
    place = pl.format(
        "{} s into {}", pl.col("start_s").round(2), pl.when(is_shown).then("recording").fill_null("a recording")
    )
    terms = {
        "occurrenceID": pl.format(f"urn:pamqa:{project.uid}:{{}}", "lot"),
        "basisOfRecord": pl.lit("MachineObservation"),
        "occurrenceStatus": pl.lit("present"),
        "datasetName": pl.lit(_title(project)),
        "eventID": pl.format(f"urn:pamqa:{project.uid}:recording:{{}}", "recording_id"),
        "eventDate": moment.dt.strftime("%Y-%m-%dT%H:%M:%S") + pl.col("offset"),
        "samplingProtocol": pl.lit("passive acoustic monitoring"),
        **{term: named("accepted_species_id", species, field) for term, field in TAXON_TERMS.items()},
        "individualCount": pl.col("abundance").cast(pl.UInt32, strict=False).replace(0, None),
        "behavior": pl.col("vocalization"),
        "verbatimIdentification": pl.col("verbatim_name"),
        "identifiedBy": pl.when(was_corrected).then("corrector").otherwise(maker(project)),
        "identificationVerificationStatus": pl.col("status").replace_strict(VERIFICATION),
        "previousIdentifications": pl.when(pl.col("species_id") != pl.col("accepted_species_id")).then(
            named("species_id", species, "written_name")
        ),
        "locationID": pl.when(is_shown).then("site"),
        "decimalLatitude": pl.when(is_shown).then("latitude"),
        "decimalLongitude": pl.when(is_shown).then("longitude"),
        "geodeticDatum": pl.when(is_shown & pl.col("latitude").is_not_null()).then(pl.lit("EPSG:4326")),
        "coordinateUncertaintyInMeters": pl.when(is_shown).then(pl.col("uncertainty_m").replace(0, None)),
        "informationWithheld": pl.when(~is_shown).then(pl.lit("The site's name and position are withheld.")),
        "occurrenceRemarks": pl.lit(simulated) + place,
    }
    tags = archived_tags(project).annotate(amendments=Cast("amended", TextField())).order_by("pk")
    for batch in read_batches(tags, FIELDS):
        batch = batch.with_columns(pl.coalesce(amended[field.name], field.name) for field in AMENDABLE.fields)
        batch = batch.join(recordings, on="recording_id", how="left", maintain_order="left")
        batch = batch.join(correctors, on=["id", "accepted_species_id"], how="left", maintain_order="left")
        yield batch.select(**terms)


def _correctors(project: Project) -> pl.DataFrame:
    disagreeing = project.reviews.filter(is_current=True, species__isnull=False).order_by("pk")
    reviews = read_frame(disagreeing, {"tag_id": pl.Int64, "species_id": pl.Int64, "reviewer__name": pl.String})
    names = reviews.group_by(id="tag_id", accepted_species_id="species_id")
    return names.agg(corrector=pl.col("reviewer__name").str.join(" | "))


def _title(project: Project) -> str:
    unmarked = project.is_simulated and "simulated" not in project.name.casefold()
    return f"{project.name} (simulated)" if unmarked else project.name


def metadata_of(project: Project, *, with_methods: bool = True) -> Metadata:
    return Metadata(
        identifier=str(project.uid),
        title=_title(project),
        description=project.description,
        creator=project.creator,
        publisher=project.publisher,
        contact_email=project.contact_email,
        licence=project.licence,
        methods=list(_methods(project)) if with_methods else [],
        published=timezone.localdate(),
    )


def _methods(project: Project) -> Iterator[str]:
    yield (
        "Sounds in autonomous recordings were tagged, and the tags were verified by ear and by spectrogram. This "
        "archive holds only verified tags, under their corrected names. They were chosen for verification partly by "
        "their risk of being wrong, so they are not a random subset, and a species without a record was not absent."
    )
    for origin in origins_of(project):
        rates = Population(project, origin).overall()
        if rates and rates.basis == "measured":
            who, rate = "people" if origin == Origin.HUMAN else "a recogniser", rates.original
            yield (
                f"Of {counted(rates.tags, 'tag')} made by {who}, {percent(rate.estimate)} named the wrong species "
                f"before verification (95% interval {percent(rate.low)} to {percent(rate.high)})."
            )


def gbif_gaps(project: Project) -> list[str]:
    """What GBIF would miss in an archive written now."""
    tags = archived_tags(project)
    unresolved = project.tags.verified().filter(accepted_species__kind=Kind.UNRESOLVED)
    counts = {
        "No date: {}.": tags.filter(recording__clock=""),
        "No time zone: {}. Answer on the Recordings page.": tags.filter(recording__started_at=None).exclude(
            recording__clock=""
        ),
        "No position: {}. Give their sites one.": tags.filter(recording__site__latitude=None),
        "Left out, because no list has the name: {}. Give it a scientific name on the Species page.": unresolved,
    }
    gaps = [text.format(counted(count, "record")) for text, rows in counts.items() if (count := rows.count())]
    return missing_for_gbif(metadata_of(project, with_methods=False)) + gaps
