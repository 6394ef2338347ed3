"""The examples in the README and the manual do what they show."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(pattern.findall(page.read_text()))
    ]


@pytest.mark.parametrize("block", blocks("console"))
def test_a_session_prints_what_it_shows(block, shell, tmp_path):
    """`cat FILE` shows a file that the reader is to make. `...` stands for any text."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        if command.startswith("cat "):
            (tmp_path / command.removeprefix("cat ")).write_text(shown)
        pattern = ".*".join(map(re.escape, shown.split("...")))
        output = shell(
            f"exec 2>&1; {command}" + (" || true" if shown.startswith("tenon: ") else "")
        )
        assert re.fullmatch(pattern, output, re.DOTALL), output


@pytest.mark.parametrize("block", blocks("python"))
def test_a_script_prints_what_its_comments_say(block, python):
    shown = re.findall(r"^print\(.*\)  # (.*)$", block, re.MULTILINE)
    assert shown
    assert python(block).splitlines() == shown


@pytest.mark.parametrize("block", blocks("sh"))
def test_commands_name_what_exists(block):
    """These install, build or time something, so their own suites run them."""
    usage = (ROOT / "dev").read_text()
    for command, suite in re.findall(r"\./dev ([a-z-]+)(?: (--[a-z0-9=-]+))?", block):
        assert re.search(rf"^  (\w+ \| )?{command}\)", usage, re.MULTILINE)
        assert command != "test" or f"    {suite or '--native'})" in usage
    for path in re.findall(r"(?<![\w/])(?:bench|examples|tests)/[\w/.-]+", block):
        assert (ROOT / path).exists() or (ROOT / f"{path}.cc").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings
        ]
