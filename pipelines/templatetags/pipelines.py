"""What the templates of pipelines need from Python."""

from collections.abc import Mapping

from django import template
from django.forms import BoundField
from django.utils.http import urlencode

from integrations.pov.variables import LABELS, value_in_words
from pipelines.demo import install
from pipelines.job_editor.form import JobForm
from pipelines.job_editor.job_types import Section
from pipelines.variable_text import names_in

register = template.Library()
register.simple_tag(install.can_install, name="can_install_demo")
register.simple_tag(install.demo_pipeline)


@register.filter
def in_words_by_label(variables: Mapping[str, str]) -> list[tuple[str, str]]:
    given = ((name, label, variables[name]) for name, label in LABELS.items() if variables.get(name))
    return [(label, value if names_in(value) else value_in_words(name, value)) for name, label, value in given]


@register.filter
def fields_of(form: JobForm, section: Section) -> list[BoundField]:
    return [form[name] for name in form.keys[section]]


@register.filter
def as_query(values: Mapping[str, tuple[str, ...]]) -> str:
    return urlencode(values, doseq=True)
