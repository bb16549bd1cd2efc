"""What the dashboard's offer of the demo needs from Python."""

from django import template

from pipelines.demo import install

register = template.Library()
register.simple_tag(install.can_install, name="can_install_demo")
register.simple_tag(install.demo_pipeline)
