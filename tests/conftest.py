import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests share one cache of results, and it is never the user's."""
    os.environ["SIDELIGHT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
