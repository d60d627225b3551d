"""The table and the plot of several targets."""

import re

import pytest
from records import HOSTILE, finding, hostile_record, record

from audit_core.record import CheckResult, Distance, ModelInfo
from audit_core.report.target_plot import plot
from audit_core.report.target_table import TargetTable, distinct_names
from audit_core.report.target_views import render_table_fragment, render_table_html, render_table_text


def target(name, kl=None, megabytes=None, **changes):
    model = ModelInfo(id=f"acme/{name}", source="hub", weight_bytes=megabytes and megabytes * 10**6)
    return record(target=model, distance=Distance(kl=kl), **changes)


def check(name, result):
    return CheckResult(check=name, finding="F1", result=result)


def test_the_closest_target_comes_first_and_one_without_a_distance_last():
    table = TargetTable((target("served"), target("Q2", 0.44), target("copy", 0.0), target("Q8", 0.0014)))
    lines = render_table_text(table).splitlines()[3:7]
    assert [line.split()[0:3:2] for line in lines] == [["copy", "0"], ["Q8", "0.0014"], ["Q2", "0.44"], ["served", "–"]]
    assert table.summary == "copy stays closest to the base, and Q2 moves furthest."
    assert [row["name"] for row in table.as_data()["targets"]] == ["served", "Q2", "copy", "Q8"]


def test_the_plot_has_size_across_and_the_logarithm_of_the_distance_up():
    drawn = plot(TargetTable((target("Q8", 0.001, 300), target("Q4", 0.01, 200), target("Q2", 0.1, 100))).ranked)
    assert [(point.x, point.y) for point in drawn.points] == [(92, 0), (50, 50), (8, 100)]
    assert [label for _, label in drawn.up.ticks] == ["0.001", "0.01", "0.1"]
    assert [label for _, label in drawn.across.ticks] == ["100 MB", "200 MB", "300 MB"]


def test_targets_of_one_size_and_no_distance_are_still_plotted_apart():
    drawn = plot(TargetTable((target("a", megabytes=100), target("b", megabytes=100, findings=()))).ranked)
    assert (drawn.up.title, [(point.x, point.y) for point in drawn.points]) == (
        "Differences found",
        [(25, 100), (75, 0)],
    )


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, ("Not run", "")),
        ({"checks": (check("a", "could-not-tell"),)}, ("Could not tell", "")),
        (
            {"checks": (check("a", "could-not-tell"), check("b", "better"))},
            ("None found worse", "better: b; could not tell on 1 of 2"),
        ),
        ({"checks": (check("a", "worse"),), "findings": (finding(check="a", effect="worse"),)}, ("Worse: a", "")),
    ],
)
def test_checks_that_could_not_tell_are_never_passed_off_as_clean(changes, words):
    assert TargetTable((target("m", **changes),)).rows[0].checks_in_words == words


def test_names_are_as_short_as_they_can_be_and_still_differ():
    models = [
        ModelInfo(id="a/model", source="hub", commit="1" * 40),
        ModelInfo(id="a/model", source="hub", commit="2" * 40),
        ModelInfo(id="b/model", source="hub"),
        ModelInfo(id="c/files", source="hub", subfolder="Q8_0.gguf"),
    ]
    assert distinct_names(models) == ["a/model@1111111", "a/model@2222222", "b/model", "Q8_0.gguf"]


def test_a_records_text_stays_text():
    table = TargetTable((hostile_record(), hostile_record(HOSTILE.replace("/", " "))))
    for page in (render_table_html(table), render_table_fragment(table, ["?run=a.1", "?run=a.2"])):
        assert not re.search("<script|<img|\x1b", page)
    assert "{" not in render_table_fragment(table, ["", ""])
    assert "\x1b" not in render_table_text(table)
