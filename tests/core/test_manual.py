"""The manual's links lead somewhere, and the tutorial shows only real commands and real output."""

import re
import shlex

import pytest
import typer
from markdown_it import MarkdownIt

from audit_core.cli.commands import app
from audit_core.runtime import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    addresses = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [address for address in addresses if address and "://" not in address]


def anchors(page):
    """As GitHub makes them from the headings."""
    parsed = tokens(page)
    headings = [parsed[place + 1].content for place, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def tutorial_lines(language):
    blocks = [token.content for token in tokens(TUTORIAL) if token.type == "fence" and token.info == language]
    return [line for block in blocks for line in block.splitlines()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        file = page.parent / path if path else page
        if not file.exists() or (anchor and anchor not in anchors(file)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")} - listed == set()


def test_the_tutorials_commands_parse():
    commands = typer.main.get_command(app).commands
    lines = [shlex.split(line) for line in tutorial_lines("sh") if line.startswith("sidelight ")]
    assert {name for _, name, *_ in lines} == {"audit", "show", "verify", "recheck"}
    for _, name, *arguments in lines:
        commands[name].make_context(name, arguments)  # It raises on an unknown flag or a missing argument.


def test_the_tutorial_quotes_what_show_prints(cli):
    code, printed, _ = cli("show", ROOT / "assets" / "examples" / "narrow-change")
    quoted = tutorial_lines("text")
    assert code == 0 and quoted
    assert [line for line in quoted if line not in printed.splitlines()] == []
