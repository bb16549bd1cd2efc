"""Opens every page, fragment and download that can be reached by following links."""

import re
from collections import Counter, deque
from html.parser import HTMLParser
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit

_NO_PAGE = re.compile(r"^/static/|/choices/|/members/$|[?&]sort=")


class Markup(HTMLParser):
    """The links of a page, and the names of its elements and attributes."""

    def __init__(self, text):
        super().__init__()
        self.links, self.names = [], set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}
        self.links += [
            value
            for name, value in attributes
            if value and (name in ("href", "hx-get") or (name.startswith("data-") and value.startswith("/")))
        ]


def crawl(client, *starts):
    """Each address under the starts, with its response and its `body`. Of those that differ only in values, two."""
    found, alike, pending = {}, Counter(), deque(starts)
    while pending:
        url = urldefrag(pending.popleft()).url
        parts = urlsplit(url)
        asked = parse_qs(parts.query)
        shape = parts.path, *sorted(asked), *asked.get("tab", ())
        is_wanted = url == "/" or url.startswith(starts)
        if url in found or not is_wanted or _NO_PAGE.search(url) or alike[shape] == 2:
            continue
        alike[shape] += 1
        found[url] = response = client.get(url)
        response.body = response.getvalue()
        if "Location" in response:
            pending.append(urljoin(url, response["Location"]))
        elif response.get("Content-Type", "").startswith("text/html"):
            pending += [urljoin(url, link) for link in Markup(response.body.decode()).links]
    return found
