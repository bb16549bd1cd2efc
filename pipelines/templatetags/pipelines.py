"""What the templates of pipelines need from Python."""

from collections.abc import Mapping

from django import template

from integrations.pov.variables import LABELS, value_in_words
from pipelines.demo import install

register = template.Library()
register.simple_tag(install.can_install, name="can_install_demo")
register.simple_tag(install.demo_pipeline)


@register.filter
def in_words_by_label(variables: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(label, value_in_words(name, variables[name])) for name, label in LABELS.items() if variables.get(name)]
