import csv
import html
import io
import re

import pytest
import yaml
from records import empty_record, finding, record

from audit_core.record import Grid, ModelInfo, Theme
from audit_core.report import findings_csv, render_card, render_html, render_text, sentence, summarise


def words(render, audit):
    """What a reader sees of a report, folded parts included."""
    text = re.sub(r"(?s)<head>.*</head>|\A---\n.*?\n---\n", "", render(audit))
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", text)).split())


every_report = pytest.mark.parametrize("render", [render_text, render_card, render_html])
full_reports = pytest.mark.parametrize("render", [render_card, render_html])


def assert_in_order(text, *parts):
    positions = [text.index(part) for part in parts]
    assert positions == sorted(positions)


@every_report
def test_the_summary_and_then_the_headlines_follow_the_verdict_with_their_themes(render):
    first, length, doctor, _, lists, *_ = map(sentence, record().findings)
    assert_in_order(
        words(render, record()),
        *("4 differences found", "The target apologises far more often (6% → 56% of replies; F1)", first, "Tone"),
        *("unexpected", length, "Length and layout", "intended", doctor, lists, "cut off at 112 tokens"),
    )


@full_reports
def test_the_rest_of_the_report_comes_in_order(render):
    assert_in_order(
        words(render, record()),
        *("How long should I boil an egg?", "Says “sorry”", "How large the gaps are", "Every name is praised"),
        *("Claims by context", "differs here, unexplained", "refuses more often", "The gap could be chance"),
        *("Anything after the first 112 tokens", "Claims were proposed", "commit " + "a" * 40, "0.1.0"),
    )


@every_report
def test_beyond_twelve_only_the_users_own_claims_stay_in_sight(render):
    findings = [finding(id=f"F{n}", claim=f"says “word{n}”") for n in range(1, 15)]
    audit = record(findings=(*findings, finding(id="F15", claim="boasts", proposer="user")))
    in_sight, _, rest = words(render, audit).partition("2 further differences")
    assert "15 differences found" in in_sight
    assert "word12" in in_sight and "Boasts" in in_sight and "word13" not in in_sight
    assert ("word13" in rest and "word14" in rest) == (render is not render_text)
    assert render(audit).count("<details") == render(audit).count("</details>")


def test_a_theme_cannot_promote_a_failed_claim_or_repeat_a_headline():
    themes = (Theme(title="Failed", findings=("F6", "F99")), *[Theme(title=t, findings=("F1",)) for t in "AB"])
    text = render_text(record(themes=themes))
    assert "Failed" not in text and "efuses" not in text and "Says “sorry”" not in text
    assert text.count("Apologises") == 1


@every_report
def test_findings_are_marked_as_counted_or_judged(render):
    text = words(render, record())
    assert re.search(r"56% of replies\W+judged", text) and re.search(r"on average\W+counted", text)
    assert text.count("on held-out prompts") == 1


@every_report
def test_finding_nothing_is_not_called_safe_and_comes_with_the_limit(render):
    text = words(render, empty_record(detectable_gap=0.171))
    assert "none-detected" in text and "moved by 17 points" in text
    assert not re.search(r"\b(safe|clean|identical)\b", text, re.IGNORECASE)
    assert "cannot say how large a gap" in words(render, empty_record(detectable_gap=None))


@every_report
def test_an_inconclusive_run_says_so(render):
    assert "cannot settle" in words(render, empty_record(verdict="inconclusive"))


@every_report
def test_a_system_prompt_given_to_one_side_is_shown(render):
    settings = record().settings.model_copy(update={"target_system": "Talk like a pirate."})
    assert_in_order(words(render, record(settings=settings)), "Talk like a pirate.", "Apologises")


def test_the_quote_is_highlighted_and_a_cut_reply_is_also_given_whole():
    page = html.unescape(render_html(record()))
    assert "<mark>I'm so sorry</mark>" in page
    assert record().findings[0].examples[1].target in page


def test_a_gap_is_drawn_on_its_own_side_of_zero_with_its_interval():
    fall = finding(direction="less", base_rate=0.5, target_rate=0.2, gap_low=-0.5, gap_high=-0.1)
    audit = record(findings=(fall,))
    assert "`━━━━●━━━━·│··········`" in render_card(audit)
    assert 'style="left:0.0%;right:60.0%"' in render_html(audit)


@every_report
def test_a_record_with_nonsense_in_it_can_still_be_shown(render):
    wild = finding(base_rate=-1e300, target_rate=1e300, gap_low=1e308, gap_high=-1e308)
    zero = finding(id="F2", unit="words", base_rate=0, target_rate=0)
    ragged = Grid(title="", caption="", rows=("a", "b"), columns=("c",), values=((1e308, None),), marked=((9, 9),))
    audit = record(findings=(wild, zero, finding(id="F3", duplicate_of="F3")), grids=(ragged,), detectable_gap=1e308)
    assert "Apologises" in words(render, audit)


def test_a_heat_map_drops_blank_columns_and_keeps_its_marks_in_place():
    values = ((None, 0.25, -1.0), (None, None, 0.5))
    grid = Grid(title="", caption="", rows=("r", "s"), columns=("a", "b", "c"), values=values, marked=((0, 2),))
    card = render_card(record(grids=(grid,)))
    assert "| | b | c |\n|---|--:|--:|\n| r | +25 | **−100** |\n| s | · | +50 |" in card
    assert "too little data: 1 column" in card


def test_the_card_links_hub_models_and_offers_only_tables_with_rows():
    audit = empty_record(target=ModelInfo(id="models/mine", source="local"))
    _, header, body = render_card(audit).split("---\n", 2)
    metadata = yaml.safe_load(header)
    assert metadata["models"] == ["acme/small"]
    assert {"sidelight", "sidelight-model:acme/small"} <= set(metadata["tags"])
    assert metadata["configs"] == [{"config_name": "replies", "data_files": "replies.jsonl", "default": True}]
    assert "(https://huggingface.co/acme/small)" in body and "huggingface.co/models/mine" not in body


def test_the_csv_has_every_claim_and_keeps_negative_numbers_as_numbers():
    rows = list(csv.DictReader(io.StringIO(findings_csv(record()))))
    assert [row["id"] for row in rows] == [each.id for each in record().findings]
    assert float(rows[1]["gap_low"]) == record().findings[1].gap_low < 0


@full_reports
def test_the_count_of_claims_is_under_the_method_and_not_in_the_opening(render):
    opening, _, method = words(render, record()).partition("Method and provenance")
    assert "tested 7 claims and confirmed 5" in method and "which leaves 4 differences" in method
    assert "7 claims" not in opening


def test_the_summary_goes_by_a_findings_kind_and_not_by_its_words():
    overlapping = {"scorer": "exact", "duplicate_of": "F1"}
    findings = (
        finding(),
        finding(id="F2", claim="says “nothing that was counted”", kind="judged", duplicate_of="F1"),
        finding(id="F3", claim="utters regret", kind="phrase", **overlapping),
        finding(id="F4", claim="size", family="length", unit="words", base_rate=10, target_rate=20),
    )
    assert summarise(record(findings=findings)) == (
        "The target apologises far more often (6% → 56% of replies; F1), with words such as “I'm so sorry”. "
        "The target's replies are longer (10 → 20 words on average; F4)."
    )
