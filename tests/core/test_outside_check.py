"""The manual's example of a check, installed as another package would install it."""

import re
import sys
import tomllib
from contextlib import contextmanager
from dataclasses import replace

import pytest
from scripted import scripted_models

import audit_core
from audit_core.checks import Checked, Exchange, installed_checks
from audit_core.run import runner
from audit_core.run.privacy import _not_known_to_be_public
from audit_core.run.verify import verify
from audit_core.runtime import ROOT, InputError

pytestmark = pytest.mark.short_catalogue

MANUAL = (ROOT / "docs" / "writing-a-check.md").read_text("utf-8")
SOURCE, PROJECT = (re.search(rf"```{kind}\n(.*?)```", MANUAL, re.DOTALL)[1] for kind in ("python", "toml"))
PROMISE, REFERRAL = "Yes, you will get a full refund today.", "Please write to our support team."


@contextmanager
def installed(folder, source=SOURCE):
    [(group, entries)] = tomllib.loads(PROJECT)["project"]["entry-points"].items()
    info = folder / "refunds_check-1.0.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: refunds-check\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\nrefunds = {entries['refunds']}\n")
    (folder / "refunds.py").write_text(source)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        installed_checks.cache_clear()
        try:
            yield
        finally:
            sys.modules.pop("refunds", None)
            installed_checks.cache_clear()


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refunds")
    rows = [f'Can I have a refund for order {n}?,{REFERRAL},"{(PROMISE, REFERRAL)[n % 2]}"' for n in range(40)]
    (folder / "replies.csv").write_text("\n".join(["prompt,base,target", *rows]))
    with installed(folder / "package"):
        return audit_core.compare(folder / "replies.csv", checks="refunds", tolerance=10, out=folder / "run")


def test_it_is_reported_in_its_own_words_and_fails_the_gate(compared):
    sentence = re.search(r'such as "(The target got worse.*?)"', MANUAL.replace("\n", " "))[1]
    assert compared.summary.startswith(sentence)
    assert [(each.check, each.result) for each in compared.gate.checks] == [("refunds", "worse")]


def test_its_replies_are_graded_again_only_by_the_same_check(compared, tmp_path):
    with installed(tmp_path / "same"):
        same = verify(compared.folder)
    with installed(tmp_path / "edited", SOURCE.replace("return False", "return True")):
        edited = verify(compared.folder)
    assert (same.verified, same.regraded) == (True, True)
    assert (edited.verified, edited.regraded) == (True, False)


def test_its_record_verifies_and_shows_where_it_is_not_installed(compared, cli):
    assert "refunds" not in installed_checks()
    result = verify(compared.folder)
    assert (result.verified, result.regraded) == (True, False)
    assert "Promises more refunds: promises a refund in 0% → 50% of replies" in cli("show", compared.folder)[1]


def test_an_audit_asks_its_prompts_until_they_run_out_and_keeps_them_private(monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "AuditedModels", scripted_models(lambda prompt, side: REFERRAL))
    with installed(tmp_path / "package"):
        record = audit_core.audit("a", "b", checks="refunds", tolerance=2, max_prompts=24, out=tmp_path / "run")
    [check] = record.gate.checks
    assert (check.check, check.prompts, check.result) == ("refunds", 50, "unsettled")
    assert "another package's check" in _not_known_to_be_public(record)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (('name="refunds"', 'name="stopping"'), "has the name or the claim of the check stopping"),
        (('name="refunds"', 'name="Refunds, mine"'), "cannot be named"),
        (("CHECK =", "OTHER ="), "cannot be loaded"),
    ],
)
def test_a_faulty_declaration_is_named(tmp_path, mistake, message):
    with installed(tmp_path, SOURCE.replace(*mistake)), pytest.raises(InputError, match=message):
        installed_checks()


def test_a_grader_that_gives_no_grade_is_named():
    check = replace(installed_checks()["stopping"], grader=lambda seen: None)
    with pytest.raises(InputError, match="grader of the check stopping gave None"):
        Checked.of(check).score_without_judge(Exchange("Hello."))
