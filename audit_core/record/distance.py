"""How far the target has moved from the base, in figures that need no claim and no judge."""

from audit_core.record.part import Part


class MovedPrompt(Part):
    """A prompt on whose reply the two models part most."""

    prompt_id: str
    kl: float  # The mean over the base's reply to it.


class MovedToken(Part):
    """A place in one of the base's replies at which the two models expect very different things."""

    prompt_id: str
    before: str  # The last words of the reply before that place.
    kl: float
    token: str  # The one that lost the most probability.
    base_probability: float  # Of that token.
    target_probability: float
    target_token: str  # The target's likeliest token there.


class Distance(Part):
    """A figure is None where it cannot be measured. `why_no_kl` then says why, for those that need the models."""

    kl: float | None = None  # KL(base ‖ target) of the next token, in nats: the mean over the base's replies.
    kl_p99: float | None = None  # The 99th percentile over the same tokens.
    top_token_agreement: float | None = None  # The share of those tokens at which both find the same one likeliest.
    identical_replies: float | None = None  # The share of pairs of replies that are the same to the letter.
    right_to_wrong: int | None = None  # Answers that the base got right and the target wrong.
    wrong_to_right: int | None = None
    noise_floor: float | None = None  # In 8 bits, the `kl` that a change too small to matter would get.
    why_no_kl: str = ""  # A clause, to follow "because".
    replies_read: int = 0  # The sample behind `kl`.
    tokens_read: int = 0
    prompts: tuple[MovedPrompt, ...] = ()  # The most moved first.
    tokens: tuple[MovedToken, ...] = ()
