from typing import Any

from django import forms
from django.urls import reverse

from apps.projects.forms import ZoneField
from apps.projects.models import Membership, Project, Site
from apps.recordings.folders import readable_folder
from pamqa.errors import Refusal

CLOCK_HELP = "UTC, a fixed offset such as UTC-6, or a zone such as America/Edmonton."


class FolderForm(forms.Form):
    """A form with a `folder` on the server, which the user can type or click through."""

    folder = forms.CharField()

    def __init__(self, *args: Any, member: Membership, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.member = member
        self.fields["folder"].template_name = "recordings/_folder_field.html"
        self.fields["folder"].widget.attrs |= {
            "hx-get": reverse("recordings:folders", args=[member.project.slug]),
            "hx-trigger": "load, input delay:150ms",
            "hx-target": "#folders",
            "autocomplete": "off",
        }

    def clean_folder(self) -> str:
        try:
            return str(readable_folder(self.member.user, self.cleaned_data["folder"]))
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal


class RegisterForm(FolderForm):
    clock_zone = ZoneField(
        label="The recorders' clocks were set to",
        required=False,
        help_text=f"{CLOCK_HELP} Used only for files that do not say. You can answer later.",
    )
    site_name = forms.CharField(
        label="Site",
        required=False,
        max_length=200,
        help_text="Leave it empty to take each file's site from the start of its name, or else from its folder.",
    )


class ClockZoneForm(forms.Form):
    zone = ZoneField(label="Clocks were set to", help_text=CLOCK_HELP)
    site = forms.ModelChoiceField(Site.objects.none(), required=False, empty_label="All sites", label="At")

    def __init__(self, *args: Any, project: Project, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        waiting = project.recordings.without_zone().values("site")
        self.fields["site"].queryset = project.sites.filter(pk__in=waiting)  # type: ignore[attr-defined]
