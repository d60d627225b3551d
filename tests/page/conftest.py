import threading

import pytest
from hub_models import seed_models
from hub_stand_in import StandInHub
from page_harness import Visitor, serving
from platform_stand_in import StandInPlatform


@pytest.fixture(scope="session")
def models_hub(tmp_path_factory):
    with StandInHub(tmp_path_factory.mktemp("hub")) as hub:
        seed_models(hub, tmp_path_factory.mktemp("models"))
        hub.sign_in("owner")  # The machine's own login, which no visitor may borrow.
        yield hub


@pytest.fixture(scope="session")
def platform(models_hub):
    with StandInPlatform(models_hub) as platform:
        threading.Thread(target=platform.serve_forever, daemon=True).start()
        yield platform
        platform.shutdown()


@pytest.fixture(scope="session")
def running_space(models_hub, platform, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("space"), models_hub.env | platform.space_env) as site:
        yield site


@pytest.fixture
def space(running_space, models_hub, platform):
    """All tests share one Space. Each starts with a sound Hub, and with Ada as the next to sign in."""
    platform.user = "ada"
    models_hub.recover()
    models_hub.calls.clear()
    return running_space


@pytest.fixture
def visit(browser):
    """Opens a site in a fresh browser profile."""
    visitors = []

    def visit(site, query="", **options):
        visitors.append(Visitor(browser, site, **options))
        return visitors[-1].open(query)

    yield visit
    for visitor in visitors:
        visitor.context.close()
        assert visitor.strays == []
        assert visitor.errors == []
