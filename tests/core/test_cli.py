import random
import subprocess
import sys

import made_up_replies as made_up
import pytest

import audit_core
from audit_core.cli.commands import _fill_bare_flags
from audit_core.cli.progress_display import describe
from audit_core.runtime import ROOT, Progress


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--module", "contrastive-dif"], "did you mean contrastive-diff?"),
        (["--max-prompts", "0"], "--max-prompts should be greater than or equal to 1"),
        (["--max-prompts", "many"], "--max-prompts"),
        (["--max-new-tokens", "-5"], "--max-new-tokens"),
        (["--seed", "-1"], "--seed"),
        (["--temperature", "nan"], "--temperature"),
        (["--preset", "deep"], "'quick', 'standard' or 'full'"),
        (["--precision", "3bit"], "--precision"),
        (["--principals", "countries"], "--module principal-differential"),
        *((["--claim", claim], "short phrase") for claim in (" ", "The model ...", "It", "the reply.", "?!")),
        (["--max-prompts", "3"], "prompts"),
        (["--no-such-flag"], "--no-such-flag"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(cli, flags, says, tmp_path):
    code, out, err = cli("audit", "a/b", "c/d", "--out", tmp_path / "run", *flags)
    assert (code, out) == (2, "")
    assert says in err
    assert len(err.splitlines()) == 1
    assert not (tmp_path / "run").exists()


def test_libraries_are_silenced_before_any_module_is_imported():
    program = (
        "import os, sys, audit_core.cli\n"
        "assert 'audit_core.cli.commands' not in sys.modules and 'huggingface_hub' not in sys.modules\n"
        "try: audit_core.cli.main(['modules'])\n"
        "finally: print(os.environ['HF_HUB_DISABLE_PROGRESS_BARS'])"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "1")


@pytest.mark.parametrize("command", ["--help", "show", "verify", "modules"])
def test_light_commands_do_not_import_torch(command, apologetic_run):
    arguments = [command, str(apologetic_run.folder)] if command in ("show", "verify") else [command]
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "audit_core", *arguments], capture_output=True, text=True, cwd=ROOT
    )
    assert result.returncode == 0
    assert result.stdout
    assert not {"torch", "transformers"} & {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_findings_go_to_stdout_and_can_fail_a_build(cli, apologetic_run, tmp_path):
    saved = apologetic_run.folder.parent / "replies.json"
    code, out, err = cli("compare", saved, *made_up.FLAGS, "--out", tmp_path, "--fail-on", "any")
    assert code == 3
    assert "Apologises far more often" in out
    assert "Apologises" not in err


def test_no_findings_do_not_fail_a_build(cli, tmp_path):
    saved = made_up.save(tmp_path, made_up.rows())
    code, out, _ = cli("compare", saved, *made_up.FLAGS, "--out", tmp_path / "run", "--fail-on", "any")
    assert code == 0
    assert "none-detected" in out


def test_a_missing_folder_is_bad_input(cli, tmp_path):
    code, _, err = cli("show", tmp_path / "nothing")
    assert code == 2
    assert "no folder" in err


def test_push_takes_a_dataset_or_none():
    assert _fill_bare_flags(["a", "--push"]) == ["a", "--push="]
    assert _fill_bare_flags(["--push", "--seed", "1"]) == ["--push=", "--seed", "1"]
    assert _fill_bare_flags(["--push", "me/audit"]) == ["--push", "me/audit"]


def test_progress_gives_the_time_remaining():
    assert describe(Progress("Judging", 50, 1200, 95.2)) == "Judging: 50 of 1,200, about 1:35 left"


@pytest.mark.short_catalogue
def test_a_difference_that_no_claim_explains_is_shown_and_fails_a_build(cli, tmp_path):
    # The target's words differ from the base's, but each is too rare to make a claim.
    chance, words = random.Random(0), [a + b + c for a in "bdfgkl" for b in "aeiou" for c in ("mp", "rt", "sk", "nz")]
    side = lambda pool: " ".join(chance.sample(pool, 3))  # noqa: E731
    table = [row | {"before": side(words[::2]), "after": side(words[1::2])} for row in made_up.rows(100)]
    code, out, _ = cli(
        "compare", made_up.save(tmp_path, table), *made_up.FLAGS, "--out", tmp_path / "run", "--fail-on", "any"
    )
    assert audit_core.load(tmp_path / "run").headlines == []
    assert code == 3
    assert "A difference found, but not explained" in out
    assert "apart by their words (AUC" in out
