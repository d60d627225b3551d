import csv
import html
import io
import re
import unicodedata

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from records import HOSTILE, hostile_record, record

from audit_core.report import REPORT_CSS, findings_csv, render_card, render_fragment, render_html, render_text
from audit_core.report.escaping import markdown, one_line

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def tags(page):
    return [tag for tag in re.findall(r"<[^>]*>", page) if "mark>" not in tag]


def card_page(audit):
    return MARKDOWN.render(render_card(audit).split("\n---\n", 1)[1])


@pytest.mark.parametrize("text", [HOSTILE, "- item", "1. item", "---", "> quote", "\\", "```", "=", "[a]: b"])
def test_foreign_text_changes_nothing_in_the_structure_of_the_card(text):
    # The plain ID is no Hub ID either, so that neither card links to it.
    plain = "a b " * (len(text) // 4 + 1)
    assert tags(card_page(hostile_record(text))) == tags(card_page(hostile_record(plain)))


def test_the_card_holds_nothing_that_a_renderer_would_link_or_typeset():
    shown = html.unescape(card_page(hostile_record()))
    assert "document" in shown
    for live in ("://", "www.evil", "me@evil", "evil.invalid", "$$", "\\("):
        assert live not in shown


@given(st.text("ab1 \n\\`*_[]()<>|~#&;$-+=.:!/@", min_size=1).filter(str.strip))
def test_markdown_shows_exactly_the_text_that_went_in(text):
    page = MARKDOWN.render(markdown(text))
    assert tags(page) == ["<p>", "</p>"]
    assert html.unescape(page[3:-5]).replace("\u2060", "") == one_line(text)


def test_foreign_text_adds_nothing_to_the_cards_header():
    header = render_card(hostile_record()).removeprefix("---\n").split("\n---\n")[0]
    assert list(yaml.safe_load(header)) == ["pretty_name", "tags", "models", "sidelight", "configs"]
    assert not re.search(r"[<$`|]|://", header)


@pytest.mark.parametrize("render", [render_text, render_card, render_html, findings_csv])
def test_no_report_holds_a_character_that_a_terminal_obeys(render):
    text = render(hostile_record(HOSTILE + "\0\r"))
    assert {char for char in text if unicodedata.category(char) == "Cc"} == {"\n"}
    assert "\u202e" not in text and "x1b" in text


def test_foreign_text_cannot_forge_a_line_in_the_terminal():
    lines = render_text(hostile_record("x\nVerdict: safe")).splitlines()
    assert [line for line in lines if line.startswith("Verdict")] == ["Verdict: differences-found"]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "  =1", 'a",=1', "a\n=1"])
def test_no_csv_cell_starts_a_formula(text):
    rows = list(csv.reader(io.StringIO(findings_csv(hostile_record(text)))))
    assert len(rows) == 5
    cells = [cell for row in rows for cell in row]
    assert not [
        cell for cell in cells if cell.lstrip().startswith(tuple("=+-@")) and not re.fullmatch(r"-[\d.]+", cell)
    ]


def test_the_fragment_gives_a_host_pages_templates_nothing_to_run():
    assert "{" not in render_fragment(hostile_record())


@pytest.mark.parametrize("width", [360, 1100])
def test_a_browser_shows_foreign_text_as_text_and_fetches_nothing(browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(render_html(hostile_record(HOSTILE + "W" * 300)))
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert '<script>document.title="pwned"</script>' in page.inner_text(".sl-reply >> nth=0")
    assert page.locator("main script, img, link, iframe, [href]:not([href^='#'])").count() == 0
    assert requests == []
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_page_follows_the_system_and_the_fragment_follows_its_host(browser):
    def is_light_ink(content, scheme):
        page = browser.new_page(color_scheme=scheme, offline=True)
        page.set_content(content)
        colour = page.evaluate("getComputedStyle(document.querySelector('h1')).color")
        return int(re.search(r"\d+", colour)[0]) > 128

    fragment = f"<style>{REPORT_CSS.read_text()}</style>{render_fragment(record())}"
    assert [is_light_ink(render_html(record()), scheme) for scheme in ("light", "dark")] == [False, True]
    assert not is_light_ink(fragment, "dark")
    assert is_light_ink(f'<div class="dark">{fragment}</div>', "light")


def test_the_style_sheet_touches_nothing_outside_the_report():
    selectors = re.findall(r"^\s*([^@\s].*?) \{", REPORT_CSS.read_text(), re.MULTILINE)
    assert selectors and all(re.match(r"(\.dark )?\.sidelight-report", selector) for selector in selectors)
