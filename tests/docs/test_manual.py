import re

from tests.docs.reference import DOCS, PAGE, anchor, reference

README = DOCS.parent / "README.md"


def links(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    return [link for link in re.findall(r"\]\(([^) ]+)\)", prose) if "://" not in link]


def test_the_definitions_reference_is_what_the_code_gives():
    assert PAGE.read_text() == reference(), "Run scripts/reference."


def test_every_link_of_the_manual_leads_somewhere():
    broken = []
    for page in [README, README.with_name("CHANGELOG.md"), *DOCS.glob("*.md")]:
        for link in links(page):
            path, _, heading = link.partition("#")
            target = page.parent / path if path else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if heading and target.exists() else []
            if not target.exists() or (heading and heading not in map(anchor, headings)):
                broken.append(f"{page.name}: {link}")
    assert not broken


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert {f"docs/{page.name}" for page in DOCS.glob("*.md")} <= set(links(README))
    shown = {link.rpartition("/")[2] for page in [README, *DOCS.glob("*.md")] for link in links(page)}
    assert {picture.name for picture in (DOCS / "images").iterdir()} <= shown
