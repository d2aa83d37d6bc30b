from typing import Any

from django import forms
from django.utils.text import slugify

from apps.projects.models import Project, Role, Site
from pamqa.errors import Refusal
from pamqa.text import match_key
from pamqa.zones import parse_zone, zone_names


class ZoneInput(forms.TextInput):
    template_name = "parts/zone_input.html"

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, {**(attrs or {}), "list": f"{name}-zones", "autocomplete": "off"})
        return context | {"zones": zone_names()}


class ZoneField(forms.CharField):
    widget = ZoneInput

    def clean(self, value: Any) -> str:
        text = super().clean(value)
        try:
            return text and str(parse_zone(text))
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal


class ProjectForm(forms.ModelForm):
    timezone = ZoneField(
        label="Time zone", required=False, help_text="For sites without a position, such as America/Edmonton."
    )

    class Meta:
        model = Project
        fields = ["name", "timezone"]

    def free_slug(self) -> str:
        stem = slugify(self.cleaned_data["name"])[:44].strip("-") or "project"
        slug, number = stem, 1
        while Project.objects.filter(slug=slug).exists():
            number += 1
            slug = f"{stem}-{number}"
        return slug


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.VERIFIER)


class SiteForm(forms.ModelForm):
    timezone = ZoneField(label="Time zone", required=False, help_text="Leave it empty to take it from the position.")

    class Meta:
        model = Site
        fields = ["name", "latitude", "longitude", "uncertainty_m", "timezone", "is_hidden"]
        help_texts = {"latitude": "Decimal degrees, WGS84. South and west are negative."}

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if self.instance.project.sites.filter(key=match_key(name)).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("There is a site of that name already.")
        return name

    def clean_timezone(self) -> str:
        moved = "longitude" in self.changed_data or "latitude" in self.changed_data
        return "" if moved and "timezone" not in self.changed_data else self.cleaned_data["timezone"]
