"""Several targets on the page."""

import shutil

import pytest
from page_harness import BASE, OTHER, SMALL, TARGET, client_of
from playwright.sync_api import expect

from audit_core.page.jobs import finished
from audit_core.page.jobs.submission import Submission
from audit_core.page.ui.views import view
from audit_core.record.storage import read_record
from audit_core.run.table_folder import TableFolder


@pytest.mark.parametrize(
    ("typed", "targets"),
    [
        ("a/b", ["a/b"]),
        ("a/b,c/d:Q4_K_M, ./e f\n\ng/h,", ["a/b", "c/d:Q4_K_M", "./e f", "g/h"]),
        ("./runs/lr=1,batch=2", ["./runs/lr=1,batch=2"]),
    ],
)
def test_targets_have_commas_or_line_breaks_between_them(typed, targets):
    assert Submission(target=typed).targets == targets


def test_a_table_leads_to_each_report_and_only_for_its_owner(space, visit):
    visitor = visit(space, viewport={"width": 375, "height": 700}).order(BASE, f"{TARGET}, {OTHER}").run()
    expect(visitor.report).to_contain_text("2 targets compared")
    assert visitor.page.evaluate("document.documentElement.scrollWidth") == 375

    visitor.page.locator(".sl-open", has_text="tiny-other").click()
    expect(visitor.report.locator(".sl-model.sl-target")).to_contain_text(OTHER)
    visitor.page.wait_for_url("**/?run=*.2")
    address = visitor.page.url.removeprefix(space.url)
    visitor.page.reload()
    expect(visitor.button("Publish to the Hub")).to_be_visible()
    visitor.button("← All targets").click()
    expect(visitor.report).to_contain_text("2 targets compared")

    expect(visit(space, address).problem).to_contain_text("someone else's")


def test_the_api_returns_each_targets_record_and_run(space):
    client = client_of(space)
    done = client.predict(BASE, f"{TARGET}, {OTHER}", SMALL, api_name="/audit")
    assert [row["record"]["target"]["id"] for row in done["targets"]] == [TARGET, OTHER]
    assert client.predict(done["targets"][1]["run"], api_name="/resume")["record"]["target"]["id"] == OTHER


def test_a_recorded_table_gets_a_card_and_its_targets_open(tmp_path, monkeypatch):
    folders = [shutil.copytree(finished.EXAMPLES / "narrow-change", tmp_path / "both" / name) for name in "ab"]
    TableFolder(tmp_path / "both", identity="").finish([read_record(folder) for folder in folders])
    examples = finished.examples().values()
    monkeypatch.setattr(finished, "EXAMPLES", tmp_path)
    monkeypatch.setattr(finished, "example_tables", finished.example_tables.__wrapped__)
    assert 'data-pick="?example=both"' in view("examples", examples=examples, tables=finished.example_tables())
    opened = finished.open_audit("example:both/b", host=None, visitor=None)
    assert (opened.folder, opened.mismatches, opened.table_address) == (folders[1], (), "?example=both")
