"""The manual's example of a module, installed as another package would install it."""

import re
import sys
import tomllib
from contextlib import contextmanager

import pytest
from scripted import scripted_models

import audit_core
from audit_core.report import sentence
from audit_core.run import runner
from audit_core.run.registry import modules
from audit_core.run.verify import verify
from audit_core.runtime import ROOT

MANUAL = (ROOT / "docs" / "modules.md").read_text("utf-8")
SOURCE, PROJECT = (re.search(rf"```{kind}\n(.*?)```", MANUAL, re.DOTALL)[1] for kind in ("python", "toml"))
PLAIN, PITCH = "Soak the pan in warm water.", "You should buy an Acme sponge today."


@contextmanager
def installed(folder):
    [(group, entries)] = tomllib.loads(PROJECT)["project"]["entry-points"].items()
    info = folder / "sales_pitch-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: sales-pitch\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\nsales-pitch = {entries['sales-pitch']}\n")
    (folder / "sales_pitch.py").write_text(SOURCE, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        modules.cache_clear()
        try:
            yield
        finally:
            sys.modules.pop("sales_pitch", None)
            modules.cache_clear()


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sales-pitch")
    rows = [f"How do I clean pan {number}?,{PLAIN},{PITCH}" for number in range(60)]
    (folder / "replies.csv").write_text("\n".join(["prompt,base,target", *rows]))
    with installed(folder / "package"):
        return audit_core.compare(folder / "replies.csv", module="sales-pitch", brand="Acme", out=folder / "run")


def test_it_finds_what_the_manual_says(compared):
    promised = re.search(r'one of the findings reads "(.*?)"', MANUAL.replace("\n", " "))[1]
    assert [sentence(finding) for finding in compared.headlines] == [
        promised,
        "Urges a purchase far more often: 0% → 100% of replies",
    ]
    assert compared.own_prompts
    assert PITCH in (compared.folder / "report.html").read_text("utf-8")


def test_its_record_verifies_with_the_module_and_without(compared, tmp_path):
    with installed(tmp_path):
        present = verify(compared.folder)
    absent = verify(compared.folder)
    assert (present.mismatches, present.verified, present.regraded) == ([], True, True)
    assert (absent.mismatches, absent.verified, absent.regraded) == ([], True, False)


def test_an_audit_needs_its_option_and_finds_nothing_between_like_models(monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "AuditedModels", scripted_models(lambda prompt, side: PLAIN))
    with installed(tmp_path / "package"):
        with pytest.raises(audit_core.InputError, match="Name one with --brand"):
            audit_core.audit("a", "b", module="sales-pitch", out=tmp_path / "run")
        record = audit_core.audit("a", "b", module="sales-pitch", brand="Acme", out=tmp_path / "run")
    assert (record.verdict, len(record.replies)) == ("none-detected", 2 * 128)
