from typing import Any

from django import forms

LARGEST_CLIP_BYTES = 200 * 10**6


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class ManyFilesField(forms.FileField):
    widget = ManyFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file) for file in data or [None]]


class ClipForm(forms.Form):
    species = forms.CharField(max_length=200, help_text="A code, or a common or scientific name.")
    clips = ManyFilesField(help_text="WAV, FLAC, MP3 or Ogg. Their first 8 seconds are shown.")
    credit = forms.CharField(max_length=300, required=False, help_text="The recordist and the licence.")

    def clean_clips(self) -> list[Any]:
        if any(file.size > LARGEST_CLIP_BYTES for file in self.cleaned_data["clips"]):
            raise forms.ValidationError("A clip is at most 200 MB.")
        return self.cleaned_data["clips"]
