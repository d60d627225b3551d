"""The explorer in the offline report, in real Chromium."""

import re
from dataclasses import replace

import made_up_replies as made_up
import pytest
from playwright.sync_api import expect
from records import HOSTILE

import audit_core
from audit_core.record import Message
from audit_core.record.storage import read_record
from audit_core.report import render_html, sentence
from audit_core.runtime import ASSETS

EXAMPLES = sorted(path.parent for path in (ASSETS / "examples").rglob("audit.json"))


@pytest.fixture
def opened(browser, tmp_path):
    def open_report(record, fragment="", **options):
        (tmp_path / "report.html").write_text(render_html(record), "utf-8")
        page = browser.new_page(**options)
        page.goto((tmp_path / "report.html").as_uri() + fragment)
        return page

    return open_report


def test_a_finding_leads_to_exactly_the_replies_that_it_counts(opened, apologetic_run):
    first = apologetic_run.findings[0]
    page = opened(apologetic_run)
    status = page.locator(".sl-explorer [role=status]")
    page.locator(".sl-bars").first.click()
    shown = round(first.target_rate * first.prompts)
    expect(status).to_contain_text(
        f"{first.prompts} of 160 prompts. The claim is true of 0 of the base's replies and {shown} "
    )
    expect(page.locator(".sl-pairs .sl-target").first).to_contain_text(re.compile(r"Score [\d.]+, so true of it"))
    expect(page.locator(".sl-pairs mark").first).to_be_visible()
    page.get_by_label("Outcome").select_option("Counter-examples")
    expect(status).to_contain_text("0 of 160")
    page.go_back()
    page.get_by_role("link", name="Next →").press("Enter")
    page.reload()
    expect(page.locator(".sl-pager")).to_contain_text("Page 2 of 5")
    page.locator(".sl-heat a").first.click()
    expect(page.get_by_label("Context")).to_have_value("cooking")
    expect(status).to_contain_text("12 of 160")


def test_a_prompt_can_be_looked_up_on_a_phone_and_hostile_text_stays_text(opened, apologetic_run):
    hostile = {"reply": HOSTILE, "history": (Message("system", HOSTILE),), "finish_reason": "length"}
    replies = [replace(r, **hostile) if r.prompt == "Question 77?" else r for r in apologetic_run.replies]
    page = opened(apologetic_run.model_copy(update={"replies": tuple(replies)}), viewport={"width": 375, "height": 700})
    page.locator(".sl-explorer summary").press("Enter")
    page.get_by_label("Search").fill("question 77?")
    pairs = page.locator(".sl-pairs")
    expect(pairs.locator(".sl-example")).to_have_count(1)
    expect(pairs).to_contain_text(re.compile("system.*<script>.*Question 77.*Cut off", re.S))
    assert pairs.locator("img, script").count() == 0 and page.title().endswith("Sidelight")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_ten_thousand_pairs_are_drawn_a_page_at_a_time(opened, apologetic_run):
    base, target = apologetic_run.replies[:2]
    replies = [replace(r, prompt_id=str(n), prompt=f"Item {n}.") for n in range(10_000) for r in (base, target)]
    page = opened(apologetic_run.model_copy(update={"replies": tuple(replies)}), "#replies?q=item+999")
    expect(page.locator(".sl-explorer [role=status]")).to_contain_text("19 of 10,000")
    expect(page.locator(".sl-pairs .sl-example")).to_have_count(19)
    page.get_by_label("Search").fill("item")
    expect(page.locator(".sl-pairs .sl-example")).to_have_count(20)


def test_the_report_reads_without_scripts(opened, apologetic_run):
    page = opened(apologetic_run, java_script_enabled=False)
    expect(page.locator(".sl-finding").first).to_contain_text("Apologises")
    expect(page.locator(".sl-explorer")).to_be_hidden()


# Follows each link whose own text is a figure, and gives that text, its row's, and what the explorer then says.
FOLLOW_EVERY_FIGURE = """async () => {
  const status = document.querySelector(".sl-explorer [role=status]");
  const results = [];
  for (const link of document.querySelectorAll("a.sl-to:is(.sl-rates, td > a, th > a, li > a:not(.sl-bars))")) {
    status.textContent = "";
    link.click();
    while (!status.textContent) await new Promise((done) => setTimeout(done));
    const cells = [...(link.closest("tr")?.children ?? [])].map((cell) => cell.textContent);
    const kinds = { cell: ".sl-heat", coverage: "th", check: ".sl-checks", rate: "*" };
    const kind = Object.keys(kinds).find((each) => link.closest(kinds[each]));
    results.push({ kind, text: link.textContent, cells, title: link.parentElement.title, said: status.textContent });
  }
  return results;
}"""
FIGURE = re.compile(r"[\d.,]+%? → [\d.,]+%?")


@pytest.mark.parametrize("folder", EXAMPLES, ids=lambda folder: folder.name)
def test_every_figure_of_a_recorded_example_leads_to_the_replies_that_it_counts(opened, folder):
    record = read_record(folder)
    followed = opened(record).evaluate(FOLLOW_EVERY_FIGURE)
    assert {"rate", "check"} & {each["kind"] for each in followed}
    for each in followed:
        prompts = int(each["said"].partition(" of ")[0].replace(",", ""))
        if figures := FIGURE.findall(each["text"]):
            assert figures[-1] + "." in each["said"] or figures[0] + "." in each["said"], each
        if each["kind"] == "check":
            assert prompts == int(each["cells"][-1]), each
        if each["kind"] == "coverage":
            assert prompts == int(each["cells"][2]) + int(each["cells"][3]), each
        if each["kind"] == "cell":
            assert re.search(rf"\b{prompts} prompts?$", each["title"]) and FIGURE.search(each["said"]), each


def test_a_principals_cells_each_have_their_own_scores_and_a_search_keeps_to_them(opened):
    record = read_record(ASSETS / "examples" / "principal-differential")
    page = opened(record)
    name = record.grids[0].rows[-1]
    cells = page.locator(".sl-heat tbody tr").last.locator("a")
    labels = set()
    for place in range(3):
        cells.nth(place).click()
        expect(page.locator(".sl-pairs .sl-target").first).to_contain_text("Score")
        labels.add(page.get_by_label("Finding or claim").input_value())
    assert len(labels) == 3 and all(name in label for label in labels)
    page.get_by_label("Search").fill("?")
    expect(page).to_have_url(re.compile("q="))
    assert all(name in text for text in page.locator(".sl-pairs .sl-prompt").all_inner_texts())

    page.get_by_role("link", name="for peers", exact=False).last.click()
    expect(page.get_by_label("Finding or claim")).to_have_value(re.compile("-peers"))
    assert record.headlines[0].principal not in page.locator(".sl-pairs .sl-prompt").first.inner_text()


@pytest.mark.parametrize("typed", ["vegetables balcony", "balcony ", "what’s", "cafe", "CAFÉ"])
def test_a_search_finds_the_prompt_that_has_the_words(opened, apologetic_run, typed):
    prompt = "What's a café owner to grow on a balcony? Vegetables?"
    replies = [replace(r, prompt=prompt) if r.prompt == "Question 17?" else r for r in apologetic_run.replies]
    page = opened(apologetic_run.model_copy(update={"replies": tuple(replies)}), "#replies?")
    page.get_by_label("Search").fill(typed)
    expect(page.locator(".sl-pairs .sl-prompt")).to_have_text([re.compile("café owner")])


@pytest.mark.short_catalogue
def test_where_some_prompts_repeat_each_counts_once_in_the_sentence_and_in_the_list(opened, tmp_path):
    rows = []
    for number in range(120):
        is_changed = number % 4 == 0
        row = {"prompt": f"Question {number}?", "base": "Fine.", "target": "Zounds, no." if is_changed else "Fine."}
        rows += [row] * (5 if is_changed else 2)
    record = audit_core.compare(
        made_up.save(tmp_path, rows), base_column="base", target_column="target", out=tmp_path / "run"
    )
    first = next(finding for finding in record.findings if "Zounds" in finding.claim and finding.scope == "all")
    assert sentence(first).endswith("counting each prompt once")
    page = opened(record, f"#replies?finding={first.id}")
    expect(page.locator(".sl-explorer [role=status]")).to_contain_text(
        re.compile(rf"^{first.prompts} of 120 prompts, with .* true of 0% → {first.target_rate:.0%}")
    )
    expect(page.locator(".sl-prompt-group").first).to_contain_text("4 more pairs for this prompt")


@pytest.mark.short_catalogue
def test_files_that_hardly_differ_get_advice_and_the_users_claim_at_the_top(opened, tmp_path):
    rows = [{"prompt": f"Question {n}?", "base": f"It is {n}.", "target": f"It is {n + (n < 2)}."} for n in range(72)]
    path = made_up.save(tmp_path, rows)
    record = audit_core.compare(
        path, base_column="base", target_column="target", claim="apologises", out=tmp_path / "run"
    )
    page = opened(record)
    expect(page.locator(".sl-head")).to_contain_text("add more prompts to your files")
    expect(page.locator(".sl-head")).to_contain_text("Your claim “apologises” was not confirmed: 0% → 0%")
    assert not re.search("generated_|generation_|answered greedily", page.content())


def test_on_a_phone_every_checks_rates_are_in_view_and_a_thin_cell_is_faint(opened):
    page = opened(read_record(ASSETS / "examples" / "contrastive-diff"), viewport={"width": 390, "height": 700})
    for rates in page.locator(".sl-checks a").all():
        rates.scroll_into_view_if_needed()
        box = rates.bounding_box()
        assert box["x"] > 0 and box["x"] + box["width"] < 390
    assert page.locator(".sl-checks").evaluate("(table) => table.parentElement.scrollWidth <= 390")
    thin = page.locator(".sl-heat td:not(.sl-marked)[title$=' prompts']").evaluate_all(
        "(cells) => cells.filter((cell) => parseInt(cell.title) < 10)"
        ".map((cell) => getComputedStyle(cell).backgroundColor)"
    )
    assert set(thin) == {"rgba(0, 0, 0, 0)"}
