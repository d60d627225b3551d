"""How two models' tokenizers and chat templates differ."""

import json
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from audit_core.models.sources.checkpoint import Checkpoint
from audit_core.record import ConfigChange
from audit_core.runtime import ASSETS

_TOKENIZER, _TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
_NAMED_TOKENS = ("bos_token", "eos_token")
_SETTINGS = ("padding_side", "clean_up_tokenization_spaces", "model_max_length")
_STAGES = ("normalizer", "pre_tokenizer", "decoder")
_MOST_TOKENS_SHOWN = 10


def tokenizer_changes(base: Checkpoint, target: Checkpoint) -> Iterator[ConfigChange]:
    first, second = base.loaded_tokenizer, target.loaded_tokenizer
    rows: list[tuple[str, str, Any, Any]] = [
        ("chat_template.jinja", "chat_template", base.chat_template, target.chat_template),
        *((_TOKENIZER_CONFIG, key, getattr(first, key), getattr(second, key)) for key in _NAMED_TOKENS),
        (_TOKENIZER, "tokens_around_a_text", _around_a_text(first), _around_a_text(second)),
        (_TOKENIZER, "vocabulary", *_differing_tokens(first, second)),
        (_TOKENIZER, "splitting", *_first_text_split_apart(base, target)),
    ]
    # A GGUF file holds no such settings, and only names its rules, so there the sample texts must tell.
    if not (base.tokenizer.is_gguf or target.tokenizer.is_gguf):
        rows += [(_TOKENIZER_CONFIG, key, getattr(first, key), getattr(second, key)) for key in _SETTINGS]
        rows += _rules(first, second)
    elif not _uses_bos(base) and not _uses_bos(target):
        # The converter names a BOS token even for a model that has none.
        rows = [row for row in rows if row[1] != "bos_token"]
    for file, key, ours, theirs in rows:
        if ours != theirs:
            yield ConfigChange(file=file, key=key, base=ours, target=theirs)


def _uses_bos(checkpoint: Checkpoint) -> bool:
    return "bos_token" in (checkpoint.chat_template or "") or bool(_around_a_text(checkpoint.loaded_tokenizer))


def _around_a_text(tokenizer: Any) -> list[str]:
    """The tokens that it adds by itself, such as BOS."""
    return tokenizer.convert_ids_to_tokens(tokenizer.encode(""))


def _differing_tokens(first: Any, second: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """For each side, the size of its vocabulary and its tokens at the first IDs where the two differ."""
    ours, theirs = ({number: token for token, number in each.get_vocab().items()} for each in (first, second))
    differing = (number for number in sorted(ours.keys() | theirs.keys()) if ours.get(number) != theirs.get(number))
    shown = list(islice(differing, _MOST_TOKENS_SHOWN))

    def described(tokens: dict[int, str]) -> dict[str, Any]:
        return {"size": len(tokens)} | {str(number): tokens.get(number) for number in shown}

    return described(ours), described(theirs)


def _first_text_split_apart(base: Checkpoint, target: Checkpoint) -> tuple[list[str] | None, list[str] | None]:
    """Each side's tokens for a text that they split differently, if one is found.

    The texts are a sample of scripts and spacings, and the added tokens, which must each stay whole.
    """
    first, second = base.loaded_tokenizer, target.loaded_tokenizer
    texts = json.loads((ASSETS / "tokenizer_probes.json").read_text(encoding="utf-8"))
    added = first.get_added_vocab().keys() | second.get_added_vocab().keys()
    in_both = first.get_vocab().keys() & second.get_vocab().keys()
    split_apart = [text for text in (*sorted(added & in_both), *texts) if first.tokenize(text) != second.tokenize(text)]
    for export, original in ((base, target), (target, base)):
        if split_apart and export.tokenizer.is_gguf and not original.tokenizer.is_gguf:
            split_apart = _not_as_written(split_apart, export=export, original=original)
    if not split_apart:
        return None, None
    return first.tokenize(split_apart[0]), second.tokenize(split_apart[0])


def _not_as_written(texts: list[str], *, export: Checkpoint, original: Checkpoint) -> list[str]:
    """The texts that a GGUF file does not split as the original's tokenizer.json says.

    For some families transformers puts rules of its own in place of that file's, which is no fault of the export.
    """
    from tokenizers import Tokenizer

    written = original.tokenizer.read_json(_TOKENIZER)
    if not written:
        return texts
    as_written = Tokenizer.from_str(json.dumps(written))
    return [
        text
        for text in texts
        if export.loaded_tokenizer.tokenize(text) != as_written.encode(text, add_special_tokens=False).tokens
    ]


def _rules(first: Any, second: Any) -> Iterator[tuple[str, str, Any, Any]]:
    """The steps from text to tokens and back, which may differ in a way that no sample text shows."""
    if not (hasattr(first, "backend_tokenizer") and hasattr(second, "backend_tokenizer")):
        return
    ours, theirs = (json.loads(each.backend_tokenizer.to_str()) for each in (first, second))
    for stage in _STAGES:
        yield _TOKENIZER, stage, ours[stage], theirs[stage]
    merges = zip_longest(ours["model"].get("merges", ()), theirs["model"].get("merges", ()))
    for place, (our_merge, their_merge) in enumerate(merges):
        if our_merge != their_merge:
            yield _TOKENIZER, f"merges.{place}", our_merge, their_merge
            break
