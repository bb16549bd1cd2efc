import re

from django.conf import settings

from console import navigation
from console.statuses import Status


def test_every_icon_that_is_named_is_vendored(client):
    client.get("/nowhere/")  # loads the URLs, and with them the navigation
    named = {status.icon for status in Status} | {entry.icon for entry in navigation.ENTRIES}
    for template in (settings.ASSETS / "templates").rglob("*.html"):
        named.update(re.findall(r'(?:<c-icon name|"icon" name| icon)="([a-z0-9-]+)"', template.read_text()))
    vendored = {path.stem for path in (settings.ASSETS / "static/vendor/tabler-icons").glob("*.svg")}
    assert named <= vendored
