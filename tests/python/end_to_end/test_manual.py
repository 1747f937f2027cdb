"""The manual's links lead somewhere, and the files that it names exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
# The manual names Python's files from the package, and all others from the repository's root.
BASES = (ROOT, ROOT / "python" / "irgraph")
TOP_FOLDERS = {
    "benchmarks",
    "cmake",
    "cpp",
    "data",
    "docs",
    "examples",
    "passes",
    "python",
    "tests",
}
SOURCE_SUFFIXES = (".py", ".c", ".cpp", ".h", ".def", ".md")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^(```+).*?^\1$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """Each relative link, as the file and the anchor."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / name).resolve() if name else page, anchor) for name, _, anchor in parts]


def anchors(page):
    """The anchors that GitHub gives the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_repository_path(text):
    if not re.fullmatch(r"\w[\w.*-]*/[\w./*-]*", text):
        return False
    top = text.partition("/")[0]
    return top in TOP_FOLDERS or (BASES[1] / top).is_dir() or text.endswith(("/", *SOURCE_SUFFIXES))


@each_page
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


@each_page
def test_named_paths_exist(page):
    paths = filter(is_repository_path, re.findall(r"`([^`]+)`", prose(page)))
    missing = [path for path in paths if not any(any(base.glob(path)) for base in BASES)]
    assert not missing


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {file for file, _ in links(ROOT / "README.md")}
