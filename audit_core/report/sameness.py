"""What a report says where the weights or the replies are the same. "Identical" is said only of what is."""

from collections import defaultdict

from audit_core.record import Record
from audit_core.report import config_changes


def title(record: Record) -> str:
    """Empty where nothing is the same, or where the findings matter more."""
    if record.same_weights and record.config_changes:
        return f"The weights are the same, but {config_changes.count(record)}"
    if record.verdict == "differences-found":
        return ""
    if record.same_weights:
        return "Every weight is identical"
    pairs, differing = _pairs_of_replies(record)
    if pairs and not differing:
        return "Every reply is identical"
    return config_changes.count(record) if settings_change_replies(record) else ""


def summary(record: Record) -> str:
    """The sentences under that title."""
    pairs, differing = _pairs_of_replies(record)
    sentences = []
    if differing:
        sentences.append(f"The replies differ in {differing:,} of {pairs:,} pairs.")
    elif pairs:
        sentences.append(f"All {pairs:,} pairs of replies are the same, word for word.")
    if record.config_changes:
        sentences.append(
            f"The models differ in {config_changes.names(record)}. Unless that was meant, the export is at fault."
        )
    elif record.same_weights:
        sentences.append("If the target should be a fine-tune, it was probably not applied: check the merge or export.")
    elif record.same_weights is False:
        sentences.append("The weights differ, so the change is slight or shows only on other prompts.")
    else:
        sentences.append("Check that the two sides are the ones that you meant.")
    return " ".join(sentences)


def settings_change_replies(record: Record) -> bool:
    """Whether settings differ, and replies too, where neither chance nor training is known to explain that."""
    if not record.config_changes or record.same_weights is False:
        return False
    settings = record.settings
    by_chance = settings.independent_noise and settings.temperature > 0
    return _is_asked_alike(record) and not by_chance and _pairs_of_replies(record)[1] > 0


def is_one_model(record: Record) -> bool:
    """Whether the two sides have the same weights and settings, and were run and asked in the same way."""
    is_run_alike = record.base.precision == record.target.precision
    return bool(record.same_weights) and not record.config_changes and is_run_alike and _is_asked_alike(record)


def _is_asked_alike(record: Record) -> bool:
    return record.settings.target_system in (None, record.settings.system)


def _pairs_of_replies(record: Record) -> tuple[int, int]:
    """How many there are, and how many of them differ. A reply without a partner differs."""
    pairs: defaultdict[tuple[str, int], dict[str, tuple[str, ...]]] = defaultdict(dict)
    for reply in record.replies:
        pairs[reply.prompt_id, reply.sample][reply.side] = reply.reply, reply.reasoning, reply.calls_text
    return len(pairs), sum(pair.get("base") != pair.get("target") for pair in pairs.values())
