from django import forms

from apps.projects.models import Project


class MetadataForm(forms.ModelForm):
    class Meta:
        model = Project
        fields = ["description", "creator", "publisher", "contact_email", "licence"]
        widgets = {"description": forms.Textarea({"rows": 3})}
        labels = {"contact_email": "Contact e-mail"}
        help_texts = {
            "creator": "The person or group to cite.",
            "publisher": "The organisation that publishes it to GBIF.",
            "contact_email": "It is printed in the archive.",
        }
