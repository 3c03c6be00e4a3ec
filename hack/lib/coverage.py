"""Finds what the reference pages would leave out, and links in the manual that lead nowhere."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from . import reference
from .reference import Json

KEY = re.compile(r'"((?:[a-z.]*openyurt\.io|fleet\.yurtmanager\.io)/(?!v\d)[\w.-]+)"')
# These look like keys, and are the value of one and the name of a signer.
NOT_KEYS = {"openyurt.io/nodepool", "fleet.yurtmanager.io/none"}
REPORTS = re.compile(r"^(?:\w+::)?reports! \{\n(.*?)^\}", flags=re.M | re.S)


def product_code(root: Path) -> Iterator[tuple[Path, str]]:
    """Each Rust file of the product, without its tests."""
    for path in sorted([*root.glob("cmd/**/*.rs"), *root.glob("crates/**/*.rs")]):
        relative = path.relative_to(root)
        if "tests" not in relative.with_suffix("").parts:
            yield relative, re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", path.read_text())[0]


def undescribed_fields(catalog: Json) -> Iterator[str]:
    for crd in catalog["crds"]:
        for version, schema in reference.versions(crd):
            for field in [reference.Field("the root", schema, True), *reference.fields(schema)]:
                if not field.schema.get("description", "").strip():
                    yield f"{crd['spec']['names']['kind']} {version['name']}: {field.path} needs a doc comment"


def undeclared_words(catalog: Json, root: Path) -> Iterator[str]:
    keys = {key["name"] for key in catalog["keys"]} | NOT_KEYS
    listed = {entry["name"] for part in ("conditions", "reasons") for entry, _ in reference.reported(catalog, part)}
    for path, text in product_code(root):
        for key in sorted(set(KEY.findall(text)) - keys):
            yield f"{path}: declare {key} in crates/api/src/keys"
        for name in sorted(set(re.findall(r'=\s+"(\w+)"[,;]', "".join(REPORTS.findall(text)))) - listed):
            yield f"{path}: no controller lists {name} in its REPORTS"


def without_examples(markdown: str) -> str:
    return re.sub(r"^ *```.*?^ *```", "", markdown, flags=re.M | re.S)


def anchors(markdown: str) -> set[str]:
    headings = re.findall(r"^#+ (.*)$", without_examples(markdown), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(root: Path) -> Iterator[str]:
    pages = {path: path.read_text() for path in sorted([*root.glob("*.md"), *root.glob("docs/**/*.md")])}
    linked = set()
    for page, text in pages.items():
        for file, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", without_examples(text)):
            target = (page.parent / file).resolve() if file else page
            if page.name == "README.md":
                linked.add(target)
            if not target.exists() or (anchor and anchor not in anchors(pages.get(target, ""))):
                yield f"{page.relative_to(root)}: the link to {file}{anchor and '#'}{anchor} leads nowhere"
    for page in pages.keys() - linked - {root / "README.md"}:
        yield f"{page.relative_to(root)}: list it in docs/README.md"


def gaps(catalog: Json, root: Path) -> list[str]:
    return [*undescribed_fields(catalog), *undeclared_words(catalog, root), *broken_links(root)]
