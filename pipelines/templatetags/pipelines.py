"""What the templates of pipelines need from Python."""

from django import template

from integrations.modes import export_mode
from pipelines.demo import install

register = template.Library()
register.filter(export_mode)
register.simple_tag(install.can_install, name="can_install_demo")
register.simple_tag(install.demo_pipeline)
