from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting

from pamqa.errors import Refusal


class FormRenderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"


@contextmanager
def refusals_shown_on(form: BaseForm) -> Iterator[None]:
    """Turn a service's refusal into an error on the form, and carry on after the block."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, str(refusal))
