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
