from typing import Any

from django import forms

from pamqa.birdnet.files import ModelFiles, read_labels
from pamqa.birdnet.settings import MIN_CONFIDENCE_RANGE, OVERLAP_RANGE_S, SENSITIVITY_RANGE
from pamqa.errors import Refusal


def bounded(limits: tuple[float, float], **options: Any) -> forms.FloatField:
    return forms.FloatField(min_value=limits[0], max_value=limits[1], **options)


class BirdnetForm(forms.Form):
    min_confidence = bounded(MIN_CONFIDENCE_RANGE, label="Minimum confidence", initial=0.1)
    sensitivity = bounded(SENSITIVITY_RANGE, initial=1.0, help_text="Above 1 raises every score.")
    overlap_s = bounded(OVERLAP_RANGE_S, label="Overlap (s)", initial=0, help_text="Of the 3 s windows.")
    by_range = forms.BooleanField(
        label="Only species expected at each site and week", required=False, help_text="BirdNET's own range filter."
    )
    species_list = forms.CharField(
        label="Only these species",
        required=False,
        widget=forms.Textarea({"rows": 5}),
        help_text="One a line: common or scientific names, or a BirdNET species list. Empty means all.",
    )

    def __init__(self, *args: Any, files: ModelFiles, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.model_files = files
        if files.range_model is None:
            self.fields["by_range"].disabled = True
            self.fields["by_range"].help_text = "These weights came without the range model."

    def clean_species_list(self) -> str | None:
        from pamqa.birdnet.species_list import read_species_list

        if not (text := self.cleaned_data["species_list"]):
            return None
        try:
            read_species_list(text, read_labels(self.model_files))
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
        return text
