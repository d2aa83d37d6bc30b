"""The kinds of table that can be imported."""

from dataclasses import dataclass
from typing import Any

from django.utils.module_loading import import_string

from apps.imports.upload import Upload


@dataclass(frozen=True)
class TableKind:
    label: str
    importer: str
    hint: str
    then: tuple[str, str]

    def run(self, upload: Upload) -> dict[str, Any]:
        return import_string(f"apps.imports.{self.importer}")(upload)


KINDS = {
    "tags": TableKind(
        "Tags",
        "tags.tags_import",
        "A WildTrax report, or a table with recording, start_s and species. The audio can come before or after.",
        ("Choose tags to verify", "verification:add"),
    ),
    "sites": TableKind(
        "Sites",
        "lists.sites_import",
        "A WildTrax location report, or a table with site, latitude and longitude.",
        ("See the sites", "projects:sites"),
    ),
    "reviews": TableKind(
        "Verdicts",
        "reviews.reviews_import",
        "A table with tag_id (or recording and start_s), verdict and corrected_species. A queue's selection, filled "
        "in, is one.",
        ("See the queues", "verification:list"),
    ),
    "exam-scores": TableKind(
        "Exam scores",
        "lists.exam_scores_import",
        "A table with name, score and, if known, date.",
        ("See the authors", "browse:people"),
    ),
    "traits": TableKind(
        "Species traits",
        "lists.traits_import",
        "A table with species and any of tone, pattern, max_frequency_khz and of_concern.",
        ("See the species", "taxonomy:list"),
    ),
    "selection": TableKind(
        "Selection",
        "selection.selection_import",
        "A table with tag_id (or recording and start_s). Its tags become a queue, in the table's order.",
        ("See the queues", "verification:list"),
    ),
}
