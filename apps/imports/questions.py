"""The names that a project's managers are asked about: unknown ones, and those of species that were split."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from django.db.models import Count

from apps.projects.models import Project
from apps.tags.models import Tag
from apps.taxonomy.models import Species
from apps.taxonomy.splits import SplitAnswers, is_wide, split_of
from pamqa.taxonomy.splits import Split


@dataclass
class Question:
    species: Species
    split: Split | None
    #: The tags that it is about, by their site's id and name.
    tags: Counter[tuple[int | None, str]] = field(default_factory=Counter)

    @property
    def written(self) -> str:
        return self.split.former_name if self.split else self.species.written_name

    @property
    def tag_count(self) -> int:
        return self.tags.total()


def questions_about(project: Project, species_ids: Collection[int] | None = None) -> list[Question]:
    """The open questions, those about the most tags first."""
    listed = (species for species in project.species.all() if species_ids is None or species.pk in species_ids)
    questions = {s.pk: Question(s, split_of(s)) for s in listed if s.is_unconfirmed or split_of(s)}
    answers = SplitAnswers(project)
    tags = Tag.objects.filter(species__in=list(questions)).order_by()
    tallies = tags.values_list("species", "verbatim_name", "recording__site", "recording__site__name")
    for species_id, written, site_id, site, count in tallies.annotate(Count("pk")):
        question = questions[species_id]
        if not question.split or (
            is_wide(question.species.scientific_name, written) and not answers.answer(species_id, site_id)
        ):
            question.tags[site_id, site or "No site"] += count
    asked = (question for question in questions.values() if question.tags or question.species.is_unconfirmed)
    return sorted(asked, key=lambda question: (-question.tag_count, question.written))
