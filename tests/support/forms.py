"""Reads a page's form as a browser would, so that view tests post what the page really offers."""

from html.parser import HTMLParser


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.sent = {}
        self.select = self.textarea = None

    def handle_starttag(self, tag, attributes):
        attrs = dict(attributes)
        name = attrs.get("name")
        if tag == "input" and name and ("checked" in attrs or attrs.get("type") not in ("checkbox", "radio")):
            self.sent.setdefault(name, []).append(attrs.get("value", "on" if "checked" in attrs else ""))
        elif tag == "select":
            self.select, self.is_multiple = name, "multiple" in attrs
            self.sent[name] = []
        elif tag == "option" and self.is_multiple and "selected" in attrs:
            self.sent[self.select].append(attrs["value"])
        elif tag == "option" and not self.is_multiple and ("selected" in attrs or not self.sent[self.select]):
            self.sent[self.select] = [attrs["value"]]
        elif tag == "textarea":
            self.textarea = name

    def handle_data(self, data):
        if self.textarea:
            self.sent[self.textarea], self.textarea = [data.removeprefix("\n")], None


def fields_of(response):
    """Each field's name, with the list of values that it would send."""
    parser = _Fields()
    parser.feed(response.text.replace("\r\n", "\n").replace("\r", "\n"))
    return parser.sent
