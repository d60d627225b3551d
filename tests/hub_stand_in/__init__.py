"""A Hub on loopback, for the real huggingface_hub and datasets clients.

    from hub_stand_in import hub  # noqa: F401

    def test_something(hub):
        hub.add_model("alice/tiny", folder, gated=True)
        hub.add_dataset("alice/prompts", {"train.csv": b"prompt\\nHello"})
        hub.sign_in("alice")                  # This process's own login; nobody's at first.
        hub.fail(503, "/commit/", times=2)
        subprocess.run(command, env=os.environ | hub.env)

For another scope, use `with StandInHub(folder) as hub`, adding `hub.installed()` for clients in this process.
A subprocess that calls `load_dataset` with no commit must first set `datasets.config.USE_PARQUET_EXPORT` to
False, or it asks another host. No environment variable does that.
"""

import pytest

from hub_stand_in.server import DROP, DROP_AFTER, HANG, LATE, StandInHub


@pytest.fixture
def hub(tmp_path_factory):
    """An empty Hub that this process's clients talk to, signed in as nobody."""
    with StandInHub(tmp_path_factory.mktemp("hub")) as stand_in, stand_in.installed():
        yield stand_in
