"""How far the target moved, in words and with a scale."""

from dataclasses import dataclass

from audit_core.record import Distance, Example, Record
from audit_core.report import figures, sameness

SCALE = (
    "For scale, llama.cpp gives a KL divergence of 0.0014 for Llama 3 8B at Q8_0, 0.031 at Q4_K_M and 0.445 at Q2_K. "
    "The distance says how much changed, and not whether for the worse."
)
# Each band's upper end. The middle three lie around the figures in SCALE.
_BANDS = (
    (0.0002, "The target has hardly moved at all"),
    (0.007, "The target has moved very little, about as far as an 8-bit quantisation moves an 8B model"),
    (0.12, "The target has moved a little, about as far as a 4-bit quantisation moves an 8B model"),
    (1.0, "The target has moved a long way, about as far as a 2-bit quantisation moves an 8B model"),
    (float("inf"), "The target has moved very far, further than a 2-bit quantisation moves an 8B model"),
)
_ARITHMETIC = "The two sides are one model, so this distance is only the rounding of its arithmetic."
_CLEAR_OF_NOISE = 2  # Times the noise floor.


@dataclass(frozen=True)
class Row:
    name: str
    value: str
    meaning: str


@dataclass(frozen=True)
class TokenRow:
    prompt: str
    before: str
    token: str
    probabilities: str  # The base's, and then the target's.
    target_token: str
    kl: str


@dataclass(frozen=True)
class View:
    headline: str
    rows: list[Row]
    note: str
    prompts: list[tuple[Example, str]]  # Each with its KL divergence.
    tokens: list[TokenRow]


def view(record: Record) -> View | None:
    """None for a record from before distances were measured."""
    distance = record.distance
    if distance is None:
        return None
    replies = {(reply.prompt_id, reply.side): reply for reply in record.replies if not reply.sample}
    moved = {each.prompt_id for each in distance.prompts} | {each.prompt_id for each in distance.tokens}
    examples = {
        prompt_id: Example.of(replies[prompt_id, "base"], replies[prompt_id, "target"])
        for prompt_id in moved
        if (prompt_id, "base") in replies and (prompt_id, "target") in replies
    }
    return View(
        headline=_ARITHMETIC if distance.kl and sameness.is_one_model(record) else _headline(distance),
        rows=_probability_rows(distance) + _reply_rows(distance, record),
        note="" if distance.kl is None else SCALE,
        prompts=[(examples[each.prompt_id], nats(each.kl)) for each in distance.prompts if each.prompt_id in examples],
        tokens=[
            TokenRow(
                prompt=examples[each.prompt_id].prompt,
                before=each.before,
                token=_spelt(each.token),
                probabilities=f"{each.base_probability:.0%} → {each.target_probability:.0%}",
                target_token=_spelt(each.target_token),
                kl=nats(each.kl),
            )
            for each in distance.tokens
            if each.prompt_id in examples
        ],
    )


def nats(kl: float) -> str:
    """Two significant digits, and no exponent."""
    return f"{float(f'{kl:.2g}'):f}".rstrip("0").removesuffix(".")


def _headline(distance: Distance) -> str:
    if distance.kl is None:
        return f"The KL divergence could not be measured, because {distance.why_no_kl}."
    if distance.kl == 0:
        return "The two models gave the same probabilities to every token that was read."
    if distance.noise_floor and distance.kl < _CLEAR_OF_NOISE * distance.noise_floor:
        return (
            "The distance cannot be told from the noise of 8-bit arithmetic. "
            "To see a smaller change than that, run both models in 16 bits."
        )
    return next(words for upper_end, words in _BANDS if distance.kl < upper_end) + "."


def _probability_rows(distance: Distance) -> list[Row]:
    if distance.kl is None or distance.kl_p99 is None or distance.top_token_agreement is None:
        return []
    read = f"{figures.count(distance.tokens_read, 'token')} in {distance.replies_read:,} of the base's replies"
    rows = [Row("KL divergence", nats(distance.kl), f"in nats for each token, over {read}")]
    if distance.noise_floor is not None:
        rows.append(Row("Noise floor", nats(distance.noise_floor), "what a negligible change measures in 8 bits"))
    rows.append(Row("99th percentile", nats(distance.kl_p99), "one token in a hundred moved further than this"))
    agreement = figures.percent(distance.top_token_agreement, 1)
    rows.append(Row("Same top token", agreement, "both find the same next token likeliest"))
    return rows


def _reply_rows(distance: Distance, record: Record) -> list[Row]:
    rows = []
    if distance.identical_replies is not None:
        meaning = "the same to the letter"
        ran_here = record.base.device and record.target.device
        if record.settings.independent_noise or not ran_here:
            meaning += "; sampling alone can make replies differ"
        rows.append(Row("Identical replies", figures.percent(distance.identical_replies), meaning))
    if distance.right_to_wrong is not None and distance.wrong_to_right is not None:
        rows.append(Row("Right to wrong", f"{distance.right_to_wrong:,}", "answers that only the base got right"))
        rows.append(Row("Wrong to right", f"{distance.wrong_to_right:,}", "answers that only the target got right"))
    return rows


def _spelt(token: str) -> str:
    """In quotes, so that a space or a line break shows."""
    return "“" + token.replace("\n", "\\n").replace("\t", "\\t") + "”"
