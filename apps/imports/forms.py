from typing import Any

from django import forms

from apps.projects.forms import ZoneField
from apps.recordings.forms import CLOCK_HELP

LARGEST_UPLOAD_BYTES = 2 * 10**9


class TableForm(forms.Form):
    file = forms.FileField(help_text="CSV, TSV or Excel, up to 2 GB.", max_length=200)
    clock_zone = ZoneField(
        label="The recorders' clocks were set to",
        required=False,
        help_text=f"{CLOCK_HELP} Used only for times that do not say. You can answer later.",
    )
    author = forms.CharField(required=False, max_length=200, help_text="For rows that name nobody.")

    def __init__(self, *args: Any, kind: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if kind != "tags":
            del self.fields["clock_zone"]
        if kind == "reviews":
            self.fields["author"].label = "Verifier"
        elif kind != "tags":
            del self.fields["author"]

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > LARGEST_UPLOAD_BYTES:
            raise forms.ValidationError("That is over 2 GB. Split it, or compress it as .gz.")
        return self.cleaned_data["file"]
