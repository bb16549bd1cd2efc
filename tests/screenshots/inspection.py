"""What is wrong with the page that a browser shows."""

from axe_playwright_python.base import AXE_SCRIPT

THEMES = ("light", "dark")
_COLOUR_RULES = ["color-contrast", "link-in-text-block"]

_RUN_AXE = """async ([context, options]) => (await axe.run(context, options)).violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) =>
        `${id}: ${node.html.slice(0, 160)} ${[...node.any, ...node.all, ...node.none][0]?.message ?? ""}`))"""

_LAYOUT = """() => [
    document.documentElement.scrollWidth > innerWidth && "the page is wider than the window",
    document.title.startsWith("·") && "the page has no title",
].filter(Boolean)"""


def show_theme(page, theme):
    page.emulate_media(color_scheme=theme)
    page.wait_for_function("(theme) => document.documentElement.dataset.bsTheme === theme", arg=theme)
    page.evaluate("document.getAnimations().forEach((each) => each instanceof CSSTransition && each.finish())")


def findings(page, part="html", each_theme=lambda theme: None):
    """Serious and critical ones of axe in `part`, in both themes, and faults of the whole page's layout."""
    if page.evaluate("typeof axe") == "undefined":
        page.evaluate(AXE_SCRIPT)
    found = page.evaluate(_LAYOUT)
    options = {"resultTypes": ["violations"], "selectors": False, "preload": False}
    for theme in THEMES:
        show_theme(page, theme)
        each_theme(theme)
        found += [f"{theme}: {' '.join(text.split())}" for text in page.evaluate(_RUN_AXE, [part, options])]
        options["runOnly"] = _COLOUR_RULES  # a theme changes nothing else
    return found
