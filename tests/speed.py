"""What keeps the suite quick: work that is done once, and a short catalogue for tests that are not about it."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import diskcache
import pytest

from audit_core.models.encoder import Encoder
from audit_core.modules.contrastive_diff.propose import catalogue
from audit_core.record import Settings
from audit_core.runtime import ASSETS


def do_not_wait_for_the_disk():
    """Making a cache takes dozens of transactions, and a test's cache need not outlast a power cut."""
    diskcache.DEFAULT_SETTINGS["sqlite_synchronous"] = 0


@contextmanager
def default_encoders_loaded_once():
    """The real judge and embedder take seconds to load and pack, and each audit would do that again."""
    load, kept = Encoder._loaded, {}
    defaults = Settings().judge, Settings().embedder

    def load_once(encoder):
        if encoder.info.id not in defaults:
            return load(encoder)
        key = type(encoder), encoder.info.weights
        if key not in kept:
            before = dict(vars(encoder))
            load(encoder)
            kept[key] = {name: value for name, value in vars(encoder).items() if value is not before.get(name)}
        vars(encoder).update(kept[key])
        return load(encoder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Encoder, "_loaded", load_once)
        yield


@contextmanager
def short_catalogue(behaviours=1):
    """Only the catalogue's first behaviours. On new replies, the usual trial takes the judge a quarter of a minute."""
    lines = (ASSETS / "catalogue.jsonl").read_bytes().splitlines(keepends=True)
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        Path(folder, "catalogue.jsonl").write_bytes(b"".join(lines[:behaviours]))
        patch.setattr(catalogue, "ASSETS", Path(folder))
        catalogue.catalogue.cache_clear()
        try:
            yield
        finally:
            catalogue.catalogue.cache_clear()
