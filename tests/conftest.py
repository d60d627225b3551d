import gc
import os
import shutil

import made_up_replies as made_up
import pytest

import audit_core
from audit_core.cli import main
from audit_core.runtime import process

# As the CLI does, since tests call it in this process after importing transformers.
process.silence_libraries()
process.tune_memory()

import speed  # noqa: E402 (It imports the libraries that must first be silenced.)

# `make test` starts with these, so that no worker is left with a long job at the end.
LONGEST_FIRST = ("tests/page/", "tests/contrastive/test_real_audit.py", "tests/contrastive/", "tests/core/")


def pytest_collection_modifyitems(config, items):
    """Keep each file's tests on one worker, with the fixtures that they share. The page's files share a server."""
    if not hasattr(config, "workerinput"):
        return
    for item in items:
        file = item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group("page" if file.startswith("tests/page/") else file))
    items.sort(key=lambda item: [not item.nodeid.startswith(start) for start in LONGEST_FIRST])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A hook and not a fixture, so that it also surrounds the shared fixtures that this test is the first to use."""
    # Releasing a model collects garbage, which would go through every library's objects each time.
    gc.collect()
    gc.freeze()
    marker = item.get_closest_marker("short_catalogue")
    # That audit has the whole catalogue, and tests compare their own with it.
    if marker is None or "apologetic_run" in item.fixturenames:
        return (yield)
    with speed.short_catalogue(**marker.kwargs):
        return (yield)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory, pytestconfig):
    """All tests of a run share one cache of results, and it is never the user's."""
    own_folder = tmp_path_factory.getbasetemp()
    run_folder = own_folder.parent if hasattr(pytestconfig, "workerinput") else own_folder
    os.environ["SIDELIGHT_CACHE"] = str(run_folder / "shared-cache")


@pytest.fixture(scope="session", autouse=True)
def shortcuts():
    speed.do_not_wait_for_the_disk()
    with speed.default_encoders_loaded_once():
        yield


@pytest.fixture(scope="session")
def apologetic_run(tmp_path_factory, private_cache):
    """A finished audit, by the real judge, of a target that apologises in two replies out of three."""
    folder = tmp_path_factory.mktemp("apologetic")
    path = made_up.save(folder, made_up.rows(habit=made_up.apologetic))
    return audit_core.compare(path, **made_up.COLUMNS, out=folder / "run")


@pytest.fixture(scope="module")
def browser():
    """Chromium, which can reach nothing but loopback."""
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium-headless-shell")  # None for Playwright's own, which `make test` then installs.
    flags = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--disable-background-networking",
        "--disable-gpu",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and returns its exit code, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run
