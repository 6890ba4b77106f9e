import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
MANUAL = [page for page in PAGES if page.name != "CHANGELOG.md"]  # That names the files of earlier versions too.
PACKAGES = ("accounts", "config", "core", "leases", "notifications", "reminders", "tests", "benchmarks")
GENERATED = {"benchmarks/.peers", "benchmarks/.released"}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def links(page):
    """Each link within the repository, as the file that it names and the anchor in it."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"\]\(.*?\)", "]", prose(page)), re.M)  # Of a link, only its text counts.
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading_that_exist(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(ROOT / "docs/README.md")}
    assert set(ROOT.glob("docs/**/*.md")) - listed == {ROOT / "docs/README.md"}


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_source_path_and_dotted_name_exists(page):
    for name in re.findall(r"`([\w./-]+)`", prose(page)):
        if "/" in name and (name.endswith(".py") or name.split("/")[0] in (*PACKAGES, "deploy", "requirements", ".ci")):
            assert (ROOT / name).exists() or name in GENERATED
        elif name.count(".") > 1 and name.split(".")[0] in PACKAGES:  # With one dot, it is a duty.
            assert pkgutil.resolve_name(name)


def test_the_names_in_a_reminders_path_are_defined_in_its_files():
    steps = re.findall(r"^\| \d \| `(.*?)` \|.*?`(\w+)`", prose(ROOT / "docs/architecture.md"), re.M)
    assert steps
    for path, name in steps:
        assert re.search(rf"^(class|def) {name}\b", (ROOT / path).read_text(), re.M), name


def test_every_page_that_the_source_names_exists():
    source = "".join(file.read_text() for package in PACKAGES[:-1] for file in (ROOT / package).rglob("*.py"))
    assert [path for path in re.findall(r"\bdocs/[\w/-]+\.md", source) if not (ROOT / path).exists()] == []
