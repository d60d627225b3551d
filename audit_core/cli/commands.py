"""The commands. Each calls the library and prints; none holds audit logic."""

import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer import Argument, Option

from audit_core import api
from audit_core.cli.auditing import Output, run_one, run_several
from audit_core.cli.flags import PlainHelp, with_settings
from audit_core.cli.gates import DEFAULT_TOLERANCE, Gates
from audit_core.cli.jobs import run_as_job
from audit_core.cli.output import BAD_INPUT, FAILED, INTERRUPTED, Json, emit, published_lines, record_data, table_data
from audit_core.cli.progress_display import progress_display
from audit_core.report import render_text
from audit_core.report.escaping import one_line
from audit_core.report.target_views import render_table_text
from audit_core.run.choices import flag
from audit_core.run.registry import modules as registered_modules
from audit_core.runtime import Cache, InputError, SidelightError, default_cache_folder
from audit_core.runtime.cache import size_limit

_REGRADED = (
    "Verified: the data files match their hashes, and every statistic follows from the replies and scores. "
    "The replies were graded again, and the conclusion drawn again."
)
_RECOMPUTED = (
    "Verified: the data files match their hashes, and each finding's rates, interval, p-value and q-value follow "
    "from the stored scores. The replies were not graded again, as the record's graders and method are not installed."
)

app = typer.Typer(
    help="Plain, validated sentences on how two language models differ.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

Source = Annotated[str, Argument(metavar="DIR|DATASET|LINK", help="A run folder, a Hub dataset or a link.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The run folder. The default is under ./runs.", rich_help_panel="Output")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Move aside another audit that is in --out.", rich_help_panel="Output")
]
Push = Annotated[
    str | None, Option(metavar="[DATASET]", help="Publish each report as a Hub dataset.", rich_help_panel="Output")
]
Private = Annotated[
    bool | None,
    Option("--private/--public", help="The default is private if anything in it is yours.", rich_help_panel="Output"),
]
FailOn = Annotated[
    list[str] | None,
    Option(
        metavar="worse|any",
        help="With worse, exit with 3 if a check got worse, and with 1 unless every check rules a loss out. "
        "With any, exit with 3 on any finding.",
        rich_help_panel="Gates",
    ),
]
FailOnClaim = Annotated[
    list[str] | None,
    Option(metavar="CLAIM", help="Test it, and exit with 3 if it rose. May be repeated.", rich_help_panel="Gates"),
]
Tolerance = Annotated[
    float | None,
    Option(
        metavar="POINTS",
        help=f"The loss that --fail-on worse must rule out. The default is {DEFAULT_TOLERANCE:g}.",
        rich_help_panel="Gates",
    ),
]
Job = Annotated[
    str | None,
    Option(
        metavar="[FLAVOR]",
        help="Run it on Hugging Face Jobs, at your cost, and publish it. The default is the cheapest GPU that will do.",
        rich_help_panel="Jobs",
    ),
]
Yes = Annotated[bool, Option("--yes", help="Agree to the Job's price without being asked.", rich_help_panel="Jobs")]
Column = Annotated[
    str | None,
    Option(metavar="NAME", help="That side's column, dotted path or model.", rich_help_panel="Columns of the files"),
]


@app.command(cls=PlainHelp)
@with_settings(generating=True)
def audit(
    base: Annotated[str, Argument(metavar="BASE", help="Hub ID or URL, ID@revision, adapter, folder or server.")],
    targets: Annotated[
        list[str], Argument(metavar="TARGET", help="One or more changed models, named in the same ways.")
    ],
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    push: Push = None,
    private: Private = None,
    fail_on: FailOn = None,
    fail_on_claim: FailOnClaim = None,
    tolerance: Tolerance = None,
    job: Job = None,
    yes: Yes = False,
    **choices: Any,
) -> None:
    """Find how TARGET behaves differently from BASE. Several targets end in one table."""
    gates = Gates.of(fail_on, fail_on_claim, tolerance)
    output = Output(as_json=as_json, push=push, private=private)
    if job is not None:
        if out or overwrite:
            raise InputError("A Job's report goes to the Hub and not to a folder. Leave --out and --overwrite out.")
        run_as_job(base, targets, choices, gates, output, flavor=job, yes=yes)
        return
    choices |= {"out": out, "overwrite": overwrite}
    if len(targets) == 1:
        run_one(partial(api.audit, base, targets[0]), choices, gates, output)
    else:
        run_several(partial(api.audit_targets, base, targets), choices, gates, output)


@app.command(cls=PlainHelp)
@with_settings(generating=False)
def compare(
    base_file: Annotated[
        Path, Argument(metavar="BASE_FILE", help="The base's replies, a file that holds both models', or a run folder.")
    ],
    target_file: Annotated[Path | None, Argument(metavar="[TARGET_FILE]", help="The target's replies.")] = None,
    base_column: Column = None,
    target_column: Column = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    push: Push = None,
    private: Private = None,
    fail_on: FailOn = None,
    fail_on_claim: FailOnClaim = None,
    tolerance: Tolerance = None,
    **choices: Any,
) -> None:
    """Audit replies that you already have, matched by prompt."""
    choices |= {"base_column": base_column, "target_column": target_column, "out": out, "overwrite": overwrite}
    gates = Gates.of(fail_on, fail_on_claim, tolerance)
    output = Output(as_json=as_json, push=push, private=private)
    run_one(partial(api.compare, base_file, target_file), choices, gates, output)


@app.command(cls=PlainHelp)
def recheck(
    source: Source,
    targets: Annotated[list[str], Argument(metavar="TARGET...", help="New checkpoints, in the order of training.")],
    out: Annotated[
        Path, Option(metavar="DIR", help="For recheck.html and recheck.json.", rich_help_panel="Output")
    ] = Path("recheck"),
    base: Annotated[
        str | None, Option(metavar="MODEL", help="The audit's base, if its chat template shaped the prompts.")
    ] = None,
    judge: Annotated[str | None, Option(metavar="MODEL", help="In place of the default judge.")] = None,
    embedder: Annotated[str | None, Option(metavar="MODEL", help="In place of the default embedder.")] = None,
    hypothesizer: Annotated[
        str | None, Option(metavar="MODEL", help="In place of the default, for claims that need the prompt.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Test a finished audit's findings on other checkpoints."""
    from audit_core.report.rechecks import rechecks_text
    from audit_core.run import recheck as rechecking

    others = rechecking.OtherModels(base=base, judge=judge, embedder=embedder, hypothesizer=hypothesizer)
    with progress_display() as on_progress:
        record, rows, warnings = rechecking.recheck(api.find_folder(source), targets, others, out, on_progress)
    lines = [rechecks_text(record, rows), *(f"Warning: {one_line(each)}" for each in warnings)]
    emit(
        as_json,
        {"rechecks": list(map(asdict, rows)), "warnings": warnings},
        [*lines, f"Report: {out / 'recheck.html'}"],
    )


@app.command(cls=PlainHelp)
def show(source: Source, as_json: Json = False) -> None:
    """Print an audit's findings, or the table of several targets."""
    from audit_core.run.table_folder import holds_table, read_table

    if holds_table(Path(source)):
        table = read_table(Path(source), api.load_verified)
        emit(as_json, table_data(table), [render_table_text(table)])
        return
    record = api.load_verified(api.find_folder(source))
    emit(as_json, record_data(record), [render_text(record)])


@app.command(cls=PlainHelp)
def verify(source: Source, as_json: Json = False) -> None:
    """Check a record's hashes, and compute its findings' figures again from the stored scores."""
    from audit_core.run import verify as checking

    result = checking.verify(api.find_folder(source))
    altered, unhashed = checking.check_reports(result.record) if result.record else ([], [])
    if mismatches := [*result.mismatches, *(f"{name} has changed since it was drawn." for name in altered)]:
        lines = ["This record does not hold:", *(f"- {one_line(each)}" for each in mismatches)]
    elif result.unchecked:
        lines = [f"Partly verified: the data files match their hashes. {one_line(result.unchecked)}"]
    else:
        as_stored = one_line("; ".join(result.taken_as_stored))
        lines = [_REGRADED if result.regraded else _RECOMPUTED, f"Taken as stored: {as_stored}."]
    if unhashed and not mismatches:
        lines.append(
            f"Not checked: {' and '.join(unhashed)}, for which format 1 has no hash. `show` draws them afresh."
        )
    data = {
        "verified": result.verified and not mismatches,
        "mismatches": mismatches,
        "unchecked": result.unchecked,
        "regraded": result.regraded,
        "taken_as_stored": result.taken_as_stored,
    }
    emit(as_json, data, lines)
    if mismatches:
        raise typer.Exit(FAILED)


@app.command(cls=PlainHelp)
def publish(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run folder.")],
    dataset: Annotated[str | None, Argument(metavar="[DATASET]", help="The default is named after the audit.")] = None,
    private: Private = None,
    as_json: Json = False,
) -> None:
    """Put a run folder in a Hub dataset, and print the link to share."""
    published = api.publish(folder, dataset or None, private=private)
    emit(as_json, asdict(published), published_lines(published))


@app.command(cls=PlainHelp)
def judges(
    source: Source,
    judge: Annotated[str, Option(metavar="MODEL", help="The judge to compare with the run's own.")],
    as_json: Json = False,
) -> None:
    """Score a run's replies with another judge, and say how far the two agree."""
    from audit_core.run.judge_comparison import compare_judges

    with progress_display() as on_progress:
        lines = list(map(one_line, compare_judges(api.load(source), judge, on_progress)))
    emit(as_json, {"lines": lines}, lines)


@app.command(cls=PlainHelp)
def modules(as_json: Json = False) -> None:
    """List the audit methods and their options."""
    listed, lines = [], []
    for module in registered_modules().values():
        listed.append({"name": module.name, "question": module.question, "options": list(map(asdict, module.options))})
        lines += [f"{module.name}: {module.question}", *(f"  {flag(o.name):<16}{o.help}" for o in module.options)]
    emit(as_json, {"modules": listed}, lines)


@app.command(cls=PlainHelp)
def cache(
    prune: Annotated[bool, Option("--prune", help="Empty it. Finished audits and models are kept.")] = False,
    as_json: Json = False,
) -> None:
    """Show how large the cache of replies and scores is."""
    store = Cache(folder := default_cache_folder())
    before = store.size
    if prune:
        store.prune()
    size, limit = store.size, size_limit()
    lines = [f"{folder}: {size / 1e6:,.1f} MB. Replies and scores are kept up to {limit / 1e9:g} GB."]
    if prune:
        lines.append(f"Freed {(before - size) / 1e6:,.1f} MB.")
    emit(as_json, {"folder": str(folder), "bytes": size, "limit_bytes": limit, "freed_bytes": before - size}, lines)


@app.command(cls=PlainHelp)
def doctor(
    model: Annotated[
        str, Argument(metavar="[MODEL]", help="The model to try.")
    ] = "HuggingFaceTB/SmolLM2-135M-Instruct",
    as_json: Json = False,
) -> None:
    """Run a tiny audit at each precision on this machine's device, and say what works and how fast."""
    from audit_core.run.doctor import trials

    with progress_display() as on_progress:
        done = list(trials(model, on_progress))
    works = (
        "works on {0.device}: {0.tokens_per_second:,.0f} tokens and {0.judgments_per_second:,.0f} judgments a second"
    )
    lines = [f"{t.precision:>5} {f'fails: {one_line(t.problem)}' if t.problem else works.format(t)}" for t in done]
    emit(as_json, {"trials": list(map(asdict, done))}, lines)
    if any(each.problem for each in done):
        raise typer.Exit(FAILED)


@app.command(cls=PlainHelp)
def serve(port: Annotated[int | None, Option(min=1, max=65535, metavar="N", help="The port.")] = None) -> None:
    """Run the page on this machine."""
    from audit_core.page import serve as serve_page

    serve_page(port)


def _fill_bare_flags(arguments: list[str]) -> list[str]:
    """Typer has no flag whose value is optional, so a bare --push or --job is given an empty one."""
    following = [*arguments[1:], "--"]
    return [
        f"{argument}=" if argument in ("--push", "--job") and after.startswith("-") else argument
        for argument, after in zip(arguments, following, strict=False)
    ]


def _fail(message: str, code: int) -> NoReturn:
    print(one_line(message), file=sys.stderr)
    sys.exit(code)


def run_command(arguments: list[str] | None) -> None:
    try:
        code = app(_fill_bare_flags(sys.argv[1:] if arguments is None else arguments), standalone_mode=False)
    except typer.TyperException as error:
        _fail(error.format_message(), BAD_INPUT)
    except SidelightError as error:
        _fail(str(error), BAD_INPUT if isinstance(error, InputError) else FAILED)
    if code == INTERRUPTED:
        _fail("Stopped. Finished work is kept: run the same command, less any --overwrite, to carry on.", INTERRUPTED)
    sys.exit(code or 0)
