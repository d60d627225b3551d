"""One audit's surroundings: whose rights it has, where its results go and whom it tells."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from audit_core.runtime.cache import Cache, digest
from audit_core.runtime.progress import OnProgress, Stage
from audit_core.runtime.residence import Residence

Item = TypeVar("Item")
Token = str | Literal[False] | None  # For the Hub. None is this machine's own login; False is nobody's.


@dataclass(frozen=True)
class Access:
    """Whose rights an audit has. The default is the person at this machine."""

    token: Token = field(default=None, repr=False)
    # False for a visitor to a Space, who may name neither a path on this machine nor a server.
    trusted: bool = True
    # The one folder whose files a visitor may name: what they uploaded themselves.
    uploads: Path | None = None

    @property
    def hub_token(self) -> Token:
        """A visitor without a token is nobody, never the owner of this machine."""
        return self.token if self.trusted else self.token or False

    def may_read(self, path: Path) -> bool:
        return self.trusted or bool(self.uploads and path.resolve().is_relative_to(self.uploads.resolve()))


@dataclass
class Runtime:
    cache: Cache
    access: Access = field(default_factory=Access)
    on_progress: OnProgress = lambda progress: None
    # These five end up in the record.
    inputs: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tips: list[str] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    usage: Counter[str] = field(default_factory=Counter)
    earlier_calls: int = 0  # Those in `usage` that were made before the audit was resumed.
    other_calls: int = 0  # Those that this run of the command has made for other targets.
    # One go at an audit, with its resumptions. A run folder puts back the ID of one that was interrupted.
    attempt: str = field(default_factory=lambda: uuid.uuid4().hex)
    how_to_carry_on: str = "Run the command again to start afresh."  # It ends the error of a server that fails.
    residence: Residence = field(default_factory=Residence)

    @property
    def calls_in_this_run(self) -> int:
        """The calls to servers that count towards `max_calls`."""
        return self.usage["calls"] - self.earlier_calls + self.other_calls

    def attempt_key(self, *parts: object) -> str:
        """A cache key for a result that only this attempt may use again, such as a server's."""
        return f"{self.attempt}:{digest(*parts)}"

    def end_attempt(self, attempt: str) -> None:
        """Remove what was stored under that attempt's keys, so that nothing can bring it back."""
        self.cache.forget(prefix=f"{attempt}:")

    def warn(self, sentence: str) -> None:
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    def note_input(self, sentence: str) -> None:
        if sentence not in self.inputs:
            self.inputs.append(sentence)

    def tally(self, **amounts: float) -> None:
        """Add to the record's timings."""
        for name, amount in amounts.items():
            self.timings[name] = self.timings.get(name, 0) + amount

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        """Add the time that the block takes to one of the record's timings."""
        started = time.monotonic()
        yield
        self.tally(**{name: time.monotonic() - started})

    def stage(self, name: str, total: int = 0, done: int = 0) -> Stage:
        return Stage(self.on_progress, name, total, done)

    def remember(
        self,
        stage: str,
        items: Sequence[Item],
        key: Callable[[Item], str],
        compute: Callable[[list[Item], Stage], Sequence[Any]],
        batch_size: int,
        size: Callable[[Item], int] = lambda item: 0,
    ) -> list[Any]:
        """Each item's result, from the cache or else computed and stored a batch at a time.

        Batches hold items of like `size`. They are cut before the cache is consulted, so a resumed
        run forms the same batches, and so the same numbers, as an unbroken one.
        """
        keys = [key(item) for item in items]
        unique = sorted(dict(zip(keys, items, strict=True)).items(), key=lambda pair: -size(pair[1]))
        known = self.cache.get([name for name, _ in unique])
        if len(known) < len(unique):
            counter = self.stage(stage, len(unique), len(known))
            for start in range(0, len(unique), batch_size):
                batch = {name: item for name, item in unique[start : start + batch_size] if name not in known}
                if batch:
                    fresh = dict(zip(batch, compute(list(batch.values()), counter), strict=True))
                    self.cache.put(fresh)
                    known.update(fresh)
                    counter.advance(len(batch))
        return [known[name] for name in keys]
