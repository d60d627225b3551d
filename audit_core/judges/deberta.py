"""A faster DeBERTa with the same outputs."""

from typing import Any


def skip_unused_work(model: Any) -> None:
    """Give each attention layer only the distances that occur in the batch.

    DeBERTa scores every token against all 512 relative positions and then keeps those it needs.
    For a short reply, most of that work is thrown away. Other architectures are left alone.
    """
    if model.config.model_type != "deberta-v2" or not model.config.relative_attention:
        return
    for layer in model.base_model.encoder.layer:
        layer.attention.self.register_forward_pre_hook(_trim, with_kwargs=True)
    layer.attention.output.register_forward_pre_hook(_first_token)


def _first_token(layer: Any, states: tuple[Any, ...]) -> tuple[Any, ...]:
    """The classifier reads no other, so the last layer need go no further with them."""
    return tuple(each[:, :1] for each in states)


def _trim(attention: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    table = kwargs["rel_embeddings"]
    middle = len(table) // 2
    attention.pos_ebd_size = span = min(args[0].shape[1], middle)
    return args, kwargs | {"rel_embeddings": table[middle - span : middle + span]}
