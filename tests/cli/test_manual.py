"""The manual keeps up with the headers."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_api_page_names_every_function():
    headers = "".join(path.read_text() for path in (ROOT / "core/include/kiln").glob("*.h"))
    functions = set(re.findall(r"^KILN_(?:CALL|EXPORT|MUST_USE)[^(]*\bkiln_(\w+)\(", headers, re.M))
    page = (ROOT / "docs/api.md").read_text()
    own = {name for name in functions if not name.endswith(("_retain", "_release", "_sized"))}
    assert len(own) > 50 and [name for name in own if f"`{name}`" not in page] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_every_page_is_linked():
    pages = {ROOT / "README.md", *(ROOT / "docs").rglob("*.md")}
    reached = {ROOT / "README.md"}
    for page in pages:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                path,
                anchor,
            )
            reached.add(target)
    assert pages <= reached
