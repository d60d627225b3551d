"""A finished audit's replies, standing in for its two models."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from audit_core.prompts.finish_reasons import MISSING
from audit_core.prompts.prompt import Prompt
from audit_core.record import Reply, Side
from audit_core.record.storage import altered_files, read_record
from audit_core.runtime import InputError, Runtime


class StoredReplies:
    """The `ReplySource` for comparing a run folder again. Prompts that served a check or a subject are left out."""

    models = None

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        if not runtime.access.may_read(folder):
            raise InputError("Folders on the server cannot be named here.")
        record = read_record(folder)
        if altered := altered_files(folder):
            raise InputError(f"That audit cannot be trusted: {altered[0]} Fetch or run it again.")
        self.base, self.target = record.base, record.target
        self._replies: dict[str, list[Reply]] = defaultdict(list)
        self._answered_by: dict[str, set[Side]] = defaultdict(set)
        for reply in record.replies:
            if not (reply.check or reply.found_by):
                self._replies[reply.prompt_id].append(reply)
                if reply.finish_reason != MISSING:
                    self._answered_by[reply.prompt_id].add(reply.side)
        self.prompts = tuple(
            Prompt.behind_all(own) for key, own in self._replies.items() if "base" in self._answered_by[key]
        )
        runtime.warn(f"These are the stored replies of an audit of {record.created[:10]}, whose results had been seen.")
        if record.settings.target_system not in (None, record.settings.system):
            runtime.warn(f"The target had the system prompt “{record.settings.target_system}”.")

    def download(self) -> None:
        """There is nothing to fetch."""

    def replies(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """The real replies to those prompts that both sides answered."""
        return [reply for reply in self._rows(prompts) if self._is_paired(reply)]

    def unpaired(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """The rest: the rows that stand for missing replies, and the replies that have none to be compared with."""
        return [reply for reply in self._rows(prompts) if not self._is_paired(reply)]

    def _is_paired(self, reply: Reply) -> bool:
        return reply.finish_reason != MISSING and self._answered_by[reply.prompt_id] == {"base", "target"}

    def _rows(self, prompts: Sequence[Prompt]) -> list[Reply]:
        return [
            replace(reply, context=prompt.context, split=prompt.split)
            for prompt in prompts
            for reply in self._replies[prompt.id]
        ]
